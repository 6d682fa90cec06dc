// Verdicts, measures and group sizes. Each is a word or a number first, and a colour second.

import DEFINITIONS from "./definitions.js";
import { h, svg } from "./dom.js";
import { given, note, term } from "./parts.js";
import { MEASURES, byLabel, count, share } from "./words.js";

const VERDICTS = {
  disparity: ["✕", "Disparity"],
  missed: ["!", "Target missed"],
  failed: ["!", "Failed"],
  insufficient_data: ["?", "Insufficient data"],
  no_disparity_found: ["✓", "No disparity found"],
};
const LIMIT = "Where a disparity begins. Brackets hold a figure’s 95% interval, and one that spans the limit is undecided.";
const MOST_GROUPS_UNFOLDED = 8;

export function verdict(name) {
  const [sign, title] = VERDICTS[name];
  return h("span", { class: `verdict ${name}` }, h("span", { "aria-hidden": "true" }, sign), title);
}

/** Of several verdicts, the one that speaks for all. */
export const worst = (verdicts) => Object.keys(VERDICTS).find((name) => verdicts.includes(name));

export const titleOf = (key, words = DEFINITIONS[key].title) => term(words, DEFINITIONS[key].meaning);

const KEYS_BY_WORDS = new Map(Object.entries(DEFINITIONS).map(([key, { words }]) => [words.toLowerCase(), key]));
const MEASURE_WORDS = new RegExp(`\\b(${[...KEYS_BY_WORDS.keys()].join("|")})\\b`, "i");

/** A sentence in which each measure is a term. */
export const withTerms = (text) =>
  text.split(MEASURE_WORDS).map((part, place) => (place % 2 ? titleOf(KEYS_BY_WORDS.get(part.toLowerCase()), part) : part));

export const targetTerm = (word = "target") =>
  term(word, "What training and surfaces aim at. Missing it is no disparity unless an audit’s limit is passed too.");

export function measure(found, digits = 2) {
  if (!found) return "–";
  const [value, low, high] = [found.value, found.low, found.high].map((x) => x.toFixed(digits));
  return h("span", { class: "measure" }, h("b", value), low !== high && h("small", ` (${low} to ${high})`));
}

function limitOf(key, { limits, verdicts }) {
  if (limits?.[key] == null) return h("small", "no limit");
  const limit = [term("limit", LIMIT), `: ${MEASURES[key].asks.replace("{}", Number(limits[key].toFixed(2)))}`];
  const outcome = { disparity: "✕ past its ", insufficient_data: "? undecided, " }[verdicts[key]] ?? "";
  return h("small", { class: outcome && verdicts[key] }, outcome, limit);
}

/** For each attribute of a model's list check or an audit: its verdict, and what that rests on. */
export function evenness(attributes) {
  const lines = Object.entries(attributes).map(([name, found]) =>
    h("div", { class: "evenness" },
      h("div", given(name), ": ", verdict(found.verdict)),
      Object.keys(MEASURES).map((key) =>
        found[key] && h("div", h("small", titleOf(key)), " ", measure(found[key]), " ", limitOf(key, found)))));
  return lines.length ? lines : note("Not checked by group. An audit does that.");
}

/** A bar from `start` to `end` on a track from 0 to 1, with a tick at `mark`. */
export function bar(end, { start = 0, mark } = {}) {
  const at = (place) => `${100 * place}%`;
  return svg("svg", { class: "bar", "aria-hidden": "true" },
    svg("rect", { class: "track", y: 3, width: "100%", height: 8, rx: 2 }),
    svg("rect", { x: at(Math.min(start, end)), y: 3, width: at(Math.abs(end - start)), height: 8 }),
    mark != null && svg("line", { x1: at(mark), x2: at(mark), y1: 0, y2: 14 }));
}

export const barRow = (label, drawn, value) =>
  h("div", { class: "bar-row" }, h("span", label), drawn, h("span", value));

export function groupSizes({ name, side, groups, missing, chances }) {
  const title = h("h3", given(name), side && h("small", ` of ${side}s`),
    chances && h("small", ", each in the likeliest group"));
  if (!groups) return [title, note("To see group sizes, ask an admin for a key with the “sensitive” permission.")];
  const sizes = Object.keys(groups).sort(byLabel).map((label) => [given(label), groups[label]]);
  if (missing) sizes.push([h("i", "no value"), missing]);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0) || 1;
  const rows = sizes.map(([label, size]) =>
    barRow(label, bar(size / total), [count(size), " ", h("small", `(${share(size / total)})`)]));
  const rest = rows.splice(MOST_GROUPS_UNFOLDED);
  return [title, rows, rest.length > 0 && h("details", h("summary", `${rest.length} more`), rest)];
}
