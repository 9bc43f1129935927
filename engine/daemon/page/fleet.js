// A master's minions and jobs.

import { badge, byId, html, show } from "./dom.js";

const MOST_LISTED = 300;

const row = (cells) => html("tr", {}, ...cells.map((it) => html("td", {}, it)));

/** `fleet` is null unless the daemon is a master. `date` formats a time. */
export function showFleet(fleet, date) {
  byId("fleet").hidden = !fleet;
  if (!fleet) return;
  const words = byId("minion-filter").value.toLowerCase();
  const found = fleet.minions.filter((it) => `${it.id} ${it.standing}`.toLowerCase().includes(words));
  const listed = found.slice(0, MOST_LISTED);
  const part = listed.length < fleet.minions.length ? `${listed.length} of ` : "";
  const heard = (it) => (it["last-heard"] ? date(it["last-heard"]) : "");
  show("minion-note", [part + fleet.minions.length]);
  show("minions", listed.map((it) => row([it.id, badge(it.standing), heard(it)])));
  const result = ({ minions, returned, failed }) => {
    if (failed) return badge("failed");
    return badge(returned < minions ? "incomplete" : "done");
  };
  const job = (it) => row([it.jid, it.function, it.target, it.user, result(it), `${it.returned} of ${it.minions}`]);
  show("jobs", fleet.jobs.map(job));
}
