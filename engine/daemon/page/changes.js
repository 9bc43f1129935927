// Draws a report: the same value that the terminal draws, with its secrets masked already.

import { badge, html } from "./dom.js";

const CONTEXT_LINES = 2;

function linesOf(value) {
  if (value === null || value === undefined) return [];
  return (typeof value === "string" ? value : JSON.stringify(value, null, 2)).split("\n");
}

/** The lines that differ, between a little of what the two have in common at either end. */
function difference({ before, after, unknown, sensitive }) {
  if (sensitive) return [html("pre", {}, "  (sensitive, changed)")];
  const [old, fresh] = [linesOf(before), unknown ? ["(known after apply)"] : linesOf(after)];
  const shortest = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === fresh[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const parts = [
    ["", " ", old.slice(Math.max(0, head - CONTEXT_LINES), head)],
    ["bad", "-", old.slice(head, old.length - tail)],
    ["good", "+", fresh.slice(head, fresh.length - tail)],
    ["", " ", old.slice(old.length - tail).slice(0, CONTEXT_LINES).filter(Boolean)],
  ];
  return parts
    .filter(([, , lines]) => lines.length)
    .map(([tone, sign, lines]) => html("pre", { class: tone }, lines.map((it) => `${sign} ${it}`).join("\n")));
}

function field(change) {
  const remarks = [change.drifted && "changed outside Saltern", change.replaces && "cannot change in place"];
  const remark = html("span", { class: "quiet" }, ...remarks.filter(Boolean).map((it) => ` (${it})`));
  return [html("div", { class: "field" }, change.field.slice(1), remark), ...difference(change)];
}

function item({ id, kind, action, runs, reason, notes = [], error, changes = [], spec }) {
  const texts = [reason, ...notes, error?.message].filter(Boolean);
  const isNew = action === "create" && !changes.length && spec;
  return html(
    "div",
    { class: "change" },
    badge(runs && action !== "failed" ? "run" : action),
    html("b", {}, ` ${id} `),
    html("span", { class: "quiet" }, kind),
    ...texts.map((text) => html("div", { class: "quiet" }, text)),
    ...(isNew ? difference({ after: spec }) : changes.flatMap(field)),
  );
}

export function drawChanges({ resources = [], errors = [], violations = [], outputs = {} }) {
  const changed = Object.entries(outputs).filter(([, it]) => it.changed);
  const output = ([id, it]) => item({ id, kind: "output", action: "update", changes: [{ ...it, field: "/value", after: it.value }] });
  const remark = (it) => html("div", { class: "change" }, badge(it.severity ?? "failed"), ` ${it.message}`);
  const all = [...resources.map(item), ...changed.map(output), ...errors.map(remark), ...violations.map(remark)];
  return all.length ? all : [html("p", { class: "quiet" }, "No changes.")];
}
