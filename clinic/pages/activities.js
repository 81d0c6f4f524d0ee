// What the particle filter thinks of each taught activity: its share of the particles, and where they are.

import { blank, colour, element, percent, setText, words } from "./dom.js";

/** @import { Frame, Taught } from "./messages.js" */

const MARGIN_PX = 7;

export class ActivityView {
  #name;
  #index;
  #nodes;
  #bar = element("span", "bar");
  #share = element("span", "");
  #row;
  #canvas = element("canvas", "");
  #figure;
  #colour = colour("measured");
  /** The nodes, drawn once for each size. */
  #backdrop = new Path2D();
  #drawnFor = "";

  /**
   * @param {HTMLElement} shares
   * @param {HTMLElement} manifolds
   * @param {Taught} taught
   * @param {number} index
   */
  constructor(shares, manifolds, { name, map }, index) {
    this.#name = name;
    this.#index = index;
    // An embedding's axes have no unit, so each is stretched to fill the picture.
    const [across, up] = [0, 1].map((axis) => {
      const values = map.map((node) => node[axis]);
      const [low, high] = [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
      return values.map((value) => (high > low ? (value - low) / (high - low) : 0.5));
    });
    this.#nodes = across.map((value, node) => [value, 1 - up[node]]);
    this.#row = shares.appendChild(element("li", "", element("span", "", words(name)), this.#bar, this.#share));
    this.#figure = manifolds.appendChild(element("figure", "", this.#canvas, element("figcaption", "", words(name))));
  }

  /** @param {Frame} frame */
  draw(frame) {
    const share = percent(frame.shares[this.#index]);
    this.#bar.style.setProperty("--share", share);
    setText(this.#share, share);
    for (const part of [this.#row, this.#figure]) part.classList.toggle("chosen", frame.activity === this.#name);

    const { pen, width, height } = blank(this.#canvas);
    /** @type {(node: number[]) => [number, number]} */
    const place = ([x, y]) => [MARGIN_PX + x * (width - 2 * MARGIN_PX), MARGIN_PX + y * (height - 2 * MARGIN_PX)];
    if (this.#drawnFor !== `${width} ${height}`) {
      [this.#backdrop, this.#drawnFor] = [new Path2D(), `${width} ${height}`];
      for (const [x, y] of this.#nodes.map(place)) this.#backdrop.rect(x - 1, y - 1, 2, 2);
    }
    pen.fillStyle = "#93a3ad";
    pen.fill(this.#backdrop);
    [pen.fillStyle, pen.globalAlpha] = [this.#colour, 0.65];
    for (const [activity, node, weight] of frame.particles) {
      if (activity !== this.#index) continue;
      pen.beginPath();
      pen.arc(...place(this.#nodes[node]), 1.3 + 7 * Math.sqrt(weight), 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
