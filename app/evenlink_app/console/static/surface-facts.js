// A surface's rules and what its targets have reached, in words.

import { h } from "./dom.js";
import { filterInWords } from "./filter-fields.js";
import { targetTerm, titleOf } from "./measures.js";
import { byWithheld } from "./model-facts.js";
import { given, link, note, pageOf } from "./parts.js";
import { BUILT_IN_SURFACES, counted, period } from "./words.js";

const LEAST_JUDGED = 500;
const FALLBACKS = { popularity: "the most popular", trending: "what is trending" };
const REPEATS = { include: "May list what someone has had before", only: "Lists only what someone has had before" };

export const isBuiltIn = ({ name }) => Object.hasOwn(BUILT_IN_SURFACES, name);

/** Similar entries and another system's lists are not the model's lists for someone. */
export const makesLists = (surface) => surface.name === "default" || !isBuiltIn(surface);

export const boostInWords = ({ filter, times }) => [`${times}× the odds where `, filterInWords(filter)];

/** `inBrief` counts the pins and the boosts, and leaves the filter unsaid. */
export function rules(graph, surface, { inBrief = false } = {}) {
  const { k, filter, pins, boosts, cap, fallback, repeats, live_prices, model, experiment } = surface;
  const each = (all, noun, inWords) => (inBrief ? all.length > 0 && counted(all.length, noun) : all.map(inWords));
  return [
    `Top\u00a0${k}`,
    filter && (inBrief ? "Filtered" : h("span", "Only where ", filterInWords(filter))),
    each(pins, "pin", ({ node, rank }) => h("span", "The id ", given(node), ` is pinned at place ${rank}`)),
    each(boosts, "boost", (boost) => h("span", boostInWords(boost))),
    cap && `Rests after ${counted(cap.times, "showing")} in the last ${period(cap.seconds)}`,
    REPEATS[repeats],
    !inBrief && fallback && `Someone unknown gets ${FALLBACKS[fallback]}`,
    !live_prices && "Does not adjust to traffic",
    model && link(pageOf(graph, "models", model), "Keeps to its own model"),
    experiment && link(pageOf(graph, "experiments", experiment), "In an experiment"),
  ].flat().filter(Boolean).map((rule) => h("div", rule));
}

export function reached(targets) {
  const lines = Object.entries(targets).flatMap(([attribute, outcomes]) =>
    Object.entries(outcomes).map(([measure, outcome]) =>
      h("div", h("small", given(attribute), ": ", titleOf(measure)), " ", standing(outcome))));
  return lines.length ? lines : note("None");
}

function standing({ asked, eased_to, reached, low, high, met, lists }) {
  const eased = eased_to == null ? "" : `, eased to ${eased_to} in training`;
  const target = (after) => h("small", " (", targetTerm(), ` ${asked}${eased})`, after);
  if (met == null && low != null) return [byWithheld({ reached, low, high }), target()];
  if (met == null && reached != null && lists >= LEAST_JUDGED) {
    return [h("b", reached.toFixed(2)), target(": may be chance")];
  }
  if (met == null) return target(": too few lists");
  return [
    h("b", reached?.toFixed(2)), target(" "),
    h("span", { class: `verdict ${met ? "no_disparity_found" : "disparity"}` }, met ? "✓ Met" : "✕ Not met"),
  ];
}
