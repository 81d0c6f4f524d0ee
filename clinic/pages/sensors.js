// Each sensor's state, and what to do about one in trouble.

import { element, words } from "./dom.js";

/** @import { Sensor } from "./messages.js" */

/**
 * @param {HTMLElement} list
 * @param {Sensor[]} sensors
 */
export function showSensors(list, sensors) {
  const rows = sensors.map(({ placement, state, rate_hz, sentence }) => {
    const name = words(placement.replace(/(.*)_l$/, "left_$1").replace(/(.*)_r$/, "right_$1"));
    const row = element("li", state, name, element("span", "", rate_hz === null ? state : `${Math.round(rate_hz)} Hz`));
    if (state !== "streaming" && state !== "connecting") row.append(element("p", "", `T${sentence.slice(1)}.`));
    return row;
  });
  list.replaceChildren(...rows);
}
