// What a graph holds, in the words of its kind.

import { h } from "./dom.js";
import { given, note } from "./parts.js";
import { count } from "./words.js";

const TYPES = { text: "text", number: "numbers", boolean: "yes or no", date: "dates", list: "several values" };

/** For `facts`. Users and items are counted apart. */
export const sizeOf = ({ nodes, sides, edges, seen }) => ({
  ...(sides ? { Users: count(sides.user), Items: count(sides.item) } : { People: count(nodes) }),
  Links: count(edges),
  ...(seen > 0 && { "Seen, and not liked": count(seen) }),
});

export const attributeNames = (graph) => [...new Set(graph.attributes.map(({ name }) => name))];

/** The attributes that someone lacks, or has only a chance of. */
export const incomplete = (graph) => graph.attributes.filter(({ missing, chances }) => missing > 0 || chances);

/** The attributes of those who are listed to this side, which are the ones that can be balanced. */
export const listedAttributes = (graph, side) => graph.attributes
  .filter((attribute) => graph.kind !== "bipartite" || attribute.side !== (side ?? "user"))
  .map(({ name }) => name);

/** The sides that have a catalogue. In a graph of people, the one side is null. */
export const cataloguedSides = (graph) => [...new Set(graph.properties.map(({ side }) => side))];

export const propertyList = (graph, side) => [
  h("h3", "Details", side && h("small", ` of ${side}s`)),
  note(graph.properties
    .filter((property) => property.side === side)
    .map(({ name, type }, place) => [place > 0 && ", ", h("b", given(name)), ` (${TYPES[type]})`])),
];
