// Every change to what is served, each asked about with the model and settings that it leads to.

import { call, graphPath, liveSettings } from "./api.js";
import { agrees } from "./dialog.js";
import { h } from "./dom.js";
import { missedTargets, staleness, unevenLists } from "./model-facts.js";
import { facts, warning } from "./parts.js";
import { modelName, scoringName, when } from "./words.js";

/** Makes `changes` live, over the settings that are live at this moment. */
export async function goLive(view, changes) {
  // The API replaces every setting at once, and the page may be old.
  const live = await liveSettings(await call({ path: graphPath(view.graph) }));
  const json = { ...live, ...changes };
  await ask(view, json, "Put this live", { method: "PUT", path: graphPath(view.graph, "live"), json });
}

export async function rollBack(view) {
  const path = graphPath(view.graph, "rollback");
  const { to } = await call({ path });
  if (!to) return view.refresh("There is nothing earlier to return to.");
  // The API refuses it if another promotion comes while the question is open.
  await ask(view, to, "Roll back to this", { method: "POST", path, json: to });
}

async function ask(view, settings, yes, request) {
  const model = await call({ path: graphPath(view.graph, "models", settings.model) });
  const graph = await call({ path: graphPath(view.graph) });
  const hasFailed = model.gate && !model.gate.passed;
  const followsGroups = settings.prior === "biased" || settings.blend > 0;
  const content = [
    facts({ Model: modelName(model), Trained: when(model.created_at), Scoring: scoringName(settings) }),
    !model.fair && warning("This model is a baseline that ignores fairness."),
    followsGroups &&
      warning("This scoring puts back what people’s groups explain, which undoes the model’s fairness."),
    (settings.balance || settings.prior === "parity" || model.params.groups_at_serving) &&
      warning("This looks up groups at every request, which some laws forbid."),
    !settings.live_prices && warning("The built-in surfaces will not adjust to traffic, so their lists may be uneven."),
    hasFailed && warning("This model failed its check before going live."),
    staleness(graph, model),
    unevenLists(model),
    missedTargets(model),
  ];
  const danger = !model.fair || followsGroups || hasFailed;
  if (!(await agrees({ title: "Serve everyone’s lists from this?", content, yes, danger }))) return;
  const live = await call(request);
  view.refresh([h("b", modelName(live.model === model.id ? model : { id: live.model })),
    ` is live. Scoring: ${scoringName(live)}.`]);
}
