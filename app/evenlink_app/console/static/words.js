// Names and numbers, as every page writes them.

import DEFINITIONS from "./definitions.js"; // The service writes this module.

const LOCALE = "en-GB";
const DATE = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium", timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(LOCALE, { dateStyle: "medium" });
const LIST = new Intl.ListFormat(LOCALE);
const THREE_DIGITS = { minimumSignificantDigits: 3, maximumSignificantDigits: 3 };
const UNITS = { week: 604_800, day: 86_400, hour: 3600, minute: 60, second: 1 };

export const count = (number) => number.toLocaleString(LOCALE);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const when = (time) => DATE.format(new Date(time));
export const day = (time) => DAY.format(new Date(time));
export const share = (part) => `${(100 * part).toFixed(0)}%`;
export const chance = (score) =>
  score.toLocaleString(LOCALE, { style: "percent", ...THREE_DIGITS });
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const listed = (words) => LIST.format(words);

/** Such as "day" or "36 hours", to follow "every" or "the last". */
export function period(seconds) {
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds % each === 0) ?? ["second", 1];
  return seconds === length ? unit : counted(seconds / length, unit);
}

export const KINDS = { bipartite: "Users to items", unipartite: "People to people", directed: "Who follows whom" };

/** What one node of a side is called. */
export const noun = (graph, side) => (graph.kind === "bipartite" ? side ?? "user" : "person");
export const otherSide = (side) => (side === "item" ? "user" : "item");
export const whoseLists = (graph, side) =>
  graph.kind === "bipartite" ? `${capitalised(noun(graph, side))}s’ lists` : "Everyone’s lists";

/** The measures that can decide a verdict, by name. */
export const MEASURES = Object.fromEntries(Object.entries(DEFINITIONS).filter(([, { decides }]) => decides));

/** What goes to each surface that every graph has. */
export const BUILT_IN_SURFACES = {
  default: "Lists that name no surface",
  "default-similar": "Similar entries that name no surface",
  "default-rerank": "Another system’s lists that name no surface",
};

export const SCOPES = {
  read: "Get lists, and see summaries",
  write: "Upload data, train, and put models live",
  sensitive: "See groups, and run audits",
  admin: "Everything, with keys, erasure and deleting",
};

export function modelName({ id, method, fair }) {
  const titles = {
    hybrid: fair ? "Hybrid" : "Plain hybrid",
    debayes: "DeBayes",
    cne: "CNE",
    fair_sc: fair ? "Fair clustering" : "Plain clustering",
  };
  // Ids begin with the time, so their ends tell them apart.
  return `${titles[method] ?? "Model"} ${id.slice(-6)}`;
}

export const PRIORS = {
  oblivious: "Standard (oblivious prior)",
  biased: "Follows group patterns (biased prior)",
  parity: "Equal mean scores (parity prior)",
};

export function scoringName({ prior, blend, balance }) {
  const scoring = blend == null ? PRIORS[prior ?? "oblivious"] : `${share(blend)} of group patterns (blend)`;
  return balance ? `${scoring}, balanced by ${balance}` : scoring;
}

const NATURAL = new Intl.Collator(LOCALE, { numeric: true });
const BAND = /^(?:under (\S+)|(\S+) (?:to under \S+|and over)|(\S+))$/;

export const areBands = (labels) => labels.every((label) => / (to under \S+|and over)$|^under /.test(label));

/** Orders groups' labels: bands and numbers by their value, and then the rest by the alphabet. */
export function byLabel(a, b) {
  const start = (label) => {
    const [, under, from, alone] = BAND.exec(label) ?? [];
    const number = Number(under ?? from ?? alone);
    if (Number.isNaN(number)) return Infinity;
    return under ? -Infinity : number;
  };
  return start(a) - start(b) || NATURAL.compare(a, b);
}
