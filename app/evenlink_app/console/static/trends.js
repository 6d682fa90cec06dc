// A small chart for each main measure, across audits or the monitor's windows.

import DEFINITIONS from "./definitions.js";
import { h, svg } from "./dom.js";
import { given } from "./parts.js";
import { MEASURES } from "./words.js";

const PLOT = { left: 36, right: 296, top: 10, bottom: 124 };
const STEPS = [0.02, 0.1, 0.2, 0.5, 1];

/** `records` are oldest first, and `labels` has the text under each, or nothing. */
export function trends(records, labels) {
  const attributes = new Set(records.flatMap((record) => Object.keys(record.attributes)));
  const series = [...attributes].flatMap((attribute) =>
    Object.keys(MEASURES).map((key) =>
      ({ key, attribute, points: records.map((record) => record.attributes[attribute]?.[key]) })));
  series.push({ key: "ndcg", points: records.map((record) => record.ndcg) });
  const limitOf = (key, attribute) =>
    records.map((record) => record.attributes[attribute]?.limits?.[key]).findLast((limit) => limit != null);
  const figure = ({ key, attribute, points }) =>
    h("figure", { class: "tile" },
      h("h3", DEFINITIONS[key].title, attribute && h("small", " by ", given(attribute))),
      chart({ ...DEFINITIONS[key], limit: limitOf(key, attribute) }, points, labels),
      h("figcaption", DEFINITIONS[key].meaning));
  return h("div", { class: "tiles" }, series.filter(({ points }) => points.some(Boolean)).map(figure));
}

function chart({ title, limit }, points, labels) {
  const { left, right, top, bottom } = PLOT;
  const roundUp = (value) => STEPS.find((each) => each > value) ?? 1;
  const ceiling = roundUp(Math.max(limit ?? 0, ...points.map((point) => point?.high ?? 0)));
  // Segregation can be below 0.
  const lowest = Math.min(...points.map((point) => point?.low ?? 0));
  const floor = lowest < 0 ? -Math.max(roundUp(-lowest), ceiling / 5) : 0;
  const x = (place) => left + ((place + 0.5) * (right - left)) / points.length;
  const y = (value) => bottom - ((Math.max(value, floor) - floor) / (ceiling - floor)) * (bottom - top);
  const level = (value, kind) => [
    svg("path", { class: kind, d: `M${left} ${y(value)}H${right}` }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, Number(value.toFixed(2))),
  ];
  const dot = (point, place) => point && [
    svg("path", { class: "span", d: `M${x(place)} ${y(point.low)}V${y(point.high)}` }),
    svg("circle", { cx: x(place), cy: y(point.value), r: points.length > 15 ? 2.5 : 4 }),
  ];
  const label = `${title} over time. The table below has the values.`;
  return svg("svg", { class: "chart", viewBox: "0 0 300 146", role: "img", "aria-label": label },
    [...new Set([floor, 0, ceiling])].map((value) => level(value, "rule")),
    limit ? level(limit, "limit") : level(ceiling / 2, "rule"),
    points.map(dot),
    labels.map((text, place) => text && svg("text", { x: x(place), y: bottom + 17, "text-anchor": "middle" }, text)));
}
