// A session as it happens or is replayed: the body, the angles, the activity and the sensors.

import { ActivityView } from "./activities.js";
import { BodyView } from "./body.js";
import { counted, element, make, oncePerFrame, percent, setText, words } from "./dom.js";
import { showSensors } from "./sensors.js";
import { SPAN_S, Trace } from "./trace.js";

/** @import { Frame, Sensors, Setup } from "./messages.js" */
/** @import { Instant } from "./trace.js" */

const FIRST_ANGLES = ["knee_flexion", "hip_flexion", "shoulder_elevation", "elbow_flexion"];
/** With no frame for this long, the page stops showing the last one as current. */
const STALE_MS = 1000;

export class Monitor {
  #link = make("p", { id: "link", role: "status" }, "Connecting");
  #simulated = make("p", { id: "simulated", hidden: true }, element("strong", "", "Simulated motion."), " No person or real sensor is being measured.");
  #panels = element("div", "panels stale");
  #sensors = make("ul", { id: "sensors" });
  #hasSensors;
  /** @type {Instant[]} */
  #history = [];
  /** @type {Frame | undefined} */
  #latest;
  /** @type {((frame: Frame) => void) | undefined} */
  #drawViews;
  #staleTimer = 0;

  /** @param {HTMLElement} parent */
  constructor(parent, hasSensors = true) {
    this.#hasSensors = hasSensors;
    parent.append(element("div", "status", this.#simulated, this.#link), this.#panels);
    new ResizeObserver(this.#redraw).observe(this.#panels);
  }

  #redraw = oncePerFrame(() => this.#latest && this.#drawViews?.(this.#latest));

  /**
   * Says how things stand, and greys out what is not current.
   * @param {string} text
   */
  say(text, isCurrent = false) {
    clearTimeout(this.#staleTimer);
    setText(this.#link, text);
    this.#link.classList.toggle("streaming", isCurrent);
    this.#panels.classList.toggle("stale", !isCurrent);
  }

  /**
   * Takes a live session's next message.
   * @param {Setup | Frame | Sensors} message
   */
  take(message) {
    if (message.type === "sensors") showSensors(this.#sensors, message.sensors);
    else if (message.type === "setup") this.build(message);
    else {
      this.show([...this.#history.filter((instant) => instant.time_s < message.time_s), message], message);
      this.say("Live", true);
      this.#staleTimer = setTimeout(() => this.say("No readings"), STALE_MS);
    }
  }

  /**
   * @param {Instant[]} history up to and with the frame
   * @param {Frame} frame
   */
  show(history, frame) {
    [this.#history, this.#latest] = [history.filter((instant) => instant.time_s >= frame.time_s - SPAN_S), frame];
    this.#redraw();
  }

  /** @param {Setup} setup */
  build(setup) {
    this.#simulated.hidden = !setup.simulated;
    [this.#history, this.#latest] = [[], undefined];
    const canvas = make("canvas", { id: "body", tabIndex: 0, role: "img", ariaLabel: "The body. Drag it or press the arrow keys to turn it." });
    const [activity, confidence, calibration] = [make("p", { id: "activity" }, "–"), element("p", "note"), element("p", "note")];
    const repetitions = make("p", { id: "repetitions" });
    const views = make("div", { id: "views", role: "group", ariaLabel: "Viewpoint" });
    const [traces, shares, manifolds] = [make("div", { id: "traces" }), make("ul", { id: "shares" }), make("div", { id: "manifolds" })];
    const legend = Object.entries({ measured: "Measured by a sensor", inferred: "Inferred", unknown: "Not known" });
    const taught = { className: "taught", hidden: setup.activities.length === 0 };
    this.#panels.classList.toggle("plain", !this.#hasSensors);
    this.#panels.replaceChildren(
      make(
        "section",
        { id: "stage", ariaLabel: "Body" },
        canvas,
        make("div", { id: "doing" }, element("h2", "", "Activity"), activity, confidence, repetitions),
        views,
        element("ul", "legend", ...legend.map(([kind, text]) => element("li", kind, text))),
      ),
      make(
        "section",
        { id: "angles" },
        element("h2", "", "Joint angles"),
        element("p", "note", "Last 10 s. Solid: measured. Dashed: inferred. Band and ±: two standard deviations."),
        traces,
        calibration,
      ),
      make(
        "div",
        { id: "side", hidden: !this.#hasSensors },
        make("section", taught, element("h2", "", "Share of particles"), shares),
        element("section", "", element("h2", "", "Sensors"), this.#sensors),
      ),
      make(
        "section",
        { id: "maps", ...taught },
        element("h2", "", "Manifolds ", element("span", "note", "Each activity's learned postures in grey, and the particles on them.")),
        manifolds,
      ),
    );
    const body = new BodyView(canvas, views, setup.segments, this.#redraw);
    const activities = setup.activities.map((own, index) => new ActivityView(shares, manifolds, own, index));
    /** @type {Map<string, Trace>} */
    const shown = new Map();
    this.#drawViews = (frame) => {
      for (const name of knownAngles(setup, frame).filter((known) => !shown.has(known))) {
        shown.set(name, new Trace(traces, setup.angles, name, this.#redraw));
      }
      body.draw(frame.segments);
      for (const trace of shown.values()) trace.draw(this.#history);
      for (const view of activities) view.draw(frame);
      setText(activity, words(frame.activity));
      setText(confidence, setup.has_model ? `${percent(frame.confidence)} confidence` : "No motion model is loaded");
      setText(repetitions, frame.repetitions === null ? "" : counted(frame.repetitions, "repetition"));
      setText(calibration, frame.calibration);
    };
    this.say("Waiting for readings");
  }
}

/**
 * The usual angles that these sensors say something about. With none of them, one trace is there to choose in.
 * @param {Setup} setup
 * @param {Frame} frame
 */
function knownAngles(setup, frame) {
  const known = FIRST_ANGLES.filter((name) => setup.angles.some((sided, at) => sided.startsWith(name) && frame.angles[at]));
  return known.length > 0 ? known : FIRST_ANGLES.slice(0, 1);
}
