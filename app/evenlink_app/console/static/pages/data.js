import { call, graphPath } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { field, select } from "../forms.js";
import { cataloguedSides, incomplete, propertyList, sizeOf } from "../graph-facts.js";
import { groupSizes } from "../measures.js";
import { action, card, empty, facts, heading, link, note, pageOf, row } from "../parts.js";
import { uploadForm } from "../upload.js";
import { KINDS } from "../words.js";

export function dataPage(view) {
  const { graph, can } = view;
  const tile = (content) => h("div", { class: "tile" }, content);
  return [
    heading("Data",
      "Models learn from links. Groups are what they must be fair about. Details give titles and filters."),
    card("Stored now",
      facts({ Kind: KINDS[graph.kind], ...sizeOf(graph) }),
      !graph.attributes.length && empty("No groups are known, and fair models and audits need them."),
      h("div", { class: "tiles" }, graph.attributes.map(groupSizes).map(tile),
        cataloguedSides(graph).map((side) => tile(propertyList(graph, side)))),
      incomplete(graph).length > 0 && can("sensitive") &&
        row(link(pageOf(graph, "data", "labels"), "See which labels are wanted", "button")),
      curl({ path: graphPath(graph) })),
    can("write") ? uploads(view) : note("To upload, ask an admin for a key with the “write” permission."),
    can("admin") && card("Delete this graph",
      note("Its links, groups, models, audits and exports go for good. The record of who did what stays."),
      action("Delete the graph", () => deleteGraph(view))),
  ];
}

/** An upload by an earlier version recorded its least weight alone. */
const lastOptions = ({ min_weight, upload }) => ({ ...(min_weight != null && { min_weight }), ...upload.options });

function uploads(view) {
  const { graph, can } = view;
  const isBipartite = graph.kind === "bipartite";
  const upload = (holding, what, confirmation, leading) => uploadForm({
    holding,
    confirmation,
    leading,
    kept: holding === "edges" ? lastOptions(graph) : {},
    request: { method: "PUT", path: graphPath(graph, holding) },
    onDone: () =>
      view.refresh([`The ${what} are stored. `, link(pageOf(graph, "models"), "Train a model"), " to learn from them."]),
  });
  const replaces = (what, more) =>
    note(`The file replaces all stored ${what}`, isBipartite && " of its side", ", so include those that should stay.", more);
  const whose = (title) => field(title, select("side", [["", "Work it out"], ["user", "Users"], ["item", "Items"]]));
  const hasGroups = graph.attributes.length > 0;
  const hasDetails = graph.properties.length > 0;
  return [
    card(hasGroups ? "Replace groups" : "Add groups",
      hasGroups && replaces("groups", can("sensitive") && " Its preview lets you merge groups."),
      upload("attributes", "groups", "Store the groups", isBipartite && whose("Whose groups"))),
    card(hasDetails ? "Replace details" : "Add details",
      hasDetails
        ? replaces("details")
        : note("A catalogue of titles, categories, prices and the like. Keep anything sensitive out of it."),
      upload("catalog", "details", "Store the details", isBipartite && whose("Whose details"))),
    card("Replace links", upload("edges", "links", "Replace all links")),
  ];
}

async function deleteGraph({ graph, go }) {
  const content = [
    facts(sizeOf(graph)),
    h("p", graph.live_model && "Whatever asks it for lists will get none from now on. ", "This cannot be undone."),
  ];
  const question = { title: `Delete ${graph.name}?`, content, yes: "Delete it for good", danger: true };
  if (!(await agrees({ ...question, typed: graph.name }))) return;
  await call({ method: "DELETE", path: graphPath(graph) });
  go("#/graphs", `The graph ${graph.name} is deleted.`);
}
