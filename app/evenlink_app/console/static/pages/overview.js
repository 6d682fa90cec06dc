import { call, graphPath, listAll, liveSettings, optional } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { findingList } from "../findings.js";
import { keptFresh } from "../fresh.js";
import { evenness, meanings, verdict } from "../measures.js";
import { costOf, isStale, missedTargets, staleness, targetsTable, unmeasured } from "../model-facts.js";
import { card, empty, facts, heading, link, note, pageOf, row } from "../parts.js";
import { nextSteps } from "../remedies.js";
import { standing } from "../standing.js";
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
  return [await evenCard(view, model), costCard(view, live, model)];
}

async function evenCard(view, model) {
  const { graph, can } = view;
  if (!graph.attributes.length) {
    return card(EVEN, empty("No groups are known, and fair models and audits need them.",
      can("write") && link(pageOf(graph, "data"), "Add groups", "button primary")));
  }
  if (!can("sensitive")) return card(EVEN, note("To see audits, ask an admin for a key with the “sensitive” permission."));
  const [audits, monitor, policy, { items: surfaces }] = await Promise.all([
    listAll(graphPath(graph, "audits")),
    optional(graphPath(graph, "monitor")),
    optional(graphPath(graph, "policy")),
    call({ path: graphPath(graph, "surfaces") }),
  ]);
  const { evidence, verdict: overall } = standing({ graph, model, audits, monitor, policy, surfaces });
  const audited = evidence.filter(({ audit }) => audit);
  const telling = audited.find((each) => each.verdict === overall) ?? audited[0];
  const request = telling && { path: graphPath(graph, "audits", telling.audit.id) };
  const details = request && (await call(request));
  const line = (each) => h("li", `${each.title}: `, verdict(each.verdict), " ", h("small", each.about), " ",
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

function costCard({ graph, can }, live, model) {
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
    facts({
      "Live model": link(pageOf(graph, "models", model.id), modelName(model)),
      Trained: when(model.created_at),
      Scoring: scoringName(live),
    }),
    staleness(graph, model),
    missedTargets(model),
    model.as_trained && [targetsTable(model) || [h("h3", "A quick check of its lists"), evenness(model.list_check)], meanings()],
    row(link(pageOf(graph, "explore"), "Explore its lists", "button"),
      isStale(graph, model) && toModels("Train again")),
    curl({ path: graphPath(graph, "models", model.id) }));
}
