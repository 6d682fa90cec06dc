// What a dry run found: how the file was read, and what storing it would change.

import { h } from "./dom.js";
import { propertyList, sizeOf } from "./graph-facts.js";
import { groupSizes } from "./measures.js";
import { facts, given, note, row, table, warning } from "./parts.js";
import { titleOn } from "./titles.js";
import { mergeControls } from "./upload-merges.js";
import { keepDirection } from "./upload-remedies.js";
import { capitalised, count, KINDS, share } from "./words.js";

const DROPPED = {
  duplicates: "Rows merged with another",
  repeats: "Repeats kept as events",
  self_loops: "Self-links dropped",
  below_min_weight: "Under the least weight",
  erased: "Rows of erased ids",
  unmatched: "Rows whose id has no link",
};
const UPLOADS = { edges: "upload", attributes: "attribute_upload", catalog: "catalog_upload" };
const entriesAs = (object, show) => Object.fromEntries(Object.entries(object).map(show));

export const readingOf = (answer, holding) => (answer[UPLOADS[holding]] ?? answer).reading;

const NOT_STORED = "Nothing is stored yet. If this is wrong, choose other columns or open “How to read the file”.";

function shownListsPreview({ reading: how, stored, duplicates, erased, known }) {
  return [
    h("h3", "How the file was read"),
    reading({ reading: how, rows: stored + duplicates + erased, erased }),
    h("h3", "What it gives"),
    facts({
      "New places": count(stored),
      "Stored before, or repeated": count(duplicates),
      "Viewers that the graph knows": `${count(known.nodes)} of ${count(known.of_nodes)}`,
      "Shown ids that it knows": `${count(known.targets)} of ${count(known.of_targets)}`,
    }),
    known.targets < known.of_targets / 2 &&
      warning("The graph knows under half of the ids that were shown. Check that the columns are the right way round."),
    note(NOT_STORED),
  ];
}

/** `graph` is the summary that the graph would have. Its buttons change the `form`. */
export function uploadPreview(graph, holding, form) {
  if (holding === "impressions") return shownListsPreview(graph);
  const upload = graph[UPLOADS[holding]];
  const outcome = {
    edges: () => [h("h3", "What it gives"), facts(sizeOf(graph)), oneKindHint(graph), replacement(graph)],
    attributes: () => graph.attributes
      .filter(({ name, side }) => side === upload.side && upload.reading.attributes.includes(name))
      .map((attribute) => [groupSizes(attribute), mergeControls(form, attribute)]),
    catalog: () => [
      propertyList(graph, upload.side),
      !titleOn(graph, upload.side) && warning("No column is named “title”, so lists will show ids here. Name one so, if it holds titles."),
    ],
  };
  return [
    h("h3", "How the file was read"),
    reading(upload),
    upload.reading.unused_types && note("The event types in ", given(upload.reading.unused_types),
      " were not read, so a view counts as much as a purchase. Give each type a weight to change that."),
    directionNote(graph, upload.reading, keepDirection(form)),
    outcome[holding](),
    note(NOT_STORED),
  ];
}

function reading(upload) {
  const { format, compression, sheet, encoding, separator, header, matrix, columns, skipped } = upload.reading;
  return facts({
    Format: [format, compression, encoding, matrix && "matrix"].filter(Boolean).join(", "),
    Sheet: sheet && given(sheet),
    Separator: separator && ({ "\t": "tab", " ": "space" }[separator] ?? h("code", separator)),
    "First row": header != null && (header ? "Names the columns" : "Is data"),
    ...entriesAs(columns, ([role, name]) => [`${capitalised(role)} column`, given(name)]),
    "Not read": upload.reading.unused.length > 0 && given(upload.reading.unused.join(", ")),
    Rows: count(upload.rows),
    ...entriesAs(DROPPED, ([name, title]) => [title, upload[name] > 0 && count(upload[name])]),
    ...entriesAs(skipped, ([why, rows]) => [`Skipped: ${why.replace("_", " ")}`, count(rows)]),
  });
}

function directionNote({ kind }, { directed, merged_pairs: merged, note: isNoted }, remedy) {
  if (!isNoted) return null;
  if (!directed) return note("The file says that its links have no direction, so each is read both ways.");
  return [
    warning(`The file says that its links have a direction, which “${KINDS[kind]}” drops. `,
      `Pairs that link both ways, and would be merged: ${count(merged)}.`,
      !remedy && ` To keep it, make a new graph of the kind “${KINDS.directed}”.`),
    remedy && row(remedy),
  ];
}

const oneKindHint = ({ kind }) => kind !== "bipartite" &&
  note("Both columns are read as people: 7 in the first is the same person as 7 in the second. ",
    "If the second holds films, products or other items, the graph must be “Users to items”.");

function replacement({ replacing }) {
  if (!replacing) return null;
  const figures = (what) => ["kept", "added", "lost"].map((fate) => count(replacing[`${what}_${fate}`]));
  const lost = replacing.nodes_lost / (replacing.nodes_kept + replacing.nodes_lost);
  return [
    h("h3", "What would change"),
    table(["", "Stay", "Are new", "Go"], [["Ids", ...figures("nodes")], ["Links", ...figures("edges")]]),
    lost === 1 && warning("This file shares no id with the stored links. The live model and the stored ",
      "groups would apply to nobody. Check that it is the right file, and that its columns are in the right order."),
    lost >= 0.5 && lost < 1 &&
      warning(`${share(lost)} of the stored ids are not in this file, and would get no lists.`),
  ];
}
