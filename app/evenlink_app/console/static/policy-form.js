// A policy's fields. What has no field here, such as one attribute's own targets, stays as it is.

import { Problem, without } from "./api.js";
import { h } from "./dom.js";
import { checkbox, field, fields, form, group, numberInput, numbersIn, offer, select, submit } from "./forms.js";
import { attributeNames } from "./graph-facts.js";
import { given, note } from "./parts.js";
import { TARGETS, targetField, targetsIn } from "./train-fields.js";
import { MEASURES, byLabel, share, whoseLists } from "./words.js";

const BLANK = { targets: null, attributes: {}, sides: null, limits: {}, public: [], estimate_groups: true };
const LIMITS = {
  threshold: ["A ratio under", MEASURES.exposure_ratio.usualLimit, "The worst-off group’s exposure, list length or list quality, over the best-off’s."],
  max_segregation: ["Segregation beyond", null,
    `${MEASURES.segregation.meaning} By default ${MEASURES.segregation.usualLimit}, or half the graph’s own if that is more.`],
  max_list_gap: ["A list gap over", MEASURES.list_gap.usualLimit, MEASURES.list_gap.meaning],
  min_impact_ratio: ["An impact ratio under", null, `${MEASURES.impact_ratio.meaning} By default it decides nothing.`],
};
const SHARES = [
  ["", "As the live model has it"],
  ["members", "Its share of the members"],
  ["edges", "Its share of the links"],
  ["stated", "A share that I state"],
];
const MOST_PAIRS = 10;

/** Without `save` it is only shown. */
export function policyForm(graph, policy, save) {
  const stored = without(policy ?? BLANK, "live_model_fitted", "notes");
  const names = attributeNames(graph);
  const pairs = intersections(graph, stored);
  // `{}` drops every target, which it would no longer say with `shares` in it.
  const dropsAll = stored.targets && !Object.keys(stored.targets).length;
  const targets = dropsAll ? Object.fromEntries(TARGETS.map((name) => [name, null])) : stored.targets;
  const shares = sharesFields(graph, targets?.shares);

  function read(data) {
    const ticked = data.getAll("attributes");
    if (!ticked.length) throw new Problem({ detail: "tick at least one", field: "attributes" });
    const sides = data.getAll("sides");
    if (graph.kind === "bipartite" && !sides.length) throw new Problem({ detail: "tick at least one", field: "sides" });
    const stated = (name) => {
      if (ticked.includes(name)) return stored.attributes[name] ?? (pairs.includes(name) ? {} : undefined);
      return pairs.includes(name) ? undefined : null;
    };
    const typed = { ...without(targetsIn(data, targets) ?? {}, "shares"), ...shares.read() };
    return {
      ...stored,
      targets: Object.keys(typed).length ? typed : null,
      attributes: Object.fromEntries([...names, ...pairs].map((name) => [name, stated(name)])),
      sides: stored.sides || sides.includes("item") ? sides : null,
      limits: numbersIn(data, Object.keys(LIMITS)),
      public: data.getAll("public"),
      estimate_groups: data.has("estimate_groups"),
    };
  }

  const tick = (name, value, checked, title = given(value)) => checkbox(name, title, { value, checked });
  const hasOwn = (name) => Object.keys(stored.attributes[name] ?? {}).length > 0;
  const attribute = (name, checked) =>
    tick("attributes", name, checked, [given(name), hasOwn(name) && h("small", " (it has targets of its own)")]);
  const limit = ([name, [title, placeholder, hint]]) =>
    field(title, numberInput(name, { min: 0, max: 1, placeholder, value: stored.limits[name] }), hint);
  const element = form(async (data) => save(read(data)),
    group("Keep lists even by", "attributes",
      names.map((name) => attribute(name, stored.attributes[name] !== null)),
      pairs.map((name) => attribute(name, Boolean(stored.attributes[name]))),
      pairs.length > 0 && note("A pair stands for every combination of the two’s groups.")),
    graph.kind === "bipartite" && group("Whose lists are shown", "sides", ["user", "item"].map((side) =>
      tick("sides", side, (stored.sides ?? ["user"]).includes(side), whoseLists(graph, side)))),
    group("Targets", "targets",
      note("Models and surfaces aim at these. A model that misses one which you type does not go live by itself."),
      fields(TARGETS.map((name) => targetField(name, targets, targets?.[name] === null ? "None" : MEASURES[name].defaultTarget)))),
    shares.element,
    group("What audits call a disparity", "limits", fields(Object.entries(LIMITS).map(limit))),
    group("May also be a detail, which any key can read", "public",
      names.map((name) => tick("public", name, stored.public.includes(name)))),
    group("Where groups are missing", "estimate_groups",
      tick("estimate_groups", "true", stored.estimate_groups, "A training may estimate them from the links")),
    save && submit("Save the policy"));
  if (!save) for (const control of element.elements) control.disabled = true;
  return element;
}

/** The policy's own, and then pairs of one side's attributes. */
function intersections({ attributes }, stored) {
  const named = Object.keys(stored.attributes).filter((name) => !attributes.some((each) => each.name === name));
  const pairs = attributes.flatMap((first, place) => attributes.slice(place + 1)
    .filter(({ name, side }) => side === first.side && !named.includes(`${name}+${first.name}`))
    .map(({ name }) => `${first.name}+${name}`));
  return [...new Set([...named, ...pairs.slice(0, MOST_PAIRS)])];
}

function sharesFields(graph, stored) {
  const stated = typeof stored === "object" ? stored : null;
  const choice = select("shares", SHARES, stated ? "stated" : stored ?? "");
  // Where both sides have the attribute, the items come last and are the ones that are listed.
  const attributes = [...new Map(graph.attributes.map((each) => [each.name, each])).values()];
  const entries = attributes.map(({ name, groups }) => {
    const total = Object.values(groups).reduce((sum, size) => sum + size, 0);
    const labels = [...new Set([...Object.keys(groups), ...Object.keys(stated?.[name] ?? {})])].sort(byLabel);
    const controls = labels.map((label) => {
      const due = stated?.[name]?.[label];
      const value = due != null ? Number((100 * due).toPrecision(12)) : null;
      return [label, numberInput(null, { min: 0, max: 100, value }), `It has ${share((groups[label] ?? 0) / total)} of the members.`];
    });
    return { name, controls };
  });
  const table = h("div",
    note("In percent of the places. Groups that you leave empty divide the rest by their members."),
    entries.map(({ name, controls }) => h("details", { open: Boolean(stated?.[name]) || entries.length === 1 },
      h("summary", "By ", given(name)),
      fields(controls.map(([label, control, hint]) => field(given(label), control, hint))))));
  const offerTable = () => offer(table, choice.value === "stated");
  choice.addEventListener("change", offerTable);
  offerTable();

  function read() {
    if (choice.value !== "stated") return choice.value ? { shares: choice.value } : {};
    const typed = entries.map(({ name, controls }) => [name, Object.fromEntries(controls
      .filter(([, control]) => control.value !== "")
      .map(([label, control]) => [label, control.value / 100]))]);
    const shares = Object.entries({ ...stated, ...Object.fromEntries(typed) }).filter(([, due]) => Object.keys(due).length);
    if (!shares.length) throw new Problem({ detail: "state at least one group’s share", field: "shares" });
    return { shares: Object.fromEntries(shares) };
  }

  return { element: h("div", fields(field("Each listed group is due", choice)), table), read };
}
