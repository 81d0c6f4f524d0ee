// One joint angle over the last seconds, left and right together, with its uncertainty.

import { blank, colour, element, setText, words } from "./dom.js";

/** @import { Angle } from "./messages.js" */
/** @typedef {{time_s: number, angles: (Angle | null)[]}} Instant */
/** @typedef {Angle & {time_s: number}} Point */

export const SPAN_S = 10;
/** A line is not drawn across a longer gap. */
const GAP_S = 0.5;
const STEP_DEG = 30;
const AXIS_PX = 36;

export class Trace {
  #names;
  #choice = element("select", "");
  #canvas = element("canvas", "");
  #sides = ["left", "right"].map((side) => ({ colour: colour(side), readout: element("span", "") }));
  /** The axis only grows while an angle is shown, so that the trace does not jump. */
  #rangeDeg = [0, 2 * STEP_DEG];

  /**
   * @param {HTMLElement} parent
   * @param {string[]} names every angle
   * @param {string} shown an angle's name without its side
   * @param {() => void} redraw
   */
  constructor(parent, names, shown, redraw) {
    this.#names = names;
    for (const name of new Set(names.map((sided) => sided.replace(/_[lr]$/, "")))) {
      this.#choice.add(new Option(words(name), name, false, name === shown));
    }
    this.#choice.ariaLabel = "Angle to show";
    this.#choice.addEventListener("change", () => {
      this.#rangeDeg = [0, STEP_DEG];
      redraw();
    });
    for (const side of this.#sides) side.readout.style.color = side.colour;
    const header = element("header", "", this.#choice, ...this.#sides.map((side) => side.readout));
    parent.append(element("div", "trace", header, this.#canvas));
  }

  /** @param {Instant[]} history oldest first, and not empty */
  draw(history) {
    const name = this.#choice.value;
    const now = history[history.length - 1];
    const sided = !this.#names.includes(name);
    const columns = (sided ? [`${name}_l`, `${name}_r`] : [name]).map((column) => this.#names.indexOf(column));
    this.#sides.forEach(({ readout }, side) => {
      const angle = now.angles[columns[side]];
      const value = angle ? `${Math.round(angle.degrees)}° ± ${Math.ceil(2 * angle.sd_degrees)}° ${angle.source}` : "not known";
      setText(readout, side >= columns.length ? "" : sided ? `${"LR"[side]} ${value}` : value);
    });

    const lines = columns.map((column) => runs(history, column));
    const degrees = lines.flat(2).map((point) => point.degrees);
    const low = Math.min(this.#rangeDeg[0], STEP_DEG * Math.floor((Math.min(...degrees) + 4) / STEP_DEG));
    const high = Math.max(this.#rangeDeg[1], STEP_DEG * Math.ceil((Math.max(...degrees) - 4) / STEP_DEG));
    this.#rangeDeg = [low, high];

    const { pen, width, height } = blank(this.#canvas);
    /** @type {(point: Point) => number} */
    const x = (point) => width - ((now.time_s - point.time_s) / SPAN_S) * (width - AXIS_PX);
    /** @type {(value: number) => number} */
    const y = (value) => 4 + ((high + 6 - value) / (high - low + 12)) * (height - 8);
    [pen.font, pen.textAlign, pen.textBaseline, pen.lineJoin] = ["11px system-ui, sans-serif", "right", "middle", "round"];
    const step = STEP_DEG * Math.ceil((high - low) / STEP_DEG / 4);
    for (let value = step * Math.ceil(low / step); value <= high; value += step) {
      pen.fillStyle = value === 0 ? "#b4c1c8" : "#e6ecef";
      pen.fillRect(AXIS_PX, Math.round(y(value)), width, 1);
      pen.fillStyle = "#566873";
      pen.fillText(`${value + 0}°`, AXIS_PX - 5, y(value));
    }
    pen.lineWidth = 1.7;
    lines.forEach((line, side) => {
      [pen.strokeStyle, pen.fillStyle] = [this.#sides[side].colour, `${this.#sides[side].colour}22`];
      for (const run of line) {
        pen.beginPath();
        for (const point of run) pen.lineTo(x(point), y(point.degrees + 2 * point.sd_degrees));
        for (const point of run.toReversed()) pen.lineTo(x(point), y(point.degrees - 2 * point.sd_degrees));
        pen.fill();
        pen.beginPath();
        for (const point of run) pen.lineTo(x(point), y(point.degrees));
        pen.setLineDash(run[0].source === "inferred" ? [5, 3] : []);
        pen.stroke();
      }
    });
  }
}

/**
 * The unbroken stretches of one angle that have one source.
 * @param {Instant[]} history
 * @param {number} column
 */
function runs(history, column) {
  /** @type {Point[][]} */
  const found = [];
  history.forEach(({ time_s, angles }, at) => {
    const [angle, before] = [angles[column], history[at - 1]];
    if (!angle) return;
    if (before?.angles[column]?.source !== angle.source || time_s - before.time_s > GAP_S) found.push([]);
    found[found.length - 1].push({ degrees: angle.degrees, sd_degrees: angle.sd_degrees, source: angle.source, time_s });
  });
  return found;
}
