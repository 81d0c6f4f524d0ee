// The clinicians' pages: picks the screen that the address names.

import { byId, make } from "../dom.js";
import { auditScreen, colleaguesScreen, loginScreen } from "./access.js";
import { action, ask, login, notify } from "./api.js";
import { patientScreen } from "./patient.js";
import { patientsScreen } from "./patients.js";
import { replayScreen } from "./replay.js";
import { watchScreen } from "./watch.js";

/** @type {[RegExp, import("./api.js").Screen][]} */
const SCREENS = [
  [/^#\/patients\/(\d+)$/, patientScreen],
  [/^#\/patients\/(\d+)\/live$/, watchScreen],
  [/^#\/patients\/(\d+)\/sessions\/([a-z\d-]+)$/, replayScreen],
  [/^#\/colleagues$/, colleaguesScreen],
  [/^#\/audit$/, auditScreen],
];

let leaving = new AbortController();

async function logOut() {
  await ask("DELETE", "/login");
  location.replace("/");
}

function route() {
  leaving.abort();
  leaving = new AbortController();
  notify("");
  // A screen that is still loading when it is left fills an element that is no longer shown.
  const page = make("main", { id: "page" });
  byId("page").replaceWith(page);
  const { clinician } = login;
  const links = Object.entries({ Patients: "#/", Colleagues: "#/colleagues", "Audit log": "#/audit" });
  byId("links").replaceChildren(...(clinician ? [...links.map(([name, href]) => make("a", { href }, name)), action(`Log out ${clinician.name}`, logOut)] : []));
  if (!clinician || location.hash.startsWith("#invitation=")) return loginScreen(page, route);
  const [pattern, screen] = SCREENS.find(([own]) => own.test(location.hash)) ?? [/^/, patientsScreen];
  screen(page, leaving.signal, ...(pattern.exec(location.hash)?.slice(1) ?? [])).catch((error) => notify(error.message, true));
}

login.clinician = await ask("GET", "/login");
addEventListener("hashchange", route);
route();
