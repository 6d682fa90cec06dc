// When a new model goes live, and the check (the API's gate) that it must pass first.

import { Problem } from "./api.js";
import DEFINITIONS from "./definitions.js";
import { h } from "./dom.js";
import { checkbox, field, fields, group, numberInput, numbersIn, offer, select } from "./forms.js";
import { listedAttributes } from "./graph-facts.js";
import { note } from "./parts.js";

const BOUNDS = Object.fromEntries(Object.values(DEFINITIONS).map((measure) => [measure.bound, measure]));

/** Whether the graph has the groups that a measure's `needs` names. */
export function meets(graph, needs) {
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

const MODES = {
  checked: "If it passes a check",
  always: "At once, unchecked",
  never: "When I promote it",
  tested: "When I promote it, after a check",
};

/** The choice nearest to stored options. Where `promote` is null, a gate puts a fair model live. */
function modeOf({ promote, gate }) {
  if (gate) return promote === false ? "tested" : "checked";
  return promote ? "always" : "never";
}

/** Gives the element, a reader of its options, and `suggest`, which yields to a person's choice. */
export function goingLiveFields(graph, stored) {
  const { gate } = stored;
  const bounds = Object.entries(BOUNDS).filter(([name, { needs }]) => meets(graph, needs) || gate?.[name] != null);
  const chosen = modeOf(stored);
  // The last is only kept for a schedule that has it.
  const mode = select("promote", Object.entries(MODES).filter(([name]) => name !== "tested" || name === chosen), chosen);
  const check = group("The check", "gate",
    graph.attributes.length > 0 &&
      checkbox("verdict", "An audit must find no disparity", { checked: gate ? gate.verdict : true }),
    note("It is measured on links that are held back, under the live settings. Add bounds if you like."),
    fields(bounds.map(([name, { boundTitle, usualLimit, meaning }]) =>
      field(boundTitle, numberInput(name, { min: 0, placeholder: usualLimit && `Such as ${usualLimit}`, value: gate?.[name] }), meaning))));
  const isChecked = () => ["checked", "tested"].includes(mode.value);
  let isChosen = false;
  mode.addEventListener("change", () => {
    isChosen = true;
    offer(check, isChecked());
  });
  offer(check, isChecked());

  function suggest(isFair) {
    if (isChosen) return;
    mode.value = isFair ? chosen : "never";
    offer(check, isChecked());
  }

  function read(data) {
    const options = { promote: ["checked", "always"].includes(mode.value), gate: null };
    if (!isChecked()) return options;
    const asked = { ...numbersIn(data, Object.keys(BOUNDS)), ...(data.has("verdict") && { verdict: true }) };
    if (!Object.keys(asked).length) throw new Problem({ detail: "give the check something to test", field: "gate" });
    const withoutField = Object.entries(gate ?? {}).filter(([name]) => name !== "verdict" && !(name in BOUNDS));
    options.gate = { ...Object.fromEntries(withoutField), ...asked };
    return options;
  }

  const hint = "A model that misses a target which you or the policy set always waits for you.";
  return { element: h("div", fields(field("Put it live", mode, hint)), check), read, suggest };
}
