import { call, graphPath, optional } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { keptFresh } from "../fresh.js";
import { action, card, columns, empty, given, heading, link, note, pageOf } from "../parts.js";
import { auditButton } from "../remedies.js";
import { WINDOWS_SHOWN, seriesCard } from "../series.js";
import { isBuiltIn, makesLists, reached, rules } from "../surface-facts.js";
import { surfaceForm } from "../surface-form.js";
import { BUILT_IN_SURFACES, counted } from "../words.js";

export async function surfacePage(view, name) {
  const { graph, can } = view;
  const request = { path: graphPath(graph, "surfaces", name) };
  const surface = await call(request);
  const mayChange = can("write") && !surface.experiment;
  const mayAudit = can("sensitive") && makesLists(surface) && graph.attributes.length > 0 && (surface.model || graph.live_model);
  return [
    heading(given(name), isBuiltIn(surface) ? `${BUILT_IN_SURFACES[name]}.` : "Your site gets these lists by giving this name in its requests.",
      link(pageOf(graph, "surfaces"), "All surfaces", "button"),
      mayChange && action(isBuiltIn(surface) ? "Reset" : "Delete", () => remove(view, surface)),
      mayAudit && auditButton(view, "Audit it", { surface: name })),
    await keptFresh(view, () => stateOf(view, request)),
    // Saving replaces every option, and only this permission sees the targets.
    mayChange && can("sensitive") && card("Change it", await surfaceForm(view, surface)),
    can("write") && surface.experiment && note("It cannot be changed until its experiment stops."),
  ];
}

async function stateOf({ graph, can }, request) {
  const surface = await call(request);
  return [
    columns(
      card("Its rules", rules(graph, surface), note(`It has served ${counted(surface.lists, "list")}.`), curl(request)),
      can("sensitive") && card("Targets, on recent lists", reached(surface.targets), surface.notes.map((text) => note(text)))),
    can("sensitive") && (await overTime(graph, surface.name)),
  ];
}

async function overTime(graph, name) {
  const request = { path: graphPath(graph, "monitor", "windows"), query: { limit: WINDOWS_SHOWN } };
  const { items } = await call(request);
  const here = (window) => window.surfaces[name] ?? { attributes: {}, lists: 0 };
  const windows = items
    .filter((window) => window.error || Object.hasOwn(window.surfaces, name))
    .map((window) => ({ ...window, ...here(window), ...(window.error && { verdict: "failed" }), surfaces: {}, notes: [] }));
  if (windows.length) return seriesCard(graph, windows, request);
  const monitor = await optional(graphPath(graph, "monitor"));
  const why = monitor?.record > 0 && [null, name].includes(monitor.surface)
    ? "The monitor has audited none of its lists yet."
    : "To chart its evenness here, give the monitor a percentage of lists to record.";
  return card("Over time", empty(why, link(pageOf(graph, "monitor"), "Go to the monitor", "button")));
}

async function remove(view, surface) {
  const [verb, outcome, done] = isBuiltIn(surface)
    ? ["Reset", " returns to its default options.", "reset"]
    : ["Delete", " goes, with its counts. Requests that name it will be refused.", "deleted"];
  const content = h("p", h("b", given(surface.name)), outcome);
  if (!(await agrees({ title: `${verb} this surface?`, content, yes: `${verb} it`, danger: true }))) return;
  await call({ method: "DELETE", path: graphPath(view.graph, "surfaces", surface.name) });
  view.go(pageOf(view.graph, "surfaces"), `The surface is ${done}.`, { replace: true });
}
