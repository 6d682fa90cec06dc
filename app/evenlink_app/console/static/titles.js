// Finding nodes by their titles, which needs the `write` permission.

import { call, graphPath } from "./api.js";
import { titleProperty } from "./filter-fields.js";

const MATCHES_SHOWN = 8;

/** The property that holds a side's titles, if any does. In a graph of people, the side is null. */
export const titleOn = (graph, side) => titleProperty({ properties: graph.properties.filter((each) => each.side === side) });

/** Gives `{node, value}` for those whose title holds the text. */
export async function titleMatches(graph, side, text) {
  const query = { side, property: titleOn(graph, side), text: text.slice(0, 200), limit: MATCHES_SHOWN };
  return query.property ? (await call({ path: graphPath(graph, "catalog", "matches"), query })).items : [];
}
