// When a new model goes live, and the check (the API's gate) that it must pass first.

import { Problem } from "./api.js";
import DEFINITIONS from "./definitions.js";
import { h } from "./dom.js";
import { checkbox, field, fields, group, numberInput, numbersIn, offer, select } from "./forms.js";
import { listedAttributes } from "./graph-facts.js";
import { note } from "./parts.js";

const BOUNDS = Object.fromEntries(Object.values(DEFINITIONS).map((measure) => [measure.bound, measure]));

/** Whether the graph has the groups that a measure's `needs` names. */
function meets(graph, needs) {
  const [listed, listing] = ["user", "item"].map((side) => listedAttributes(graph, side));
  return {
    NOTHING: true,
    ANY_GROUPS: graph.attributes.length > 0,
    LISTED_GROUPS: listed.length > 0,
    OWNER_GROUPS: listing.length > 0,
    SHARED_GROUPS: listing.some((name) => listed.includes(name)),
    ONLY_OWNER_GROUPS: listing.some((name) => !listed.includes(name)),
  }[needs];
}

export const gateSummary = (gate) => [
  gate.verdict && "no disparity",
  ...Object.entries(BOUNDS).map(([name, { boundTitle }]) =>
    gate[name] != null && `${boundTitle.toLowerCase()} ${gate[name]}`),
].filter(Boolean).join(", ");

/** `unasked` describes what happens without `promote`. Gives the element, and a reader of its options. */
export function goingLiveFields(graph, { promote, gate }, unasked) {
  const bounds = Object.entries(BOUNDS).filter(([name, { needs }]) => meets(graph, needs) || gate?.[name] != null);
  const choices = [
    ["", unasked],
    ["checked", "If it passes a check"],
    ["always", "At once, unchecked"],
    ["never", "Never by itself"],
    ["tested", "Never by itself, but check it"],
  ];
  const chosen = gate ? (promote === false ? "tested" : "checked") : { true: "always", false: "never" }[promote];
  const mode = select("promote", choices, chosen ?? "");
  const check = group("The check", "gate",
    graph.attributes.length > 0 &&
      checkbox("verdict", "An audit must find no disparity", { checked: gate ? gate.verdict : true }),
    note("It is measured on links that are held back, under the live settings. Add bounds if you like."),
    fields(bounds.map(([name, { boundTitle, usualLimit }]) =>
      field(boundTitle, numberInput(name, { min: 0, placeholder: usualLimit && `Such as ${usualLimit}`, value: gate?.[name] })))));
  const isChecked = () => ["checked", "tested"].includes(mode.value);
  mode.addEventListener("change", () => offer(check, isChecked()));
  offer(check, isChecked());

  function read(data) {
    const options = { promote: mode.value ? ["checked", "always"].includes(mode.value) : null, gate: null };
    if (!isChecked()) return options;
    const asked = { ...numbersIn(data, Object.keys(BOUNDS)), ...(data.has("verdict") && { verdict: true }) };
    if (!Object.keys(asked).length) throw new Problem({ detail: "give the check something to test", field: "gate" });
    const withoutField = Object.entries(gate ?? {}).filter(([name]) => name !== "verdict" && !(name in BOUNDS));
    options.gate = { ...Object.fromEntries(withoutField), ...asked };
    return options;
  }

  return { element: h("div", fields(field("Put it live", mode)), check), read };
}
