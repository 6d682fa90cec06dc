// A filter on the catalogue's properties, and the property that serves as a title.

import { h } from "./dom.js";
import { field, fields, input, numberInput, select } from "./forms.js";
import { given } from "./parts.js";

const TITLE = /title|name|label/i;
const OPERATORS = {
  eq: "is", any: "is", all: "has", ne: "is not", none: "is not", gt: "is over", gte: "is at least", lt: "is under", lte: "is at most",
};
let listCount = 0;

/** The name of the text property that looks most like a title, if any does. */
export function titleProperty(catalog) {
  const texts = catalog?.properties.filter(({ type }) => type === "text").map(({ name }) => name) ?? [];
  return texts.find((name) => /^(title|name)$/i.test(name)) ?? texts.find((name) => TITLE.test(name));
}

export function filterInWords(filter) {
  const test = (property) => ([operator, value]) => (operator === "exists"
    ? `${property} is ${value ? "known" : "not known"}`
    : `${property} ${OPERATORS[operator]} ${[value].flat().join(operator === "all" ? " and " : " or ")}`);
  return given(Object.entries(filter).flatMap(([property, tests]) => Object.entries(tests).map(test(property))).join(", and "));
}

/**
 * Gives the element, and `read`, which gives the filter as the API's text, or null if it is empty.
 * `leading` comes before the conditions.
 */
export function filterFields(catalog, summary = "Filter the lists", leading = null) {
  const title = titleProperty(catalog);
  const properties = catalog?.properties.filter(({ name }) => name !== title) ?? [];
  const conditions = properties.flatMap(conditionsOn);

  function read() {
    const filter = new Map();
    for (const { property, operator, control, parse } of conditions) {
      if (control.value !== "") filter.set(property, { ...filter.get(property), [operator]: parse(control.value) });
    }
    return filter.size ? JSON.stringify(Object.fromEntries(filter)) : null;
  }

  const element = conditions.length > 0 &&
    h("details", h("summary", summary), leading, fields(conditions.map(({ element }) => element)));
  return { element, read };
}

function conditionsOn({ name, type, values }) {
  const condition = (operator, words, control, parse, ...more) =>
    ({ property: name, operator, control, parse, element: h("div", field([given(name), ` ${words}`], control), more) });
  if (type === "number") {
    return [condition("gte", "at least", numberInput(), Number), condition("lte", "at most", numberInput(), Number)];
  }
  if (type === "date") {
    const date = () => input(null, { type: "date" });
    return [condition("gte", "from", date(), String), condition("lt", "before", date(), String)];
  }
  if (type === "boolean") {
    const control = select(null, [["", "Either"], ["yes", "Yes"], ["no", "No"]]);
    return [condition("any", "is", control, (value) => [value === "yes"])];
  }
  const list = `values-${++listCount}`;
  const suggestions = h("datalist", { id: list }, values?.map((value) => h("option", { value })));
  const one = (value) => [value];
  return [
    condition("any", type === "list" ? "include" : "is", input(null, { list }), one, suggestions),
    condition("none", type === "list" ? "leave out" : "is not", input(null, { list }), one),
  ];
}
