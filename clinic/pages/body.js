// The solid body on its floor, seen from wherever the viewer drags it.

import { blank, colour, element } from "./dom.js";
import { meshesOf } from "./mannequin.js";
import { Raster, shadesOf } from "./raster.js";

/** @import { Segment, Vector } from "./messages.js" */

const DISTANCE_M = 5.5;
const LOOK_AT_HEIGHT_M = 0.9;
/** The height and width that must fit: arms overhead, and arms outstretched. */
const FIT_M = [2.6, 1.9];
/** The body is drawn larger than it is shown, which smooths its edges, but never higher than this. */
const MOST_PIXELS = 1300;
/** The viewer's bearing from the body's front, toward its left. */
const VIEWS_DEG = { Angled: -38, Front: 0, Left: 90, Right: -90 };

/** @type {(a: Vector, b: Vector) => number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export class BodyView {
  #canvas;
  #meshes;
  #corners;
  #raster = new Raster();
  #shades = { measured: shadesOf(colour("measured")), inferred: shadesOf(colour("inferred")), unknown: shadesOf(colour("unknown")) };
  #bearingDeg = VIEWS_DEG.Angled;
  #elevationDeg = 12;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLElement} buttons where the viewpoints go
   * @param {string[]} segments
   * @param {() => void} redraw called when the view has changed
   */
  constructor(canvas, buttons, segments, redraw) {
    this.#canvas = canvas;
    this.#meshes = segments.map(meshesOf);
    this.#corners = new Float32Array(Math.max(...this.#meshes.flat().map((mesh) => (mesh.points.length / 3) * 4)));
    /** @type {(rightDeg: number, downDeg: number) => void} */
    const turn = (rightDeg, downDeg) => {
      this.#bearingDeg -= rightDeg;
      this.#elevationDeg = Math.min(Math.max(this.#elevationDeg + downDeg, 0), 80);
      redraw();
    };
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) turn(event.movementX / 2, event.movementY / 3);
    });
    canvas.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -5], ArrowDown: [0, 5] }[event.key];
      if (!step) return;
      event.preventDefault();
      turn(step[0], step[1]);
    });
    for (const [name, bearingDeg] of Object.entries(VIEWS_DEG)) {
      buttons.appendChild(element("button", "", name)).addEventListener("click", () => turn(this.#bearingDeg - bearingDeg, 12 - this.#elevationDeg));
    }
  }

  /** @param {Segment[]} segments */
  draw(segments) {
    const { pen, width, height } = blank(this.#canvas);
    if (width === 0 || height === 0) return;
    const [bearing, elevation] = [this.#bearingDeg, this.#elevationDeg].map((degrees) => (degrees * Math.PI) / 180);
    const [cos, sin] = [Math.cos(bearing), Math.sin(bearing)];
    /** The screen's right and up, and the way to the viewer. @type {Vector[]} */
    const camera = [
      [-sin, cos, 0],
      [-cos * Math.sin(elevation), -sin * Math.sin(elevation), Math.cos(elevation)],
      [cos * Math.cos(elevation), sin * Math.cos(elevation), Math.sin(elevation)],
    ];
    const focal = DISTANCE_M * Math.min(height / FIT_M[0], width / FIT_M[1]);
    /** @type {(point: Vector) => number[]} */
    const seen = ([x, y, z]) => camera.map((axis) => dot(axis, [x, y, z - LOOK_AT_HEIGHT_M]));
    /** @type {(x: number, y: number) => [number, number]} */
    const onFloor = (x, y) => {
      const [right, up, near] = seen([x, y, 0]);
      return [width / 2 + (focal * right) / (DISTANCE_M - near), height / 2 - (focal * up) / (DISTANCE_M - near)];
    };
    drawFloor(pen, onFloor, segments);

    const detail = Math.min(2 * devicePixelRatio, MOST_PIXELS / Math.max(height, width));
    const [wide, high] = [Math.round(width * detail), Math.round(height * detail)];
    const corners = this.#corners;
    this.#raster.clear(wide, high);
    segments.forEach(({ origin_m, axes, source }, index) => {
      const [ox, oy, oz] = seen(origin_m);
      const [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = camera.map((row) => axes.map((axis) => dot(row, axis)));
      for (const { points, normals, triangles } of this.#meshes[index]) {
        for (let at = 0, to = 0; at < points.length; at += 3, to += 4) {
          const x = points[at], y = points[at + 1], z = points[at + 2];
          const a = normals[at], b = normals[at + 1], c = normals[at + 2];
          const scale = (focal * detail) / (DISTANCE_M - (oz + zx * x + zy * y + zz * z));
          corners[to] = wide / 2 + scale * (ox + xx * x + xy * y + xz * z);
          corners[to + 1] = high / 2 - scale * (oy + yx * x + yy * y + yz * z);
          corners[to + 2] = scale;
          corners[to + 3] = shade(xx * a + xy * b + xz * c, yx * a + yy * b + yz * c, zx * a + zy * b + zz * c);
        }
        this.#raster.fill(corners, triangles, this.#shades[source ?? "unknown"]);
      }
    });
    pen.drawImage(this.#raster.finish(), 0, 0, width, height);
  }
}

/**
 * Light from above and the viewer's left on a normal in screen axes, with dark rims to part overlapping limbs.
 * @type {(right: number, up: number, near: number) => number}
 */
function shade(right, up, near) {
  const lit = Math.max(-0.42 * right + 0.52 * up + 0.74 * near, 0);
  return 12 + 125 * lit + 75 * Math.max(near, 0) + 40 * lit ** 12;
}

/**
 * A disc with the body's shadow, and its left and right marked.
 * @param {CanvasRenderingContext2D} pen
 * @param {(x: number, y: number) => [number, number]} onFloor
 * @param {Segment[]} segments
 */
function drawFloor(pen, onFloor, segments) {
  /** @type {(x: number, y: number, radius: number) => void} */
  const circle = (x, y, radius) => {
    pen.beginPath();
    for (let step = 0; step < 48; step++) {
      pen.lineTo(...onFloor(x + radius * Math.cos((step * Math.PI) / 24), y + radius * Math.sin((step * Math.PI) / 24)));
    }
    pen.closePath();
  };
  [pen.fillStyle, pen.strokeStyle] = ["#c9d8de30", "#c9d5db"];
  for (const radius of [0.66, 0.44]) {
    circle(0, 0, radius);
    pen.fill();
    pen.stroke();
  }
  for (const { origin_m: [x, y, z] } of segments) {
    pen.fillStyle = `rgb(0 0 0 / ${0.008 + 0.025 * Math.exp(-5 * z)})`;
    for (const radius of [0.1, 0.15]) {
      circle(x + 0.03, y, radius + 0.05 * z);
      pen.fill();
    }
  }
  [pen.font, pen.textAlign, pen.textBaseline] = ["700 13px system-ui, sans-serif", "center", "middle"];
  for (const [side, y] of Object.entries({ left: 0.55, right: -0.55 })) {
    pen.fillStyle = colour(side);
    pen.fillText(side[0].toUpperCase(), ...onFloor(0, y));
  }
}
