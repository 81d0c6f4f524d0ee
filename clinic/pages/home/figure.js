// A picture of where the sensors go. It shows the wearer as a mirror would, so their left is on the left.

/** The middle of each place on the left side or the midline. @type {Record<string, [number, number]>} */
const SPOTS = {
  head: [100, 30],
  chest: [100, 88],
  pelvis: [100, 140],
  upper_arm: [62, 98],
  forearm: [46, 150],
  hand: [41, 173],
  thigh: [85, 190],
  shank: [82, 262],
  foot: [78, 292],
};
/** Strokes as [path, width]. @type {[string, number][]} */
const BODY = [
  ["M100 30v1", 40],
  ["M100 82v58", 50],
  ["M74 72L53 120L41 174M126 72L147 120L159 174", 16],
  ["M87 150L83 225L82 288l-7 5M113 150L117 225L118 288l7 5", 21],
];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {string[]} placements the sensors to mark
 * @param {string} [wanted] the one to point out
 */
export function figure(placements, wanted) {
  const spots = placements.flatMap((placement) => {
    const [x, cy] = SPOTS[placement.replace(/_[lr]$/, "")];
    const cx = placement.endsWith("_r") ? 200 - x : x;
    if (placement !== wanted) return [shape("circle", { class: "spot", cx, cy, r: 8 })];
    return [shape("circle", { class: "spot wanted", cx, cy, r: 11 }), shape("circle", { class: "ring", cx, cy, r: 19 })];
  });
  return shape(
    "svg",
    { viewBox: "0 0 200 315", "aria-hidden": "true" },
    ...BODY.map(([d, width]) => shape("path", { class: "limb", d, "stroke-width": width })),
    ...spots,
    shape("text", { x: 28, y: 250 }, "Left"),
    shape("text", { x: 172, y: 250 }, "Right"),
  );
}
