// The body's surface: a few smooth shapes for each segment, in that segment's frame (X forward, Y left, Z up).

/** @typedef {[z: number, depth: number, width: number, x?: number, y?: number]} Ring An ellipse, in centimetres. */
/** @typedef {{points: Float32Array, normals: Float32Array, triangles: Uint16Array}} Mesh */

/**
 * Each shape is a stack of rings from top to bottom. Limbs are given for the left side.
 * @type {Record<string, Ring[][]>}
 */
const SHAPES = {
  pelvis: [[[11, 0, 0], [9, 7.5, 11], [3, 9.7, 14.2], [-4, 10.8, 16.2, -0.8], [-10, 9.6, 15, -1], [-14, 5, 8, -0.5], [-15, 0, 0]]],
  lumbar: [[[27, 0, 0], [25, 7, 10], [19, 10, 13.8, 0.4], [9, 9.3, 12.8, 0.3], [0, 9.6, 14], [-5, 7, 10], [-7, 0, 0]]],
  chest: [[[25, 0, 0], [24, 4.5, 6, -0.5], [21, 7, 14, -0.5], [16, 9.8, 16.4], [9, 11.3, 15.8, 0.8], [0, 10.3, 14.1, 0.5], [-6, 7.5, 10.5], [-8, 0, 0]]],
  head: [
    [[26, 0, 0, 0.5], [24.6, 5.2, 4.2, 0.5], [21, 8.6, 7, 0.6], [16, 9.6, 7.7, 0.9], [11, 8.6, 7, 1.7], [6.5, 6, 5.2, 3.3], [4, 3, 2.8, 5], [3.4, 0, 0, 5.4]],
    [[12, 0, 0], [10, 4.6, 4.4], [3, 4.7, 4.6], [-2, 5.2, 5.4, -0.4], [-5, 0, 0]],
    [[16, 0, 0, 9.6], [14, 1.1, 0.8, 10], [11.8, 1.9, 1.4, 10.2], [10.6, 0, 0, 10]],
  ],
  upper_arm: [[[5.4, 0, 0], [3.8, 4, 3.9], [-1.5, 5.6, 5.4], [-9, 5, 4.7], [-17, 4.8, 4.3], [-27, 3.8, 3.7], [-32, 3, 3], [-33.6, 0, 0]]],
  forearm: [[[3.8, 0, 0], [2.4, 3, 3], [-2, 3.9, 4], [-8, 3.9, 4.2], [-17, 2.7, 3.1], [-24, 2, 2.6], [-26.5, 1.5, 2], [-27.2, 0, 0]]],
  hand: [
    [[2, 0, 0], [0.5, 1.8, 2.4], [-4, 1.8, 3.7], [-9, 1.5, 4.1, 0.2], [-14, 1.1, 3.3, 1.2], [-16.5, 0.8, 2, 2], [-17.2, 0, 0, 2.2]],
    [[-1, 0, 0, 0.4, 1.6], [-3.5, 1.5, 1.5, 0.9, 3], [-7, 1.1, 1.1, 1.7, 4.8], [-10, 0.9, 0.9, 2.2, 5.5], [-10.8, 0, 0, 2.3, 5.6]],
  ],
  thigh: [[[7.5, 0, 0], [5, 5.8, 5.2], [-2, 8.6, 7.9], [-12, 8.4, 7.8, 0.4], [-26, 6.9, 6.4, 0.5], [-38, 5.4, 5.2], [-44, 4.6, 4.5], [-47, 0, 0]]],
  shank: [[[5, 0, 0], [3, 4, 3.9], [-2, 5.1, 4.9], [-13, 5.8, 5.3, -1], [-25, 4.3, 4, -0.5], [-37, 3.1, 2.9], [-43, 3, 2.9], [-45, 0, 0]]],
  foot: [[[3, 0, 0], [1.5, 3.2, 3], [-1.2, 5.6, 3.5, 1.2], [-3.6, 9.8, 4.2, 4], [-5.4, 12, 4.7, 5.7], [-6.8, 11.2, 4.3, 5.6], [-7, 0, 0, 5.5]]],
};

const AROUND = 18;
const BETWEEN = 3;

/**
 * The meshes of one segment, in metres; none for a segment that the chest covers.
 * @param {string} segment
 */
export function meshesOf(segment) {
  return (SHAPES[segment.replace(/_[lr]$/, "")] ?? []).map((rings) => loft(rings, segment.endsWith("_r") ? -1 : 1));
}

/**
 * @param {Ring[]} rings
 * @param {number} side
 * @returns {Mesh}
 */
function loft(rings, side) {
  const last = rings.length - 1;
  /** A point on the Catmull-Rom surface through the rings. @type {(along: number, turn: number) => number[]} */
  const surface = (along, turn) => {
    const first = Math.floor(along);
    const t = along - first;
    const [z, depth, width, x, y] = [0, 1, 2, 3, 4].map((field) => {
      const [a, b, c, d] = [-1, 0, 1, 2].map((step) => rings[Math.min(Math.max(first + step, 0), last)][field] ?? 0);
      return (b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))) / 100;
    });
    return [x + depth * Math.cos(turn), side * y + width * Math.sin(turn), z];
  };
  const [points, normals, triangles] = /** @type {number[][]} */ ([[], [], []]);
  for (let row = 0; row <= last * BETWEEN; row++) {
    for (let column = 0; column < AROUND; column++) {
      const [along, turn] = [row / BETWEEN, (2 * Math.PI * column) / AROUND];
      points.push(...surface(along, turn));
      // Just inside the poles, where the surface still has a width.
      const inside = Math.min(Math.max(along, 0.02), last - 0.02);
      const here = surface(inside, turn);
      const [down, round] = [surface(inside + 0.01, turn), surface(inside, turn + 0.01)].map((near) =>
        near.map((value, axis) => value - here[axis]),
      );
      const normal = [0, 1, 2].map((axis) => down[(axis + 1) % 3] * round[(axis + 2) % 3] - down[(axis + 2) % 3] * round[(axis + 1) % 3]);
      normals.push(...normal.map((value) => value / Math.hypot(...normal)));
      const [at, beside] = [row * AROUND + column, row * AROUND + ((column + 1) % AROUND)];
      if (row > 0) triangles.push(at - AROUND, at, beside, at - AROUND, beside, beside - AROUND);
    }
  }
  return { points: new Float32Array(points), normals: new Float32Array(normals), triangles: new Uint16Array(triangles) };
}
