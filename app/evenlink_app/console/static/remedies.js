// What to do after an audit, as buttons: its remedies, and the audits that would say more.

import { call, graphPath } from "./api.js";
import { agrees } from "./dialog.js";
import { h } from "./dom.js";
import { goLive } from "./going-live.js";
import { attributeNames } from "./graph-facts.js";
import { action, given, note, pageOf, row, warning } from "./parts.js";
import { MEASURES, listed, scoringName, whoseLists } from "./words.js";

const MOST_SPLITS = 5;
const CHANGES = {
  groups: "the groups have changed",
  live: "the live model or its settings have changed",
  policy: "the policy has changed",
};

/** Whether it is of what is served now. */
export const speaksForLive = ({ subject, stale }) => ["live", "shown"].includes(subject) && !stale.includes("live");

export const outOfDate = ({ stale }) => stale.length > 0 && `Out of date: ${listed(stale.map((each) => CHANGES[each]))}.`;

/** `sidesAudited` need no audit suggested. */
export function nextSteps(view, audit, sidesAudited = []) {
  const { subject, options, stale } = audit;
  if (subject === "given") return null;
  const { side, surface } = options;
  const again = audit.model && view.graph.live_model && auditButton(view, "Audit what is served", { side, surface });
  // Its remedies were measured on its own model and settings, and say nothing of others.
  if (!speaksForLive(audit)) return row(again);
  return [
    stale.length > 0 && audit.remedies.length > 0 && warning("It is out of date, so a remedy may reach another figure."),
    row(remedyButtons(view, audit), stale.length > 0 ? again : furtherAudits(view, audit, sidesAudited)),
  ];
}

function remedyButtons(view, audit) {
  const known = attributeNames(view.graph);
  const remedies = audit.remedies.filter(({ attribute }) => attribute.split("+").every((name) => known.includes(name.trim())));
  if (!view.can("write")) return remedies.length > 0 && note("To apply a remedy, ask someone with a write key.");
  const byChange = Map.groupBy(remedies, ({ setting, train, surface_change }) => JSON.stringify([setting, train, surface_change]));
  return [...byChange.values()].map((same, place) => action(...offer(view, audit, same), place ? "wraps" : "wraps primary"));
}

/** The title and the act of a button, for remedies that make the same change. */
function offer(view, audit, remedies) {
  const [{ setting, train, surface_change }] = remedies;
  if (train) return [trainingTitle(audit, train), () => startTraining(view, train, remedies)];
  if (surface_change) {
    const { name, options } = surface_change;
    const title = options.model ? `Let ${name} follow the live model` : `Hold ${name} to its targets`;
    return [title, () => changeSurface(view, surface_change, remedies)];
  }
  const title = `Serve: ${scoringName(setting)}${setting.live_prices ? ", adjusting to traffic" : ""}`;
  return [title, () => goLive(view, { prior: null, blend: null, balance: null, ...setting })];
}

function trainingTitle({ scope }, { targets = {}, groups_at_serving }) {
  const held = Object.keys(targets).filter((name) => name in MEASURES && targets[name] != null);
  return [
    scope.fair && scope.method === "hybrid" ? "Train again" : "Train a fair model",
    held.length > 0 && `with a target for ${listed(held.map((name) => MEASURES[name].words))}`,
    groups_at_serving && "looking up groups",
  ].filter(Boolean).join(", ");
}

const promises = (remedies) => remedies.map(({ attribute, text }) => h("p", h("b", given(attribute), ": "), text));

async function startTraining({ graph, go }, train, remedies) {
  const content = [promises(remedies), note("The present model serves until then, and you can roll back to it.")];
  if (!(await agrees({ title: "Train this model, and put it live?", content, yes: "Train it" }))) return;
  await call({ method: "POST", path: graphPath(graph, "models"), json: { ...train, promote: true } });
  go(pageOf(graph, "models"));
}

async function changeSurface({ graph, go }, { name, options }, remedies) {
  if (!(await agrees({ title: `Change the surface ${name}?`, content: promises(remedies), yes: "Change it" }))) return;
  await call({ method: "PATCH", path: graphPath(graph, "surfaces", name), json: options });
  go(pageOf(graph, "surfaces", name), "The surface is changed.");
}

export const auditButton = ({ graph, go }, title, json) => action(title, async () => {
  await call({ method: "POST", path: graphPath(graph, "audits"), json });
  go(pageOf(graph, "audits"));
}, "wraps");

function furtherAudits(view, { model, options, scope, systems }, sidesAudited) {
  if (!model) return null;
  const { mode, splits, side, surface, attributes, k } = options;
  const rounds = Math.max(splits, ...Object.values(scope.history_splits));
  const awaitsLinks = ({ verdicts, rests_on }) =>
    verdicts.quality_ratio === "insufficient_data" && rests_on.includes("quality_ratio");
  const other = side === "item" ? "user" : "item";
  return [
    mode === "splits" && rounds < MOST_SPLITS && Object.values(systems.model.attributes).some(awaitsLinks) &&
      auditButton(view, `Audit again with ${MOST_SPLITS} rounds of testing`, { splits: MOST_SPLITS, side, surface, attributes, k }),
    scope.unaudited_direction && !sidesAudited.includes(other) &&
      auditButton(view, `Audit ${whoseLists(view.graph, other).toLowerCase()}`, { side: other }),
  ];
}
