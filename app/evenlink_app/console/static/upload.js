// An upload in two steps: a dry run that shows how the file is read, then the real one.

import { call } from "./api.js";
import { fill, focusOn, h } from "./dom.js";
import { field, fields, form, input, submit } from "./forms.js";
import { loading, note, row } from "./parts.js";
import { columnPicker, opens } from "./upload-columns.js";
import { keptOptions, optionFields } from "./upload-options.js";
import { readingOf, uploadPreview } from "./upload-preview.js";
import { advise } from "./upload-remedies.js";

const FILES = {
  edges: ["File of links", "One link a row, such as user, item and time. CSV, Excel, Parquet, JSON or a graph file."],
  attributes: ["File of groups", "One id a row, then its groups, such as gender or age."],
  catalog: ["File of details", "One id a row, then its title and whatever lists may be filtered by."],
  impressions: ["File of shown lists",
    "One place a row: the request, who saw it, what they saw, its rank and the time."],
};

/**
 * `holding` is a key of `FILES`, and `leading` are fields that come before the file. `check` may
 * throw a problem with the form's data before anything is sent. `kept` are options to start from.
 */
export function uploadForm({ holding, request, leading, confirmation, check, onDone, kept = {} }) {
  const preview = h("div");
  const firstButton = submit("Preview");
  const picker = columnPicker(holding);
  let previewed = null;
  let edits = 0;

  async function showPreview(data) {
    const editsAtStart = edits;
    data.set("dry_run", "true");
    fill(preview, loading("Reading the file. Nothing is stored yet."));
    const found = await call({ ...request, form: data }).catch(async (problem) => {
      if (problem.status === 422 && opens(problem.field) && edits === editsAtStart) await picker.show(data);
      fill(preview);
      throw problem;
    });
    if (edits === editsAtStart) await picker.show(data, readingOf(found, holding));
    if (edits !== editsAtStart) return forgetPreview();
    previewed = found;
    const shown = h("div", { class: "preview" },
      uploadPreview(previewed, holding, element), submit(confirmation));
    fill(preview, shown);
    firstButton.hidden = true;
    focusOn(shown);
  }

  async function store(data) {
    // The preview holds only for the revision that it was made on.
    const headers = request.method === "PUT" ? { "If-Match": `"${previewed.revision}"` } : {};
    fill(preview, loading("Storing the file. Keep this page open."));
    onDone(await call({ ...request, form: data, headers }).finally(forgetPreview));
  }

  function forgetPreview() {
    previewed = null;
    firstButton.hidden = false;
    fill(preview);
  }

  async function send(data) {
    check?.(data);
    for (const [name, value] of [...data]) if (value === "") data.delete(name);
    await (previewed ? store : showPreview)(data).catch((problem) => {
      throw advise(problem, element);
    });
  }

  const [title, hint] = FILES[holding];
  const keptPlace = h("div");
  const element = form(send,
    leading && fields(leading),
    field(title, input("file", { type: "file", required: true }), hint),
    holding === "attributes" && input("merge", { type: "hidden" }),
    keptPlace,
    picker.element,
    h("details", h("summary", "How to read the file"),
      note("Leave these empty unless the file is misread, or you are asked for one."),
      fields(optionFields(holding))),
    row(firstButton),
    preview);
  fill(keptPlace, keptOptions(element, kept));
  element.addEventListener("input", (event) => {
    picker.forget(event);
    edits += 1;
    forgetPreview();
  });
  return element;
}
