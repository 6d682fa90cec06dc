// A field for each option of an upload, since a refusal may name any of them.

import { h } from "./dom.js";
import { checkbox, field, group, input, numberInput, select } from "./forms.js";
import { pairsField } from "./pairs-field.js";
import { button, facts, given } from "./parts.js";

const COLUMN = "Its name, or its number from 1.";
const text = (name, title, hint) => field(title, input(name), hint);
const choice = (name, title, choices) => field(title, select(name, [["", "Work it out"], ...choices]));
const named = (...values) => values.map((value) => [value, value]);
const tick = (name, title, label) => group(title, name, checkbox(name, label, { value: "true" }));

function parseBands(typed) {
  const equal = /^\s*(\d+) equal\s*$/i.exec(typed);
  if (equal) return Number(equal[1]);
  if (/^\s*none\s*$/i.test(typed)) return [];
  const starts = typed.split(/[,;\s]+/).filter(Boolean).map(Number);
  return starts.length && starts.every(Number.isFinite) ? [...new Set(starts)].sort((a, b) => a - b) : undefined;
}

const bands = () => pairsField({
  title: "Bands for numbers",
  name: "bins",
  titles: ["Column to divide", "Where its bands start"],
  examples: ["age", "18, 35, 50"],
  hint: "Give the number that starts each band, or “4 equal” for four of equal size, " +
    "or “none” to keep each number.",
  parse: parseBands,
});

const timeFormat = () => choice("time_format", "How times are written", [
  ["day_first", "Day first"],
  ["month_first", "Month first"],
  ["iso", "Year first"],
  ["seconds", "Seconds since 1970"],
  ["milliseconds", "Milliseconds since 1970"],
  ["excel", "Excel’s day numbers"],
  ["counter", "Numbers that only give an order"],
]);

const eventFields = () => [
  text("time", "Time column", "Or “none”."),
  timeFormat(),
];

const nodeFields = (title, example) => [
  text("id", "Id column", COLUMN),
  text("names", "Column names", `For a file without them, such as id, ${example}.`),
  text("columns", title, `Such as ${example}. By default, all.`),
  text("missing", "Labels for no value", "Such as NA."),
  tick("confirm", "Doubtful files", "Store it even if much would be lost"),
];

const OWN_FIELDS = {
  edges: () => [
    text("source", "Column of who links", `The users. ${COLUMN}`),
    text("target", "Column of what they link to", `The items. ${COLUMN}`),
    eventFields(),
    text("weight", "Weight column", "Such as a rating. Or “none”."),
    text("min_weight", "Least weight", "A row under it counts as seen, and not as liked."),
    text("type", "Column of event types", "Such as view or purchase."),
    pairsField({
      title: "Weight of each event type",
      name: "weights",
      titles: ["Event type", "Its weight"],
      examples: ["purchase", "5"],
      hint: "Give each type a number.",
      parse: (typed) => (typed.trim() && Number.isFinite(Number(typed)) ? Number(typed) : undefined),
    }),
    choice("matrix", "Layout", [["false", "One link a row"], ["true", "A square matrix"]]),
    tick("same_nodes", "One kind", "Both columns hold people"),
    text("id", "Id attribute", "In a graph file, such as label."),
    text("columns", "Attributes to use", "In a graph file, such as age, gender."),
    text("missing", "Labels for no value", "In a graph file, such as NA."),
    bands(),
  ],
  attributes: () => [nodeFields("Columns to use", "age, gender"), bands()],
  catalog: () => [
    nodeFields("Columns to use", "title, year"),
    timeFormat(),
    pairsField({
      title: "Cells with several values",
      name: "separators",
      titles: ["Column to split", "The mark between its values"],
      examples: ["genres", "|"],
      hint: "Give the mark between the values, such as | or a comma.",
      parse: (typed) => typed || undefined,
    }),
    pairsField({
      title: "What a column holds",
      name: "types",
      titles: ["Column to read differently", "What it holds"],
      examples: ["isbn", "text"],
      hint: "Give text, number or date.",
      parse: (typed) => ["text", "number", "date"].find((each) => each === typed.trim().toLowerCase()),
    }),
  ],
  impressions: () => [
    text("request", "Request column", "It tells one list from another. Name several with commas."),
    text("node", "Column of who saw it", COLUMN),
    text("target", "Column of what they saw", COLUMN),
    text("rank", "Rank column", "The place in the list, or “order” for the order of the rows."),
    choice("first_rank", "The first place is", named("1", "0")),
    eventFields(),
  ],
};

/** Fills the form's fields with an earlier upload's options. Gives a note that says so, and can undo it. */
export function keptOptions(form, options) {
  const entries = Object.entries(options);
  const controlOf = (name) => [...form.elements].find((each) => each.name === name);

  function set(name, value) {
    const control = controlOf(name);
    if (control.put) {
      control.clear();
      for (const pair of Object.entries(value ?? {})) control.put(...pair);
    } else if (control.tagName === "FIELDSET") {
      control.querySelector("input").checked = Boolean(value);
    } else {
      // A pattern of times is none of the choices.
      if (value && control.options && ![...control.options].some((each) => each.value === value)) {
        control.append(h("option", { value }, value));
      }
      control.value = value ?? "";
    }
  }

  function forget() {
    for (const [name] of entries) set(name, null);
    shown.remove();
    form.dispatchEvent(new Event("input"));
  }

  const titleOf = (name) => controlOf(name).closest(".field").firstChild.textContent;
  const inWords = (value) => {
    if (value === true) return "Yes";
    return given(typeof value === "object" ? Object.entries(value).map((pair) => pair.join(": ")).join(", ") : String(value));
  };
  const shown = h("div", { class: "field" },
    h("p", "It is read with the options of the last upload. Change them under “How to read the file”."),
    facts(Object.fromEntries(entries.map(([name, value]) => [titleOf(name), inWords(value)]))),
    button("Forget these options", forget, "small"));
  for (const entry of entries) set(...entry);
  return entries.length > 0 && shown;
}

export const optionFields = (holding) => [
  choice("header", "First row", [["true", "It names the columns"], ["false", "It is data"]]),
  OWN_FIELDS[holding](),
  tick("skip_incomplete", "Incomplete rows", "Skip and count them"),
  choice("format", "Format",
    named("csv", "xlsx", "parquet", "jsonl", "json", "adjlist", "mtx", "gml", "graphml", "gexf")),
  choice("separator", "Separator", named("comma", "semicolon", "tab", "pipe", "space", "::")),
  choice("quotes", "Quotes", [["true", "They enclose cells"], ["false", "They are part of the text"]]),
  choice("decimal", "Decimal mark", [[".", "Point"], [",", "Comma"]]),
  field("Lines above the table", numberInput("skip_lines", { min: 0, step: 1 })),
  text("encoding", "Encoding", "Such as cp1252."),
  text("sheet", "Sheet", "In a workbook of several."),
  text("member", "File in the archive", "In an archive of several."),
];
