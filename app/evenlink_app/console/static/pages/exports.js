import { call, graphPath, listAll, send } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h, save } from "../dom.js";
import { checkbox, field, fields, form, group, numberInput, numbersIn, offer, select, submit } from "../forms.js";
import { jobPanel } from "../jobs.js";
import { action, card, empty, given, heading, link, note, pageOf, row, table } from "../parts.js";
import { makesLists } from "../surface-facts.js";
import { titleOn } from "../titles.js";
import { modelName, when } from "../words.js";

const FORMATS = { csv: "CSV, for spreadsheets", parquet: "Parquet", jsonl: "JSON lines" };

export async function exportsPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "exports");
  const [exports, models, { items: surfaces }, jobs] = await Promise.all([
    listAll(path),
    listAll(graphPath(graph, "models")),
    call({ path: graphPath(graph, "surfaces") }),
    jobPanel(view, "export", () => view.refresh("The export is ready to save.")),
  ]);

  async function saveFile({ id, format }) {
    const response = await send({ path: `${path}/${id}` });
    save(await response.blob(), `${graph.name}-lists-${id}.${format}`);
  }

  async function remove({ id }) {
    const content = h("p", "It can no longer be saved. Copies that were saved stay where they are.");
    if (!(await agrees({ title: "Delete this export?", content, yes: "Delete it", danger: true }))) return;
    await call({ method: "DELETE", path: `${path}/${id}` });
    view.refresh("The export is deleted.");
  }

  const cells = (each) => [
    [when(each.created_at), each.graph_revision !== graph.revision && note("The data has changed since")],
    [`Top\u00a0${each.k}`, each.surface && [" on ", given(each.surface)], note(modelName(models.find(({ id }) => id === each.model) ?? { id: each.model }))],
    FORMATS[each.format],
    each.expires_at ? when(each.expires_at) : "It is deleted",
    row(action("Save", () => saveFile(each)), can("write") && action("Delete", () => remove(each))),
  ];
  return [
    heading("Exports", "Everyone’s list in one file, such as for a mailing. Each row has the owner, the rank, the entry and its score."),
    jobs.element,
    exports.length > 0 && card(null, table(["Made", "Lists", "Format", "Kept until", ""], exports.map(cells)), curl({ path })),
    graph.live_model
      ? card("Make an export", exportForm(graph, surfaces.filter(makesLists), (json) => jobs.start("exports", json)))
      : empty("There are no lists until a model is trained and live.", link(pageOf(graph, "models"), "Go to models", "button")),
  ];
}

function exportForm(graph, surfaces, start) {
  const isBipartite = graph.kind === "bipartite";
  const title = titleOn(graph, isBipartite ? "item" : null);
  const surface = select("surface", surfaces.map(({ name }) => [name, name]), "default");
  const side = select("side", [["", "As the surface has it"], ["user", "Users"], ["item", "Items"]]);
  const titles = group("Titles", "fields", checkbox("fields", "Add each entry’s title", { value: title, checked: true }));
  const element = form((data) => start({
    surface: surface.value,
    format: data.get("format"),
    ...numbersIn(data, ["k"]),
    ...(side.value && { side: side.value }),
    ...(data.has("fields") && { fields: [title] }),
  }),
  fields(
    field("Surface", surface, "Its filter, pins and boosts apply."),
    isBipartite && field("Whose lists", side),
    field("Entries in a list", numberInput("k", { min: 1, max: 1000, step: 1 }), "Leave it empty for the surface’s."),
    field("Format", select("format", Object.entries(FORMATS)))),
  titles,
  submit("Make the export"));

  // The titles are of items, which items' own lists do not hold.
  const owners = () => side.value || surfaces.find(({ name }) => name === surface.value).side;
  const offerTitles = () => offer(titles, Boolean(title) && owners() !== "item");
  element.addEventListener("change", offerTitles);
  offerTitles();
  return element;
}
