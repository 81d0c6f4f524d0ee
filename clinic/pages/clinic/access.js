// Logging in, colleagues' accounts and the audit log.

import { element, field, form, make } from "../dom.js";
import { action, ask, attempt, card, login, table, when } from "./api.js";

/** @import { Screen } from "./api.js" */

/**
 * With an invitation in the address it makes an account. The demo's link brings a name and a password.
 * @param {HTMLElement} page
 * @param {() => void} onLogin
 */
export function loginScreen(page, onLogin) {
  const given = new URLSearchParams(location.hash.slice(1));
  const invitation = given.get("invitation");
  const name = make("input", { required: true, autocomplete: "username", value: given.get("name") ?? "" });
  const password = make("input", {
    type: "password",
    required: true,
    minLength: invitation ? 12 : 1,
    autocomplete: invitation ? "new-password" : "current-password",
    value: given.get("password") ?? "",
  });
  const submit = attempt(async () => {
    login.clinician = null;
    login.clinician = await ask("POST", invitation ? "/accounts" : "/login", { name: name.value, password: password.value, invitation: invitation ?? "" });
    if (!location.hash.startsWith("#/")) history.replaceState(null, "", "#/");
    onLogin();
  });
  const title = invitation ? "Make your account" : "Log in";
  const box = card(title, form(submit, field("Name", name), field(invitation ? "Password, 12 characters or more" : "Password", password), element("button", "primary", title)));
  box.classList.add("narrow");
  page.append(box);
  name.focus();
}

/** @param {HTMLElement} page */
export async function colleaguesScreen(page) {
  /** @type {{id: number, name: string}[]} */
  const accounts = await ask("GET", "/accounts");
  const rows = accounts.map(({ id, name }) => {
    const remove = async () => {
      if (!confirm(`Remove the account of ${name}?`)) return;
      await ask("DELETE", `/accounts/${id}`);
      await colleaguesScreen(page);
    };
    return [name, id === login.clinician?.id ? "You" : action("Remove", remove, "danger")];
  });
  const link = element("div", "");
  const invite = async () => link.replaceChildren("This link makes one account within a day: ", element("p", "secret", location.origin + (await ask("POST", "/invitations"))));
  page.replaceChildren(card("Colleagues", "Every account can see every patient.", table(["Name", ""], rows, ""), element("div", "row", action("Invite a colleague", invite)), link));
}

/** @type {Screen} */
export async function auditScreen(page) {
  /** @type {{id: number, time: number, clinician: string, action: string, patient: number | null, session: string | null}[]} */
  const entries = [];
  const list = element("div", "");
  const load = async () => {
    const older = await ask("GET", entries.length > 0 ? `/audit?before=${entries[entries.length - 1].id}` : "/audit");
    entries.push(...older);
    more.hidden = entries[entries.length - 1].id === 1;
    const rows = entries.map((entry) => [when(entry.time), entry.clinician, entry.action, entry.patient === null ? "" : `No. ${entry.patient}`, entry.session ?? ""]);
    list.replaceChildren(table(["When", "Who", "What", "Patient", "Session"], rows, ""));
  };
  const more = action("Show earlier", load);
  await load();
  page.append(card("Audit log", list, element("div", "row", more)));
}
