// A patient's home, live. Their page says that someone is watching for as long as this one is open.

import { element, make, setText } from "../dom.js";
import { exerciseName } from "../home/steps.js";
import { listen } from "../messages.js";
import { Monitor } from "../monitor.js";
import { ask, attempt } from "./api.js";

/** @import { View } from "../home/steps.js" */
/** @import { Screen } from "./api.js" */

const RETRY_MS = 2000;
const ABSENT = { offline: "The home computer is offline", idle: "The patient is not recording", paused: "The patient has paused" };

/** @param {View} view */
function doing({ step, presence }) {
  if (presence === "offline") return "";
  if (step.name === "exercise") return `${exerciseName(step.exercise)}: set ${step.set} of ${step.exercise.sets}, ${step.count} of ${step.exercise.amount}`;
  if (step.name === "breather") return `Resting before set ${step.set} of ${exerciseName(step.exercise)}`;
  return ["still", "move", "swapped"].includes(step.name) ? "Calibrating" : "";
}

/** @type {Screen} */
export async function watchScreen(page, left, id) {
  const { patient } = await ask("GET", `/patients/${id}`);
  const step = make("p", { id: "step" });
  page.append(element("div", "row", element("h2", "title", make("a", { href: `#/patients/${id}` }, patient.name)), step));
  const monitor = new Monitor(page);
  /** @type {View["presence"]} */
  let presence = "offline";
  const connect = () => {
    if (left.aborted) return;
    const stop = listen(
      `/api/patients/${id}/live`,
      (message) => {
        if (message.type === "state") {
          presence = message.presence;
          setText(step, doing(message));
        } else monitor.take(message);
        if (presence !== "recording") monitor.say(ABSENT[presence]);
        if (presence === "offline") monitor.take({ type: "sensors", sensors: [] });
      },
      () => {
        monitor.say("The server cannot be reached");
        // Asking first finds out whether the login has ended.
        setTimeout(() => left.aborted || attempt(() => ask("GET", `/patients/${id}`))().then(connect), RETRY_MS);
      },
    );
    left.addEventListener("abort", stop);
  };
  connect();
}
