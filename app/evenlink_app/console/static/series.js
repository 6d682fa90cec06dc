// The monitor's periods, as charts and as a table.

import { curl } from "./curl.js";
import { h } from "./dom.js";
import { evenness, verdict } from "./measures.js";
import { card, link, note, pageOf, table } from "./parts.js";
import { trends } from "./trends.js";
import { count, counted, day, when } from "./words.js";

export const WINDOWS_SHOWN = 30;
const UNNAMED = "(unnamed)";

export const named = (surfaces) => surfaces.filter((name) => name !== UNNAMED);

function bySurface(window) {
  if (Object.keys(window.surfaces).length > 0) return window.surfaces;
  return window.audit ? { [UNNAMED]: window } : {};
}

/** `windows` are newest first. */
export function seriesCard(graph, windows, request) {
  const oldestFirst = windows.toReversed();
  const isEnd = (place) => place === 0 || place === windows.length - 1;
  const labels = oldestFirst.map(({ until }, place) => isEnd(place) && day(until).replace(/ \d{4}$/, ""));
  const surfaces = [...new Set(windows.flatMap((window) => Object.keys(bySurface(window))))];
  const charts = (name) => [
    named(surfaces).length > 0 && h("h3", `On ${name}`),
    trends(oldestFirst.map((window) => bySurface(window)[name] ?? { attributes: {} }), labels),
  ];
  const cells = (window) => [
    [when(window.until), note(`Since ${when(window.since)}`)],
    verdict(window.verdict),
    count(window.lists),
    [
      window.audit && Object.entries(bySurface(window)).map(([name, surface]) => [
        name !== UNNAMED || surfaces.length > 1
          ? h("p", h("strong", name), " ", verdict(surface.verdict), ` in ${counted(surface.lists, "list")}`)
          : null,
        evenness(surface.attributes),
      ]),
      window.error && `Its audit did not finish: ${window.error}`,
      window.notes.map((text) => note(text)),
    ],
    window.audit && link(pageOf(graph, "audits", window.audit), "Report"),
  ];
  return card("Over time",
    surfaces.map(charts),
    note("Each dot is one period, with its interval. The dashed line is the latest limit."),
    table(["Period until", "Verdict", "Lists", "By attribute", ""], windows.map(cells)),
    curl(request));
}
