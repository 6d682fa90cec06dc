// Merging groups in an upload's preview. The form's hidden field `merge` holds what was chosen.

import { agrees } from "./dialog.js";
import { h } from "./dom.js";
import { checkbox, field, group, input } from "./forms.js";
import { button, given, note, row } from "./parts.js";
import { previewAgain, retryButton } from "./upload-remedies.js";
import { areBands, byLabel, listed } from "./words.js";

export function mergeControls(form, { name, groups, chances }) {
  const labels = Object.keys(groups ?? {}).sort(byLabel);
  if (chances || areBands(labels)) return null;
  const all = new Map(Object.entries(JSON.parse(form.elements.merge.value || "{}")));
  const merged = new Map(Object.entries(all.get(name) ?? {}));

  function write() {
    all.set(name, Object.fromEntries(merged));
    if (!merged.size) all.delete(name);
    form.elements.merge.value = all.size ? JSON.stringify(Object.fromEntries(all)) : "";
  }

  async function merge() {
    const { title, ticked } = await ask(name, labels);
    if (!title) return;
    // A group that was merged before brings its labels along.
    const members = [...ticked, ...(merged.has(title) ? [title] : [])].flatMap((label) => merged.get(label) ?? [label]);
    for (const label of ticked) merged.delete(label);
    merged.set(title, [...new Set(members)]);
    write();
    previewAgain(form);
  }

  const undo = retryButton(form, "Undo", () => {
    merged.clear();
    write();
  });
  return [
    [...merged].map(([title, members]) => note(h("b", given(title)), " holds ", given(listed(members)), ".")),
    h("div", { class: "merges" }, row(button(["Merge groups of ", given(name)], merge), merged.size > 0 && undo)),
  ];
}

async function ask(name, labels) {
  const ticks = group("Groups to merge", "labels", labels.map((label) => checkbox("labels", given(label), { value: label })));
  const title = input("title", { required: true, pattern: ".*\\S.*", maxlength: 200 });
  const ticked = () => [...ticks.elements].filter(({ checked }) => checked).map(({ value }) => value);
  const requireOne = () => ticks.elements[0].setCustomValidity(ticked().length ? "" : "Tick the groups to merge.");
  ticks.addEventListener("input", requireOne);
  requireOne();
  const content = [
    ticks,
    field("Name of the merged group", title, "Lists are then kept even for it as a whole, and nothing is known of its parts."),
  ];
  const isAgreed = await agrees({ title: `Merge groups of ${name}`, content, yes: "Merge them" });
  // The service compares labels in lower case.
  return isAgreed ? { title: title.value.trim().toLowerCase(), ticked: ticked() } : {};
}
