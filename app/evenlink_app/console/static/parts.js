// The pieces that pages are laid out with.

import { fill, h } from "./dom.js";
import { dismissNotice, failure } from "./problems.js";
import { capitalised } from "./words.js";

export const pageOf = (graph, ...rest) => ["#/graphs", graph.name, ...rest].join("/");

export const heading = (title, lead, ...actions) =>
  h("div", { class: "heading" },
    h("div", h("h1", title), lead && h("p", { class: "lead" }, lead)),
    row(actions));

/** A word that the card around it explains, since a phone cannot hover. */
export const term = (word, meaning) => h("abbr", { title: meaning }, word);

export function card(title, ...content) {
  const element = h("section", { class: "card" }, title && h("h2", title), content);
  const terms = new Map([...element.querySelectorAll("abbr")].map((each) => [each.title, capitalised(each.textContent)]));
  const lines = [...terms].map(([meaning, word]) => note(h("b", word), ": ", meaning));
  if (lines.length) element.insertBefore(h("div", { class: "legend" }, lines), element.querySelector(":scope > .curl"));
  return element;
}

export const columns = (...content) => h("div", { class: "columns" }, content);
export const row = (...content) => h("div", { class: "row" }, content);
export const note = (...content) => h("p", { class: "note" }, content);
export const warning = (...content) => h("p", { class: "warning" }, content);
export const tag = (text, kind = "") => h("span", { class: `tag ${kind}` }, text);
export const link = (href, text, kind) => h("a", { href, class: kind }, text);
export const loading = (text) => h("p", { class: "loading", role: "status" }, text);
export const empty = (text, ...actions) =>
  h("div", { class: "empty" }, h("p", text), row(actions));

/** An id or a label. Isolated, so that right-to-left text cannot reorder what is around it. */
export const given = (text) => h("bdi", text);

export const facts = (entries) =>
  h("dl", { class: "facts" },
    Object.entries(entries).map(([term, value]) =>
      value && h("div", h("dt", term), h("dd", value))));

/** The first cell of each row heads it. A narrow screen stacks the cells under their titles. */
export function table(titles, rows) {
  const cell = (content, column) =>
    column === 0
      ? h("th", { scope: "row" }, content)
      : h("td", { "data-title": titles[column].textContent ?? titles[column] }, content);
  return h("table", { class: "records" },
    h("thead", h("tr", titles.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", rows.map((cells) => h("tr", cells.map(cell)))));
}

export const button = (text, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, text);

/** A button that calls the API, one call at a time, and shows a refusal beside itself. */
export function action(text, act, kind) {
  const outcome = h("div");
  const control = button(text, async () => {
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    dismissNotice();
    fill(outcome);
    await act().catch((problem) => fill(outcome, failure(problem)));
    control.ariaBusy = null;
  }, kind);
  return h("div", control, outcome);
}

/** Gives a function that loads content into `place`. Only the latest call's answer is shown. */
export function loaderFor(place, waiting) {
  let latest;
  return async function load(make) {
    const mine = (latest = Symbol());
    if (!place.hasChildNodes()) fill(place, loading(waiting));
    place.ariaBusy = "true";
    const retry = (problem) => [failure(problem), button("Try again", () => load(make))];
    const content = await make().catch(retry);
    if (mine !== latest) return;
    place.ariaBusy = null;
    fill(place, content);
  };
}
