// The choices of a training, for one run or for a schedule.

import { Problem, without } from "./api.js";
import { fill, h } from "./dom.js";
import { checkbox, field, fields, group, numberInput, numbersIn, offer, select } from "./forms.js";
import { goingLiveFields } from "./gate-fields.js";
import { attributeNames } from "./graph-facts.js";
import { given, link, note, pageOf } from "./parts.js";
import { MEASURES } from "./words.js";

const METHODS = {
  hybrid: {
    title: "Hybrid (fair, recommended)",
    about: "The most accurate, and fitted to give even lists.",
    options: { method: "hybrid", fair: true },
    fair: true,
  },
  debayes: {
    title: "DeBayes (fair)",
    about: "Learns who fits whom, apart from what their groups explain. It has no targets for its lists.",
    options: { method: "debayes" },
    fair: true,
  },
  fair_sc: {
    title: "Fair clustering (fair)",
    about: "Splits the graph into communities, with every group’s share in each.",
    options: { method: "fair_sc", fair: true },
    fair: true,
  },
  plain: {
    title: "Plain hybrid (baseline)",
    about: "Ignores fairness. Train it to see what a fair model changes.",
    options: { method: "hybrid", fair: false },
  },
  cne: {
    title: "CNE (baseline)",
    about: "DeBayes with no regard for fairness.",
    options: { method: "cne" },
  },
};
export const TARGETS = Object.keys(MEASURES).filter((name) => MEASURES[name].defaultTarget != null);

const choiceOf = ({ method, fair }) => (method === "hybrid" && fair === false ? "plain" : method);

/**
 * `stored` are options to start from. Those that have no field here are kept while the method is.
 * Gives the element, and `read`, which turns the form's data into the API's options.
 */
export function trainFields({ graph, can }, stored) {
  const names = attributeNames(graph);
  const onOffer = Object.entries(METHODS).filter(([, { fair }]) => names.length || !fair);
  const method = select("method", onOffer.map(([name, { title }]) => [name, title]), choiceOf(stored));
  const about = h("span");
  const whole = (name, title, attributes, hint) =>
    field(title, numberInput(name, { step: 1, value: stored[name], ...attributes }), hint);
  const dimensions = whole("dimensions", "Dimensions", { min: 1, max: 256, placeholder: 32 },
    "How much detail it keeps.");
  const clusters = whole("clusters", "Clusters", { min: 2, max: 128, placeholder: 8 },
    "How many communities to look for.");
  const seed = whole("seed", "Seed", { min: 0, max: 2 ** 32 - 1, placeholder: 0 },
    "The same data and seed give the same model.");
  const attributes = group("Be fair about", "attributes", names.map((name) =>
    checkbox("attributes", given(name), { value: name, checked: stored.attributes?.includes(name) ?? true })));
  const targets = targetFields(stored, can("sensitive"));
  const goingLive = goingLiveFields(graph, stored);

  function showMethod() {
    fill(about, METHODS[method.value].about);
    offer(clusters, method.value === "fair_sc");
    offer(dimensions, method.value !== "fair_sc");
    offer(attributes, Boolean(METHODS[method.value].fair));
    offer(targets.element, method.value === "hybrid");
  }

  function read(data) {
    const { options, fair } = METHODS[method.value];
    const kept = choiceOf(stored) === method.value ? without(stored, "dimensions", "clusters", "seed") : {};
    const ticked = data.getAll("attributes");
    if (fair && !ticked.length) throw new Problem({ detail: "tick at least one", field: "attributes" });
    return {
      ...options,
      ...kept,
      ...numbersIn(data, ["dimensions", "clusters", "seed"]),
      // With all ticked, a schedule also covers attributes that are added later.
      ...(fair && { attributes: ticked.length < names.length ? ticked : null }),
      ...(method.value === "hybrid" && targets.read(data)),
      ...goingLive.read(data),
    };
  }

  const suggest = () => goingLive.suggest(METHODS[method.value].fair);
  method.addEventListener("change", showMethod);
  method.addEventListener("change", suggest);
  showMethod();
  // A stored schedule of a baseline is shown as it is.
  if (!stored.method) suggest();
  const element = h("div",
    fields(field("Method", method, about), clusters),
    !names.length && note("A fair model needs groups: ", link(pageOf(graph, "data"), "add them"), " first."),
    attributes,
    h("details", h("summary", "Targets and other options"),
      targets.element,
      fields(dimensions, seed)),
    goingLive.element);
  return { element, read };
}

function targetFields(stored, seesGroups) {
  const element = group("Targets", "targets",
    note("Leave them empty for the policy’s, or the defaults."),
    fields(TARGETS.map((name) => targetField(name, stored.targets, MEASURES[name].defaultTarget))),
    seesGroups && checkbox("groups_at_serving",
      "Look up groups at every request. It meets hard targets at less cost, but some laws forbid it.",
      { checked: stored.groups_at_serving }));

  const read = (data) => ({
    targets: targetsIn(data, stored.targets),
    ...(seesGroups && { groups_at_serving: data.has("groups_at_serving") }),
  });

  return { element, read };
}

export function targetField(name, stored, placeholder) {
  const { boundTitle, meaning } = MEASURES[name];
  return field(boundTitle, numberInput(`target_${name}`, { min: 0, max: 1, placeholder, value: stored?.[name] }), meaning);
}

/** The `stored` targets with those that were typed. One that was dropped stays so until then. */
export function targetsIn(data, stored) {
  const targets = { ...stored };
  for (const name of TARGETS) {
    if (data.get(`target_${name}`)) targets[name] = Number(data.get(`target_${name}`));
    else if (targets[name] !== null) delete targets[name];
  }
  // No targets at all are `{}`, and the defaults are no `targets`.
  const wasEmpty = stored && !Object.keys(stored).length;
  return Object.keys(targets).length || wasEmpty ? targets : undefined;
}
