import { call, graphPath, listAll, liveSettings, optional } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { findingList } from "../findings.js";
import { sizeOf } from "../graph-facts.js";
import { evenness, groupSizes, verdict, worst } from "../measures.js";
import { costOf, isStale, missedTargets, staleness, targetsTable, unmeasured } from "../model-facts.js";
import { card, columns, empty, facts, heading, link, note, pageOf, row } from "../parts.js";
import { nextSteps, outOfDate, speaksForLive } from "../remedies.js";
import { KINDS, modelName, scoringName, when, whoseLists } from "../words.js";

export async function overviewPage(view) {
  const { graph, can } = view;
  const live = await liveSettings(graph);
  return [
    heading(graph.name, "What is served today, and how even its lists are."),
    can("sensitive") && (await monitorCard(graph)),
    live && can("sensitive") && (await auditCard(view)),
    columns(await modelCard(view, live), dataCard(view)),
  ];
}

async function monitorCard(graph) {
  const monitor = await optional(graphPath(graph, "monitor"));
  if (!monitor?.verdict) return null;
  // A quiet period does not end an alarm.
  const shown = monitor.disparity ? "disparity" : monitor.verdict;
  return card("What was really shown",
    h("div", { class: `banner ${shown}` },
      verdict(shown),
      note(shown === monitor.verdict ? "In the monitor’s latest period." : "In the last period with enough data.")),
    row(link(pageOf(graph, "monitor"), "See it over time", "button")));
}

/**
 * The audits that still speak for what is served, each with its verdict: the latest word on every
 * attribute of each side's lists. So a pass for items, for one attribute or on one surface hides no
 * failure. A pass is none once the groups have changed.
 */
function standing(audits) {
  const covered = new Set();
  return audits.filter((audit) => audit.model && speaksForLive(audit)).flatMap((audit) => {
    const side = audit.side ?? "user";
    const key = (name) => JSON.stringify([audit.surface, side, name]);
    const names = Object.keys(audit.attributes);
    const fresh = (names.length ? names : [""]).filter((name) => !covered.has(key(name)));
    for (const name of fresh) covered.add(key(name));
    const verdicts = fresh.length < names.length
      ? fresh.map((name) => audit.attributes[name].verdict)
      : [audit.verdict];
    const verdict = worst([...verdicts, outOfDate(audit) && "insufficient_data"]);
    return fresh.length ? [{ ...audit, side, names: fresh, verdict }] : [];
  });
}

async function auditCard(view) {
  const { graph } = view;
  const title = "Audits of what is served";
  const toAudits = link(pageOf(graph, "audits"), "Run an audit", "button primary");
  const audits = standing(await listAll(graphPath(graph, "audits")));
  if (!audits.length) {
    return card(title, empty("The live model has not been audited with its live settings.", toAudits));
  }

  const ofUsers = audits.filter(({ side }) => side === "user").flatMap(({ names }) => names);
  const unaudited = graph.attributes.map(({ name }) => name).filter((name) => !ofUsers.includes(name));
  const overall = worst([...audits.map((audit) => audit.verdict), unaudited.length > 0 && "insufficient_data"]);
  const telling = audits.find((audit) => audit.verdict === overall) ?? audits[0];
  const request = { path: graphPath(graph, "audits", telling.id) };
  const details = await call(request);
  const line = (audit) => h("li", `${whoseLists(graph, audit.side)}${audit.surface ? ` on ${audit.surface}` : ""}: `, verdict(audit.verdict), " ",
    h("small", when(audit.created_at),
      outOfDate(audit) ? `. ${outOfDate(audit)}` : audit.graph_revision !== graph.revision && ", on data that has since changed"),
    " ",
    link(pageOf(graph, "audits", audit.id), "Read the report"));
  return card(title,
    h("div", { class: `banner ${overall}` },
      verdict(overall),
      note(overall === "insufficient_data" && "This is not a pass. ",
        unaudited.length > 0 && `${whoseLists(graph)} have not been audited by ${[...new Set(unaudited)].join(", ")}. `,
        "An audit measures; it does not establish legal compliance.")),
    h("ul", { class: "standing" }, audits.map(line)),
    findingList(details),
    nextSteps(view, details, audits.map(({ side }) => side)),
    unaudited.length > 0 && row(toAudits),
    curl(request));
}

async function modelCard({ graph, can }, live) {
  const toModels = (text) => can("write") && link(pageOf(graph, "models"), text, "button");
  if (!live) {
    return card("Live model", empty("No model is live, so no lists are served.",
      toModels("Train or promote one") || "Ask someone with a write key to train one."));
  }
  const request = { path: graphPath(graph, "models", live.model) };
  const model = await call(request);
  return card("Live model",
    facts({
      Model: link(pageOf(graph, "models", model.id), modelName(model)),
      Trained: when(model.created_at),
      Scoring: scoringName(live),
    }),
    staleness(graph, model),
    missedTargets(model),
    unmeasured(model) || targetsTable(model) || [h("h3", "A quick check of its lists"), evenness(model.list_check)],
    costOf(model),
    !model.fair && note("Its method makes no attempt at fairness."),
    row(link(pageOf(graph, "explore"), "Explore its lists", "button"),
      isStale(graph, model) && toModels("Train again")),
    curl(request));
}

const dataCard = ({ graph, can }) =>
  card("Data stored now",
    facts({ Kind: KINDS[graph.kind], ...sizeOf(graph) }),
    graph.attributes.length
      ? graph.attributes.map(groupSizes)
      : empty("No groups are known, and fair models and audits need them.",
        can("write") && link(pageOf(graph, "data"), "Add groups", "button primary")),
    curl({ path: graphPath(graph) }));
