// What is known of the lists that are served now. Each piece of evidence has a verdict.

import { attributeNames } from "./graph-facts.js";
import { worst } from "./measures.js";
import { outOfDate, speaksForLive } from "./remedies.js";
import { MEASURES, listed, when, whoseLists } from "./words.js";

const OPEN = "insufficient_data";

/** Why its pass would be none. */
export const doubts = (audit) => [
  outOfDate(audit),
  audit.own_limits.length > 0 && "It was judged by limits of its own, which may be looser than the graph’s.",
].filter(Boolean);

const doubted = (verdict, audit) => worst([verdict, audit && doubts(audit).length > 0 && OPEN]);

/**
 * The latest word on every attribute of each side's lists, among these audits. So a pass for items,
 * for one attribute, on one surface or by looser limits hides no failure.
 */
function latest(audits) {
  const covered = new Set();
  const counts = (audit) => speaksForLive(audit) && (!audit.own_limits.length || audit.verdict === "disparity");
  return audits.filter(counts).flatMap((audit) => {
    const side = audit.side ?? "user";
    // An audit of shown lists is named after the worst of its surfaces.
    const key = (name) => JSON.stringify([audit.model && audit.surface, side, name]);
    const names = Object.keys(audit.attributes);
    const fresh = (names.length ? names : [""]).filter((name) => !covered.has(key(name)));
    for (const name of fresh) covered.add(key(name));
    const verdicts = fresh.length < names.length
      ? fresh.map((name) => audit.attributes[name].verdict)
      : [audit.verdict];
    return fresh.length ? [{ audit, side, names: fresh, verdict: doubted(worst(verdicts), audit) }] : [];
  });
}

const about = (graph, audit) => [
  `${when(audit.created_at)}${audit.graph_revision !== graph.revision && !outOfDate(audit) ? ", on data that has since changed" : ""}.`,
  ...doubts(audit),
].join(" ");

/** The surfaces that the live model's audits and costs say nothing of. */
export const withOtherModel = (surfaces, live) => surfaces.filter(({ model }) => model && model !== live.id);

function ofModel(graph, audits, policy, model, surfaces) {
  const found = latest(audits.filter((audit) => audit.model)).map((each) => ({
    ...each,
    title: `${whoseLists(graph, each.side)}${each.audit.surface ? ` on ${each.audit.surface}` : ""}`,
    about: about(graph, each.audit),
  }));
  const names = attributeNames(graph).filter((name) => policy?.attributes[name] !== null);
  const apart = withOtherModel(surfaces, model).map(({ name }) => name);
  const unaudited = apart.filter((name) => !found.some(({ audit }) => audit.surface === name)).map((name) =>
    ({ title: `The surface ${name}`, verdict: OPEN, about: "It keeps to another model, and has not been audited.", page: ["surfaces", name] }));
  const ofLive = found.filter(({ audit }) => !apart.includes(audit.surface));
  const gaps = (policy?.sides ?? ["user"]).flatMap((side) => {
    // An audit of both sides is filed under the one that does worse.
    const audited = ofLive.filter((each) => each.side === side || policy?.sides?.length > 1).flatMap((each) => each.names);
    const missing = names.filter((name) => !audited.includes(name));
    const text = `${whoseLists(graph, side)} have not been audited by ${listed(missing)}, with the live settings and the graph’s limits.`;
    return missing.length ? [{ title: "The live model", verdict: OPEN, about: text, needsAudit: true }] : [];
  });
  const uneven = Object.keys(model.list_check).filter((name) =>
    model.as_trained && model.list_check[name].verdict === "disparity" && !ofLive.some((each) => each.names.includes(name)));
  const quick = { title: "A quick check of its lists", verdict: "disparity", about: `By ${listed(uneven)}.`, page: ["models", model.id] };
  return [...found, ...gaps, ...unaudited, ...(uneven.length ? [quick] : [])];
}

function ofMonitor(audits, monitor) {
  if (!monitor?.verdict) return [];
  const audit = audits.find(({ id }) => id === monitor.audit);
  const line = { title: "What was really shown", page: ["monitor"] };
  // A quiet period does not end an alarm.
  if (monitor.disparity) return [{ ...line, verdict: "disparity", about: "An alarm is open." }];
  if (monitor.verdict === "failed") return [{ ...line, verdict: "failed", about: "The monitor’s last audit did not finish." }];
  const text = ["In the monitor’s latest period.", ...(audit ? doubts(audit) : [])].join(" ");
  return [{ ...line, verdict: doubted(monitor.verdict, audit), about: text, isQuiet: monitor.verdict === OPEN }];
}

/** Audits of shown lists that were run by hand, since the monitor's last. */
function ofShown(graph, audits, monitor) {
  const later = audits.filter(({ subject, id }) => subject === "shown" && id > (monitor?.audit ?? ""));
  return latest(later).map((each) =>
    ({ ...each, title: "Lists that were shown", about: about(graph, each.audit), isQuiet: each.audit.verdict === OPEN }));
}

const ofSurfaces = (surfaces) => surfaces.flatMap(({ name, targets }) => {
  const missed = Object.entries(targets).flatMap(([attribute, outcomes]) => Object.keys(outcomes)
    .filter((measure) => outcomes[measure].met === false)
    .map((measure) => `${MEASURES[measure].words} by ${attribute}`));
  const text = `Its recent lists miss ${listed(missed)}.`;
  return missed.length ? [{ title: `The surface ${name}`, verdict: "missed", about: text, page: ["surfaces", name] }] : [];
});

/** Gives the `evidence`, and the `verdict` that speaks for all of it. `model` is the live one. */
export function standing({ graph, model, audits, monitor, policy, surfaces }) {
  const evidence = [
    ...(model ? ofModel(graph, audits, policy, model, surfaces) : []),
    ...ofMonitor(audits, monitor),
    ...ofShown(graph, audits, monitor),
    ...ofSurfaces(surfaces),
  ];
  // Too little traffic takes nothing from an audit's pass.
  const verdicts = evidence.filter(({ isQuiet }) => !isQuiet).map(({ verdict }) => verdict);
  return { evidence, verdict: worst(verdicts) ?? OPEN };
}
