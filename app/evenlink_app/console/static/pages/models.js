import { call, graphPath, listAll, liveSettings } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { form, submit } from "../forms.js";
import { goLive, rollBack } from "../going-live.js";
import { jobPanel } from "../jobs.js";
import { evenness } from "../measures.js";
import { costOf, gateFindings, isStale, missedTargets, optionsOf, unevenLists, unmeasured } from "../model-facts.js";
import { action, card, empty, heading, link, note, pageOf, table, tag } from "../parts.js";
import { scoringForm } from "../scoring-form.js";
import { trainFields } from "../train-fields.js";
import { modelName, scoringName, when } from "../words.js";

export async function modelsPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "models");
  const [models, live, earlier, jobs] = await Promise.all([
    listAll(path),
    liveSettings(graph),
    call({ path: graphPath(graph, "rollback") }),
    jobPanel(view, "train", async (job) => view.refresh(await outcome(graph, job))),
  ]);
  const training = trainFields(view, { promote: !live });
  const remedy = can("write") ? "Train one below." : "Ask someone with a write key to train one.";
  return [
    heading("Models", "A model makes the lists. The live one is what people see.",
      earlier.to && can("write") && action("Roll back", () => rollBack(view))),
    jobs.element,
    models.length
      ? card(null,
        table(["Model", "Status", "Trained", "Its lists"], models.map((model) => cells(view, model, live))),
        note("Each model checks a sample of its own top tens, with standard scoring. An audit says more."),
        curl({ path }))
      : empty(`There is no model yet. ${remedy}`),
    can("write") && card("Train a model",
      form(async (data) => jobs.start("models", training.read(data)), training.element, submit("Train"))),
    live && can("write") && can("sensitive") && card("Live settings", scoringForm(view, live)),
  ];
}

async function outcome(graph, job) {
  const model = await call({ path: graphPath(graph, "models", job.result) });
  return [
    job.promoted ? "The model is trained, and is live. " : "The model is trained, and is not live. ",
    link(pageOf(graph, "models", model.id), "See what it reached"),
    unevenLists(model),
    missedTargets(model),
    gateFindings(model),
  ];
}

export const mayPromote = ({ can }, model) => !model.live && can("write") && (model.fair || can("sensitive"));

function cells(view, model, live) {
  const { graph } = view;
  const options = Object.entries(optionsOf(model)).map(([title, value]) => note(`${title}: `, value));
  return [
    [link(pageOf(graph, "models", model.id), modelName(model)),
      !model.fair && note("Baseline: ignores fairness"), options],
    [
      model.live ? [tag("Live", "live"), live && note(scoringName(live))] : "Not live",
      model.gate && note(model.gate.passed ? "Passed its check" : "Failed its check"),
      mayPromote(view, model) &&
        h("div", { class: "below" }, action("Promote", () => goLive(view, { model: model.id }))),
    ],
    [when(model.created_at), model.scheduled && note("By the schedule"),
      isStale(graph, model) && note("On older data")],
    unmeasured(model) || [evenness(model.list_check), missedTargets(model), costOf(model, { brief: true })],
  ];
}
