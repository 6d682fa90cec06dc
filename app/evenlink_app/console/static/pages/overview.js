import { call, graphPath, listAll, liveSettings, optional } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { armVerdict, figure, metricTerm } from "../experiment-facts.js";
import { findingList } from "../findings.js";
import { keptFresh } from "../fresh.js";
import { verdict, withTerms } from "../measures.js";
import { costOf, isStale, missedTargets, staleness, unmeasured } from "../model-facts.js";
import { card, empty, facts, given, heading, link, note, pageOf, row, table } from "../parts.js";
import { nextSteps } from "../remedies.js";
import { standing, withOtherModel } from "../standing.js";
import { modelName, scoringName, when } from "../words.js";

const EVEN = "Is it even?";

export async function overviewPage(view) {
  return [
    heading(view.graph.name, "Is what is served now even, and what does that cost?"),
    await keptFresh(view, () => answer(view)),
  ];
}

async function answer(opened) {
  const graph = await call({ path: graphPath(opened.graph) });
  const view = { ...opened, graph };
  const live = await liveSettings(graph);
  const model = live && (await call({ path: graphPath(graph, "models", live.model) }));
  const { items: surfaces } = await call({ path: graphPath(graph, "surfaces") });
  return Promise.all([evenCard(view, model, surfaces), costCard(view, live, model, surfaces)]);
}

async function evenCard(view, model, surfaces) {
  const { graph, can } = view;
  if (!graph.attributes.length) {
    return card(EVEN, empty("No groups are known, and fair models and audits need them.",
      can("write") && link(pageOf(graph, "data"), "Add groups", "button primary")));
  }
  if (!can("sensitive")) return card(EVEN, note("To see audits, ask an admin for a key with the “sensitive” permission."));
  const [audits, monitor, policy] = await Promise.all([
    listAll(graphPath(graph, "audits")),
    optional(graphPath(graph, "monitor")),
    optional(graphPath(graph, "policy")),
  ]);
  const { evidence, verdict: overall } = standing({ graph, model, audits, monitor, policy, surfaces });
  const audited = evidence.filter(({ audit }) => audit);
  const telling = audited.find((each) => each.verdict === overall) ?? audited[0];
  const request = telling && { path: graphPath(graph, "audits", telling.audit.id) };
  const details = request && (await call(request));
  const line = (each) => h("li", `${each.title}: `, verdict(each.verdict), " ", h("small", withTerms(each.about)), " ",
    each.audit && link(pageOf(graph, "audits", each.audit.id), "Read the report"),
    each.page && link(pageOf(graph, ...each.page), "See more"));
  return card(EVEN,
    h("div", { class: `banner ${overall}` },
      verdict(overall),
      note(!["disparity", "no_disparity_found"].includes(overall) && "This is not a pass. ",
        "An audit measures; it does not establish legal compliance.")),
    h("ul", { class: "standing" }, evidence.map(line)),
    // The findings of an audit that passed would speak against the answer.
    telling?.verdict === overall && findingList(details),
    details && nextSteps(view, details, audited.map(({ side }) => side)),
    evidence.some(({ needsAudit }) => needsAudit) && row(link(pageOf(graph, "audits"), "Run an audit", "button primary")),
    request && curl(request));
}

/** What real people did is the best measure of a cost. */
async function latestExperiment(graph) {
  const { items: [latest] } = await call({ path: graphPath(graph, "experiments"), query: { limit: 1 } });
  if (!latest) return null;
  const { analysis, surface } = await call({ path: graphPath(graph, "experiments", latest.id) });
  const [[control] = [], ...others] = Object.entries(analysis?.arms ?? {});
  const cells = ([name, result]) => [[given(name), " against ", given(control)], armVerdict(result), figure(result, analysis.metric)];
  return [
    h("h3", link(pageOf(graph, "experiments", latest.id), ["The latest experiment, on ", given(surface)])),
    analysis
      ? table(["Arms", "Verdict", metricTerm(analysis.metric)], others.map(cells))
      : note("It has no analysis yet."),
  ];
}

async function costCard({ graph, can }, live, model, surfaces) {
  const title = "What does it cost?";
  const toModels = (text) => can("write") && link(pageOf(graph, "models"), text, "button");
  if (!live) {
    return card(title, empty("No model is live, so evenlink serves no lists.",
      toModels("Train or promote one") || "Ask someone with a write key to train one."));
  }
  const unknown = model.fair
    ? "Its method does not measure that. An audit’s report sets it beside a plain model."
    : "Nothing, since its method makes no attempt at fairness.";
  return card(title,
    unmeasured(model) || costOf(model) || h("p", unknown),
    withOtherModel(surfaces, model).map(({ name, model: own }) =>
      h("p", "That says nothing of ", given(name), ", which keeps to ", link(pageOf(graph, "models", own), "another model"), ".")),
    facts({
      "Live model": link(pageOf(graph, "models", model.id), modelName(model)),
      Trained: when(model.created_at),
      Scoring: scoringName(live),
    }),
    staleness(graph, model),
    missedTargets(model),
    await latestExperiment(graph),
    row(link(pageOf(graph, "explore"), "Explore its lists", "button"),
      isStale(graph, model) && toModels("Train again")),
    curl({ path: graphPath(graph, "models", model.id) }));
}
