// Buttons that settle a refused upload, and preview it again.

import { unfold } from "./forms.js";
import { button, link, pageOf } from "./parts.js";
import { causeOf } from "./problems.js";

export function previewAgain(form) {
  form.dispatchEvent(new Event("input"));
  form.requestSubmit();
}

export const retryButton = (form, title, change) => button(title, () => {
  change();
  previewAgain(form);
});

/** Only a new graph's form has a kind to change. */
export const keepDirection = (form) => form.elements.kind &&
  retryButton(form, "Keep the direction", () => (form.elements.kind.value = "directed"));

/** Rewords the problem and gives it remedies, where the choices that settle it are known. */
export function advise(problem, form) {
  const controlOf = (name) => [...form.elements].findLast((each) => each.name === name);
  const retry = (title, change) => retryButton(form, title, change);
  const set = (name, value, title) => retry(title, () => (controlOf(name).value = value));
  const tick = (name, title) => retry(title, () => (controlOf(name).checked = true));
  const choices = (name, ...values) => [...controlOf(name).options]
    .filter(({ value }) => value && (!values.length || values.includes(value)))
    .map(({ value, text }) => set(name, value, text));
  const [first] = problem.choices ?? [];

  const advice = {
    name: () => problem.status === 409 && {
      message: "Another graph has this name. Choose a new one, or replace that graph’s links",
      remedies: link(pageOf({ name: controlOf("name").value }, "data"), "Open that graph", "button"),
    },
    header: () => ({ remedies: choices("header") }),
    matrix: () => problem.choices && { remedies: choices("matrix") },
    decimal: () => ({ remedies: choices("decimal") }),
    time_format: () => problem.choices && { remedies: choices("time_format", ...problem.choices) },
    side: () => controlOf("side") && { remedies: choices("side") },
    confirm: () => ({
      message: `${causeOf(problem)}. Check that this is the right file, and that its ids are written as in the links`,
      remedies: controlOf("confirm") && tick("confirm", "It is right: go on"),
    }),
    encoding: () => first && {
      remedies: set("encoding", first, "It was saved by Excel on Western Windows"),
      message: problem.message,
    },
    skip_incomplete: () => ({ remedies: tick("skip_incomplete", "Skip such rows") }),
    kind: () => ({
      remedies: [
        controlOf("kind") && set("kind", "bipartite", "They are users and items"),
        tick("same_nodes", "Both columns hold people"),
      ],
    }),
    missing: () => first && {
      remedies: [set("missing", first, "It means no value"), set("missing", "?", "It is a group")],
    },
    merge: () => ({ remedies: set("merge", "", "Undo the merges") }),
    bins() {
      const [column] = Object.keys(first ?? {});
      const bands = form.querySelector("fieldset[name=bins]");
      return column && {
        message: `${causeOf(problem)}. Divide it into bands, or leave it out`,
        remedies: [
          retry("Make four bands of equal size", () => bands.put(column, "4 equal")),
          button("Choose the bands", () => {
            unfold(bands);
            bands.put(column, "").focus();
          }),
        ],
      };
    },
  };
  const found = advice[problem.field]?.();
  return found ? Object.assign(problem, { message: causeOf(problem) }, found) : problem;
}
