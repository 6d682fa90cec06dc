import { call, graphPath } from "../api.js";
import { clusterCards } from "../clusters.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { goLive } from "../going-live.js";
import { evenness } from "../measures.js";
import { costOf, costTables, gateFindings, missedTargets, optionsOf, staleness, targetsTable, unmeasured }
  from "../model-facts.js";
import { action, card, facts, heading, link, note, pageOf } from "../parts.js";
import { count, modelName, when } from "../words.js";
import { mayPromote } from "./models.js";

export async function modelPage(view, id) {
  const { graph, can } = view;
  const request = { path: graphPath(graph, "models", id) };
  const model = await call(request);
  const targets = targetsTable(model);
  const costs = targets && can("sensitive") ? costTables(await call({ path: `${request.path}/costs` })) : [];
  return [
    heading(modelName(model),
      `Trained on ${when(model.created_at)}, from ${count(model.edges)} links. It is ${model.live ? "" : "not "}live.`,
      link(pageOf(graph, "models"), "All models", "button"),
      !model.live && can("write") && action("Delete", () => deleteModel(view, model)),
      mayPromote(view, model) && action("Promote", () => goLive(view, { model: model.id }), "primary")),
    staleness(graph, model),
    unmeasured(model),
    targets && card("Targets, and what they cost", missedTargets(model), targets, costOf(model),
      h("div", { class: "tiles broad" }, costs.map((content) => h("div", { class: "tile" }, content)))),
    model.gate && card("Its check before going live", gateFindings(model)),
    model.as_trained && card("A quick check of its lists", evenness(model.list_check),
      note("From a sample of its top tens, with standard scoring.")),
    card("Options", facts(optionsOf(model, { all: true })), curl(request)),
    model.method === "fair_sc" && can("sensitive") && (await clusterCards(graph, model)),
  ];
}

async function deleteModel({ graph, go }, model) {
  const content = h("p", "It can then no longer be promoted or rolled back to. Its audits stay.");
  if (!(await agrees({ title: `Delete ${modelName(model)}?`, content, yes: "Delete it", danger: true }))) return;
  await call({ method: "DELETE", path: graphPath(graph, "models", model.id) });
  go(pageOf(graph, "models"), `${modelName(model)} is deleted.`);
}
