// An experiment's arms, status and results, in words.

import { h } from "./dom.js";
import { given, note, term } from "./parts.js";
import { count, listed, modelName } from "./words.js";

export const METRICS = { converted: "People with an event", events: "Events each", value: "Value each" };
const MEANINGS = {
  converted: "The share of people with a new link, such as a purchase, after their first list.",
  events: "How many new links, such as purchases, a person had after their first list.",
  value: "The sum of the weights of a person’s new links, such as what they spent.",
};
const STATUSES = { running: "Running", stopped: "Stopped", shipped: "Shipped", rolled_back: "Rolled back" };
// Each has the colour of an audit's verdict.
const VERDICTS = {
  better: ["no_disparity_found", "✓", "Better"],
  no_worse: ["no_disparity_found", "=", "No worse"],
  worse: ["disparity", "✕", "Worse"],
  undecided: ["insufficient_data", "?", "Undecided"],
};

export const percent = (part) => `${(100 * part).toFixed(1)}%`;
const change = (lift) => `${lift < 0 ? "−" : "+"}${percent(Math.abs(lift))}`;

export const metricTerm = (metric) =>
  term(METRICS[metric], `${MEANINGS[metric]} Below it is the change against the control, with its range.`);

export const statusOf = ({ status, shipped }) => [STATUSES[status], shipped && [": ", given(shipped)]];

export function armVerdict({ verdict, people_needed }) {
  if (!verdict) return h("small", "Control");
  const [colour, sign, title] = VERDICTS[verdict];
  return [
    h("span", { class: `verdict ${colour}` }, h("span", { "aria-hidden": "true" }, sign), title),
    people_needed && note(`About ${count(Number(people_needed.toPrecision(2)))} more people needed`),
  ];
}

/** One metric's mean, and below it the lift over the control. */
export function figure(result, metric) {
  const { value, lift } = result[metric];
  const reach = lift && (lift.high == null ? `at least ${change(lift.low)}` : `${change(lift.low)} to ${change(lift.high)}`);
  return h("div",
    h("b", metric === "converted" ? percent(value) : value.toFixed(3)),
    lift && note(lift.value != null && `${change(lift.value)} `, `(${reach})`));
}

export function servedBy({ outside, model, options }, models) {
  if (outside) return "Your own recommender";
  const known = models.find(({ id }) => id === model);
  const name = model ? modelName(known ?? { id: model }) : "The live model";
  const changed = Object.keys(options).map((option) => (option === "k" ? "length" : option.replaceAll("_", " ")));
  return changed.length ? `${name}, with its own ${listed(changed)}` : name;
}
