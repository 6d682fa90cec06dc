import { call, graphPath, liveSettings } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { fill, focusOn, h } from "../dom.js";
import { cataloguedSides } from "../graph-facts.js";
import { titleOf } from "../measures.js";
import { byWithheld } from "../model-facts.js";
import { action, button, card, given, heading, link, note, pageOf, row, table } from "../parts.js";
import { surfaceForm } from "../surface-form.js";
import { BUILT_IN_SURFACES, count, counted, period } from "../words.js";

export async function surfacesPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "surfaces");
  const side = graph.kind === "bipartite" ? "item" : null;
  const [{ items: surfaces }, live, catalog] = await Promise.all([
    call({ path }),
    liveSettings(graph),
    cataloguedSides(graph).includes(side) ? call({ path: graphPath(graph, "catalog"), query: { side } }) : null,
  ]);
  const editor = h("div");

  function edit(surface) {
    const title = surface ? ["Change ", given(surface.name)] : "Make a surface";
    fill(editor, card(title, surfaceForm(view, surface, { surfaces, live, catalog })));
    if (surface) focusOn(editor.querySelector("h2"));
  }

  const cells = (surface) => [
    [given(surface.name), isBuiltIn(surface) && note(BUILT_IN_SURFACES[surface.name])],
    count(surface.lists),
    [
      rules(surface).map((rule) => h("div", rule)),
      surface.model && h("div", link(pageOf(graph, "models", surface.model), "Keeps to its own model")),
      surface.experiment && h("div", link(pageOf(graph, "experiments", surface.experiment), "In an experiment")),
    ],
    ...(can("sensitive") ? [[reached(surface.targets), surface.notes.map((text) => note(text))]] : []),
    can("write") && !surface.experiment && row(
      // Saving replaces every option, and only this permission sees the targets.
      can("sensitive") && button("Change", () => edit(surface)),
      action(isBuiltIn(surface) ? "Reset" : "Delete", () => remove(view, surface))),
  ];
  const titles = ["Surface", "Lists served", "Rules", ...(can("sensitive") ? ["Targets, on recent lists"] : []), ""];
  if (can("write")) edit(null);
  return [
    heading("Surfaces", "The places where lists are shown. Each keeps its own lists even, on the requests that it gets."),
    card(null, table(titles, surfaces.map(cells)), curl({ path })),
    editor,
  ];
}

const isBuiltIn = ({ name }) => Object.hasOwn(BUILT_IN_SURFACES, name);

const rules = ({ k, filter, pins, boosts, cap, live_prices }) => [
  `Top\u00a0${k}`,
  filter && "Filtered",
  pins.length > 0 && counted(pins.length, "pin"),
  boosts.length > 0 && counted(boosts.length, "boost"),
  cap && `Rests after ${counted(cap.times, "showing")} in the last ${period(cap.seconds)}`,
  !live_prices && "Does not adjust to traffic",
].filter(Boolean);

function reached(targets) {
  const lines = Object.entries(targets).flatMap(([attribute, outcomes]) =>
    Object.entries(outcomes).map(([measure, outcome]) =>
      h("div", h("small", given(attribute), ": ", titleOf(measure)), " ", standing(outcome))));
  return lines.length ? lines : note("None");
}

const LEAST_JUDGED = 500;

function standing({ asked, eased_to, reached, low, high, met, lists }) {
  const eased = eased_to == null ? "" : `, eased to ${eased_to} in training`;
  if (met == null && low != null) return [byWithheld({ reached, low, high }), h("small", ` (target ${asked})`)];
  if (met == null && reached != null && lists >= LEAST_JUDGED) {
    return [h("b", reached.toFixed(2)), h("small", ` (target ${asked}): may be chance`)];
  }
  if (met == null) return h("small", `(target ${asked}): too few lists`);
  return [
    h("b", reached?.toFixed(2)), h("small", ` (target ${asked}${eased}) `),
    h("span", { class: `verdict ${met ? "no_disparity_found" : "disparity"}` }, met ? "✓ Met" : "✕ Not met"),
  ];
}

async function remove(view, surface) {
  const [verb, outcome, done] = isBuiltIn(surface)
    ? ["Reset", " returns to its default options.", "reset"]
    : ["Delete", " goes, with its counts. Requests that name it will be refused.", "deleted"];
  const content = h("p", h("b", given(surface.name)), outcome);
  if (!(await agrees({ title: `${verb} this surface?`, content, yes: `${verb} it`, danger: true }))) return;
  await call({ method: "DELETE", path: graphPath(view.graph, "surfaces", surface.name) });
  view.refresh(`The surface is ${done}.`);
}
