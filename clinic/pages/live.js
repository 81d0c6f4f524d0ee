// The live page: one session on this computer.

import { byId, make } from "./dom.js";
import { listen } from "./messages.js";
import { Monitor } from "./monitor.js";

const monitor = new Monitor(byId("monitor"));
listen(
  "/live",
  (message) => {
    if (message.type === "setup") {
      if (message.simulated) document.title += " (simulated)";
      byId("links").replaceChildren(...message.links.map(([name, href]) => make("a", { href, target: "_blank" }, name)));
    }
    if (message.type !== "state") monitor.take(message);
  },
  () => {
    monitor.take({ type: "sensors", sensors: [] });
    monitor.say("The session has ended");
  },
);
