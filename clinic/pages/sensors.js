// Each sensor's state, and what to do about one in trouble.

import { element, sidedWords } from "./dom.js";

/** @import { Sensor } from "./messages.js" */

/**
 * @param {HTMLElement} list
 * @param {Sensor[]} sensors
 */
export function showSensors(list, sensors) {
  const rows = sensors.map(({ placement, state, rate_hz, loss, battery_percent, advice, sentence }) => {
    const name = sidedWords(placement);
    const facts = [rate_hz === null ? state : `${Math.round(rate_hz)} Hz`];
    if (loss !== null && loss >= 0.02) facts.push(`${Math.round(100 * loss)} % lost`);
    if (battery_percent !== null) facts.push(`battery ${battery_percent} %`);
    const row = element("li", state, name, element("span", "", facts.join(" · ")));
    const troubled = advice !== null || (state !== "streaming" && state !== "connecting");
    if (troubled) row.append(element("p", "", `T${sentence.slice(1)}.`));
    return row;
  });
  list.replaceChildren(...rows);
}
