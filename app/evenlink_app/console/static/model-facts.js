// What a model was asked for, what it reached, and what that cost.

import { h } from "./dom.js";
import { targetTerm, titleOf, withTerms } from "./measures.js";
import { given, note, table, warning } from "./parts.js";
import { MEASURES, byLabel, capitalised, count, listed, share } from "./words.js";

const OPTIONS = {
  attributes: "Fair about",
  groups_at_serving: "Looks up groups at a request",
  dimensions: "Dimensions",
  clusters: "Clusters",
  min_balance: "Least part of a group’s share in a cluster",
};
// The method and `fair` are in the model's name, and targets have a table.
const SHOWN_ELSEWHERE = ["method", "fair", "targets"];

function optionValue(value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return Array.isArray(value) ? given(value.join(", ") || "Nothing") : String(value);
}

/** For `facts`: all of the options that it was trained with, or only the main ones. */
export function optionsOf({ params, fair }, { all = false } = {}) {
  const isShown = ([name, value]) =>
    value != null && !SHOWN_ELSEWHERE.includes(name) && (all || (name in OPTIONS && value !== false));
  const title = (name) => (name === "attributes" && !fair ? "Knows of" : OPTIONS[name]) ??
    capitalised(name.replaceAll("_", " "));
  const shown = Object.entries(params).filter(isShown);
  return Object.fromEntries(shown.map(([name, value]) => [title(name), optionValue(value)]));
}

export const unmeasured = ({ as_trained }) => !as_trained &&
  warning("Its own figures were measured with standard scoring, which is not what is served. Run an audit.");

const targetsOf = ({ targets, as_trained }) => Object.entries(as_trained ? targets : {}).flatMap(([attribute, measures]) =>
  Object.entries(measures).map(([measure, target]) => ({ attribute, measure, ...target })));

/** A target that few labels can show to be neither met nor missed. */
export const byWithheld = ({ reached, low, high }) => [
  reached != null && `${reached.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)}) `,
  h("span", { class: "verdict insufficient_data" }, "? Too few labels to tell"),
];

export function targetsTable(model) {
  const cells = ({ attribute, measure, asked, reached, low, high, met, side }) => [
    [titleOf(measure), note("by ", given(attribute), side && `, in ${side}s’ lists`)],
    capitalised(MEASURES[measure].asks.replace("{}", asked)),
    met === null ? byWithheld({ reached, low, high }) : [reached?.toFixed(2) ?? "Groups too small", " ",
      h("span", { class: `verdict ${met ? "no_disparity_found" : "disparity"}` }, met ? "✓ Met" : "✕ Missed")],
  ];
  const targets = targetsOf(model);
  return targets.length > 0 && table([targetTerm("Target"), "Asked for", "Reached"], targets.map(cells));
}

export function missedTargets(model) {
  const name = ({ measure, attribute, side }) =>
    `${MEASURES[measure].words} by ${attribute}${side === "item" ? " in items’ lists" : ""}`;
  const namesWith = (outcome) => listed(targetsOf(model).filter(({ met }) => met === outcome).map(name));
  const [missed, open] = [false, null].map(namesWith);
  return (missed || open) && warning(missed && withTerms(`It missed its target for ${missed}. `),
    open && withTerms(`Too few labels are known to tell whether it meets its target for ${open}.`));
}

export const unevenLists = ({ list_check }) =>
  Object.values(list_check).some(({ verdict }) => verdict === "disparity") &&
  warning("A quick check of its lists found a disparity.");

export function costOf({ cost, fair }, { brief = false } = {}) {
  if (!fair || !cost?.plain_ndcg) return null;
  const lost = 1 - cost.ndcg / cost.plain_ndcg;
  const headline = `Fairness costs ${lost < 0.0005 ? "none" : `${(100 * lost).toFixed(1)}%`} of its accuracy`;
  if (brief) return note(headline);
  return h("p", h("b", headline),
    withTerms(`: list quality is ${cost.ndcg.toFixed(3)}, against ${cost.plain_ndcg.toFixed(3)} with no regard for fairness, `),
    "as its training measured.");
}

/** From the report of costs, which names groups. */
export function costTables({ group_costs, trade_offs }) {
  const quality = (ndcg) => ndcg.toFixed(3);
  const change = ({ ndcg, plain_ndcg }) =>
    plain_ndcg > 0 ? `${ndcg < plain_ndcg ? "−" : "+"}${share(Math.abs(ndcg / plain_ndcg - 1))}` : "–";
  const byGroup = ([attribute, groups]) => groups.length > 0 && [
    h("h3", "List quality by ", given(attribute)),
    table(["Group", "Lists", "With targets", "Without", "Change"],
      groups.toSorted((a, b) => byLabel(a.label ?? "", b.label ?? "")).map((group) => [
        group.label == null ? h("i", "no value") : given(group.label),
        count(group.lists), quality(group.ndcg), quality(group.plain_ndcg), change(group),
      ])),
  ];
  const easing = ([measure, points]) => points.length > 1 && [
    h("h3", `What a looser ${MEASURES[measure].words} would give back`),
    table([titleOf(measure), titleOf("ndcg")],
      points.map(({ reached, ndcg }) => [reached.toFixed(2), quality(ndcg)])),
  ];
  return [...Object.entries(group_costs).map(byGroup), ...Object.entries(trade_offs).map(easing)].filter(Boolean);
}

export const isStale = (graph, model) => model.graph_revision !== graph.revision;

export const staleness = (graph, model) => isStale(graph, model) &&
  warning("The data has changed since this model was trained.", model.edges !== graph.edges &&
    ` It learned from ${count(model.edges)} links, and the graph now has ${count(graph.edges)}.`);

function gateOutcome({ gate, live }) {
  if (gate.passed) return "It passed its check.";
  return live ? "It failed its check, and was promoted all the same." : "It failed its check, so it waits to be promoted.";
}

/** The findings of the check before going live, if there was one. */
export const gateFindings = (model) => model.gate && [
  h("p", h("b", gateOutcome(model))),
  Object.values(model.gate.bounds).map(({ finding }) => note(withTerms(finding))),
];
