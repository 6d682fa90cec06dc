// Rows of a name and a value, for the options that the API takes as a JSON object.

import { h } from "./dom.js";
import { group, input } from "./forms.js";
import { button } from "./parts.js";

/**
 * `titles` name the two inputs, and `parse` turns a value's text into what is sent, or into
 * undefined if it is wrong. The element's `put` fills in a row, and gives its second input.
 */
export function pairsField({ title, name, titles, examples, hint, parse = (text) => text }) {
  const encoded = input(name, { type: "hidden" });
  const rows = h("div", { oninput: encode });

  function encode() {
    const entries = [];
    for (const { children: [key, value] } of rows.children) {
      const parsed = parse(value.value);
      const isUsed = key.value.trim() !== "";
      value.setCustomValidity(isUsed && parsed === undefined ? hint : "");
      if (isUsed) entries.push([key.value.trim(), parsed]);
    }
    encoded.value = entries.length ? JSON.stringify(Object.fromEntries(entries)) : "";
  }

  function addRow() {
    const inputs = titles.map((label, place) => input(null, { "aria-label": label, placeholder: examples[place] }));
    rows.append(h("div", { class: "pair" }, inputs));
    return rows.lastChild;
  }

  addRow();
  const element = group(title, name, rows, encoded,
    h("small", hint, " "), button("Add a row", () => addRow().firstChild.focus(), "small"));
  element.classList.add("wide");
  element.clear = () => {
    rows.replaceChildren();
    addRow();
    encode();
  };
  element.put = (key, text) => {
    const isFree = ({ firstChild }) => [key, ""].includes(firstChild.value);
    const { children: [first, second] } = [...rows.children].find(isFree) ?? addRow();
    first.value = key;
    second.value = text;
    encode();
    return second;
  };
  return element;
}
