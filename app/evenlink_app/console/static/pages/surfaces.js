import { call, graphPath } from "../api.js";
import { curl } from "../curl.js";
import { card, given, heading, link, note, pageOf, table } from "../parts.js";
import { isBuiltIn, reached, rules } from "../surface-facts.js";
import { surfaceForm } from "../surface-form.js";
import { BUILT_IN_SURFACES, count } from "../words.js";

export async function surfacesPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "surfaces");
  const { items: surfaces } = await call({ path });
  const cells = (surface) => [
    [link(pageOf(graph, "surfaces", surface.name), given(surface.name)), isBuiltIn(surface) && note(BUILT_IN_SURFACES[surface.name])],
    count(surface.lists),
    rules(graph, surface, { inBrief: true }),
    ...(can("sensitive") ? [reached(surface.targets)] : []),
  ];
  const titles = ["Surface", "Lists served", "Rules", ...(can("sensitive") ? ["Targets, on recent lists"] : [])];
  const ownFirst = surfaces.toSorted((a, b) => isBuiltIn(a) - isBuiltIn(b));
  return [
    heading("Surfaces", "The places where lists are shown. Each keeps its own lists even, on the requests that it gets."),
    card(null, table(titles, ownFirst.map(cells)), curl({ path })),
    can("write") && card("Make a surface", await surfaceForm(view, null, surfaces)),
  ];
}
