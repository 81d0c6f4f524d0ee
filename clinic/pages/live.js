// The live page: wires the session's messages to the views.

import { ActivityView } from "./activities.js";
import { BodyView } from "./body.js";
import { byId, percent, setText, words } from "./dom.js";
import { listen } from "./messages.js";
import { showSensors } from "./sensors.js";
import { SPAN_S, Trace } from "./trace.js";

/** @import { Frame, Setup } from "./messages.js" */
/** @import { Instant } from "./trace.js" */

const FIRST_ANGLES = ["knee_flexion", "hip_flexion", "shoulder_elevation", "elbow_flexion"];
/** With no frame for this long, the page stops showing the last one as current. */
const STALE_MS = 1000;

/** @type {Instant[]} */
const history = [];
/** @type {Frame | undefined} */
let latest;
/** @type {((frame: Frame) => void) | undefined} */
let drawViews;
let drawing = 0;
let staleTimer = 0;

function redraw() {
  drawing ||= requestAnimationFrame(() => {
    drawing = 0;
    if (latest) drawViews?.(latest);
  });
}

/** @param {Setup} setup */
function build(setup) {
  byId("simulated").hidden = !setup.simulated;
  if (setup.simulated) document.title += " (simulated)";
  for (const part of document.querySelectorAll(".taught")) part.toggleAttribute("hidden", setup.activities.length === 0);
  const body = new BodyView(/** @type {HTMLCanvasElement} */ (byId("body")), byId("views"), setup.segments, redraw);
  const traces = FIRST_ANGLES.map((name) => new Trace(byId("traces"), setup.angles, name, redraw));
  const activities = setup.activities.map((taught, index) => new ActivityView(byId("shares"), byId("manifolds"), taught, index));
  drawViews = (frame) => {
    body.draw(frame.segments);
    for (const trace of traces) trace.draw(history);
    for (const activity of activities) activity.draw(frame);
    setText(byId("activity"), words(frame.activity));
    setText(byId("confidence"), activities.length > 0 ? `${percent(frame.confidence)} confidence` : "No motion model is loaded");
    setText(byId("calibration"), frame.calibration);
  };
}

/**
 * @param {string} text
 * @param {boolean} streaming
 */
function showLink(text, streaming) {
  clearTimeout(staleTimer);
  setText(byId("link"), text);
  byId("link").classList.toggle("streaming", streaming);
  document.body.classList.toggle("stale", !streaming);
}

/** @param {Frame} frame */
function take(frame) {
  latest = frame;
  history.push({ time_s: frame.time_s, angles: frame.angles });
  while (history[0].time_s < frame.time_s - SPAN_S) history.shift();
  showLink("Live", true);
  staleTimer = setTimeout(() => showLink("No readings", false), STALE_MS);
  redraw();
}

addEventListener("resize", redraw);
listen(
  (message) => {
    if (message.type === "frame") take(message);
    else if (message.type === "sensors") showSensors(byId("sensors"), message.sensors);
    else {
      build(message);
      showLink("Waiting for readings", false);
    }
  },
  () => {
    showLink("The session has ended", false);
    showSensors(byId("sensors"), []);
  },
);
