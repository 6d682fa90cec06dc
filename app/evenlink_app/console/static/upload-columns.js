// A file's first rows, over which people pick and name its columns. Their choices fill the form's fields.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { input, select } from "./forms.js";
import { action, button, given, note } from "./parts.js";

// The options that decide where a file's cells are.
const OPENING = ["file", "format", "member", "sheet", "encoding", "separator", "quotes", "header", "skip_lines"];
const ROLES = {
  edges: { source: "Who links", target: "What they link to", time: "Time", weight: "Weight", type: "Event type" },
  impressions: { request: "Request", node: "Who saw it", target: "What they saw", rank: "Rank", time: "Time" },
};
const OPTIONAL = ["time", "weight"];
// The file is sent once more for its first rows, so a large one waits to be asked.
const MOST_BYTES_UNASKED = 20e6;

const titleOf = (names, place) => names[place] || `column_${place + 1}`;

/** Whether a file that was refused for this option can still be opened. */
export const opens = (option) => Boolean(option) && (option === "header" || !OPENING.includes(option));

/** Gives the element, and `show`, which takes the form's data and, after a preview, how it was read. */
export function columnPicker(holding) {
  const element = h("div");
  const controlOf = (name) => [...element.closest("form").elements].findLast((each) => each.name === name);
  let opened = null;

  async function load(data, reading) {
    const form = new FormData();
    form.set("holding", holding);
    for (const name of OPENING) if (data.has(name)) form.set(name, data.get(name));
    const mine = opened;
    const { names, rows } = await call({ method: "POST", path: "v1/first-rows", form });
    if (mine !== opened) return;
    const heads = ROLES[holding] ? roleHeads(ROLES[holding], names, reading, controlOf) : nodeHeads(names, reading, controlOf);
    const hasUnnamed = !ROLES[holding] && !names.every(Boolean);
    fill(element,
      h("div", { class: "first-rows", role: "region", "aria-label": "The first rows", tabindex: 0 },
        h("table",
          h("thead", h("tr", heads.map((head) => h("th", { scope: "col" }, head)))),
          h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", given(cell)))))))),
      note("These are the file’s first rows. ",
        hasUnnamed ? "Type a name over each column that you want. " : "Correct whatever is misread. ",
        hasUnnamed && button("Leave out the unnamed columns", () => leaveOutUnnamed(heads), "small")));
  }

  async function show(data, reading) {
    if (opened) return;
    opened = Symbol();
    const retry = () => fill(element, h("div", { class: "field" }, action("Show the first rows", () => load(data, reading))));
    if (data.get("file").size > MOST_BYTES_UNASKED) retry();
    else await load(data, reading).catch(retry);
  }

  /** It goes once it no longer says how the form would read the file. */
  function forget({ target }) {
    if (element.contains(target)) return;
    opened = null;
    fill(element);
  }

  return { element, show, forget };
}

function roleHeads(roles, names, reading, controlOf) {
  const choices = [["", reading ? "Not read" : "Work it out"], ...Object.entries(roles)];
  const roleAt = (place) => Object.keys(roles).find((role) =>
    [reading?.columns[role], controlOf(role).value].some((each) => [titleOf(names, place), `${place + 1}`].includes(each)));
  const controls = names.map((_, place) => select(null, choices, roleAt(place) ?? ""));
  const before = controls.map(({ value }) => value);

  function choose(place) {
    const [former, role] = [before[place], controls[place].value];
    if (former) controlOf(former).value = OPTIONAL.includes(former) ? "none" : "";
    if (role) controlOf(role).value = names[place] || place + 1;
    // Event types give the weights, so no column may be named for those.
    if (role === "type") controlOf("weight").value = "";
    for (const [other, control] of controls.entries()) {
      if (other !== place && control.value === role) control.value = "";
      before[other] = control.value;
    }
  }

  return controls.map((control, place) => {
    control.ariaLabel = `What ${titleOf(names, place)} holds`;
    control.addEventListener("input", () => choose(place));
    return [h("div", given(titleOf(names, place))), control];
  });
}

const split = (text) => [...text.matchAll(/\s*(?:"((?:[^"]|"")*)"|([^,]*))(?:,|$)/g)]
  .map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare.trim());
const joined = (names) => names.map((name) => (/[,"]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(",");

function leaveOutUnnamed(heads) {
  for (const [name, use] of heads) {
    if (name.value.trim() || use.value !== "use") continue;
    use.value = "";
    use.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function nodeHeads(own, reading, controlOf) {
  const typed = split(controlOf("names").value);
  const names = own.map((name, place) => typed[place] || name);
  const isAmong = (place, wanted) => [titleOf(names, place), `${place + 1}`].some((each) => wanted.includes(each));
  const id = reading?.columns.id ?? (controlOf("id").value || "1");
  const picked = controlOf("columns").value;
  const isUsed = (place) => (reading ? !isAmong(place, reading.unused) : !picked || isAmong(place, split(picked)));
  const columns = names.map((name, place) => ({
    name: input(null, { value: name, placeholder: titleOf(own, place), "aria-label": `Name of column ${place + 1}` }),
    use: select(null, [["id", "The id"], ["use", "Use it"], ["", "Leave it out"]], isAmong(place, [id]) ? "id" : isUsed(place) ? "use" : ""),
  }));

  function write({ target }) {
    for (const { use } of columns) if (target.tagName === "SELECT" && target.value === "id" && use !== target && use.value === "id") use.value = "use";
    const numbers = (role) => columns.flatMap(({ use }, place) => (use.value === role ? [place + 1] : []));
    const chosen = columns.map(({ name }) => name.value.trim());
    const renamed = chosen.findLastIndex((name, place) => name !== own[place]) + 1;
    controlOf("id").value = numbers("id")[0] ?? "";
    controlOf("columns").value = numbers("use").join(",");
    controlOf("names").value = joined(chosen.slice(0, renamed));
  }

  return columns.map(({ name, use }, place) => {
    use.ariaLabel = `What column ${place + 1} holds`;
    for (const control of [name, use]) control.addEventListener("input", write);
    return [name, use];
  });
}
