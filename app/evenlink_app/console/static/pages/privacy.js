import { call, graphPath } from "../api.js";
import { agrees } from "../dialog.js";
import { fill, h, save } from "../dom.js";
import { field, fields, form, input, sideField, submit } from "../forms.js";
import { jobPanel } from "../jobs.js";
import { action, button, card, facts, given, heading, link, note, pageOf, row, table } from "../parts.js";
import { count, counted, noun, when } from "../words.js";

export async function privacyPage(view) {
  const { graph } = view;
  const erasures = await jobPanel(view, "erase", () => view.refresh("The erasure is done. Its receipt is below."));
  const [last, ...earlier] = (await call({ path: graphPath(graph, "erasures") })).items;
  // A receipt under someone else's data would seem to be theirs.
  const receipts = [last && receiptCard(graph, last), earlier.length > 0 && earlierCard(graph, earlier)];
  const found = h("div", receipts);

  async function lookUp(data) {
    const who = { node: data.get("node").trim(), side: data.get("side") };
    fill(found);
    const stored = await call({ path: graphPath(graph, "node"), query: who }).catch((problem) => {
      throw problem.status === 404 ? absent(view, who, problem, erasures) : problem;
    });
    fill(found, storedCard(view, who, stored, erasures));
  }

  const search = form(lookUp,
    fields(
      field("Id", input("node", { required: true })),
      graph.kind === "bipartite" && sideField("Among"),
      h("div", { class: "beside" }, submit("Look up"))));
  // What is shown, and so what would be erased, is always what the form names.
  search.addEventListener("input", () => fill(found, !search.elements.node.value && receipts));
  return [
    heading("Privacy",
      "See all that is stored about someone, give them a copy, or erase them. Each look-up is recorded."),
    erasures.element,
    card(null, search),
    found,
  ];
}

function absent(view, who, problem, erasures) {
  async function letBackIn() {
    await call({ method: "DELETE", path: graphPath(view.graph, "erasures"), query: who });
    view.refresh("Uploads and changes may name this id again. What was erased stays erased.");
  }
  return Object.assign(problem, problem.erased
    ? {
      message: "This id was erased, and its rows are dropped from every upload.",
      remedies: action("Let it back in", letBackIn),
    }
    : {
      message: `Nothing is stored about a ${noun(view.graph, who.side)} with this id.`,
      remedies: action("Keep it out of future uploads", () => erase(who, erasures)),
    });
}

function storedCard({ graph }, who, stored, erasures) {
  const copy = new Blob([JSON.stringify(stored, null, 2)], { type: "application/json" });
  const groups = Object.entries(stored.attributes).filter(([, label]) => label != null);
  const details = Object.entries(stored.properties).filter(([, value]) => value != null);
  // An experiment's arm is kept as "surface/arm".
  const surfaces = new Set(stored.surfaces.map(({ surface }) => surface.split("/")[0]));
  const logs = [...stored.impressions, ...stored.experiments];
  const total = (countOf) => logs.reduce((sum, log) => sum + countOf(log), 0);
  return card(["Stored about ", given(stored.node)],
    facts({
      Links: count(stored.neighbours.length),
      Followers: stored.followers && count(stored.followers.length),
      Groups: groups.length ? given(groups.map((entry) => entry.join(": ")).join(", ")) : "None",
      Details: details.length ? given(details.map((entry) => entry.join(": ")).join(", ")) : "None",
      "Seen, and not liked": stored.seen.length > 0 && count(stored.seen.length),
      "Entries shown to them": count(total((log) => log.was_shown.length)),
      "Times shown to others": count(total((log) => log.times_listed)),
      Hidden: stored.hidden ? "Yes" : "No",
      Blocked: count(stored.blocked.length),
      "On surfaces": stored.surfaces.length > 0 && given([...surfaces].join(", ")),
      "In experiments": stored.experiments.length > 0 &&
        count(new Set(stored.experiments.map(({ experiment }) => experiment)).size),
      "Held in": `${counted(stored.models.length, "model")}, ${counted(stored.exports.length, "export")}`,
    }),
    row(
      button("Save a full copy", () => save(copy, `${graph.name}-stored-data.json`)),
      action("Erase", () => erase(who, erasures))));
}

async function erase(who, erasures) {
  const reference = input("reference", { maxlength: 200 });
  const content = [
    h("p", "Their links, groups and details go from the graph and from every model, export and log, and later ",
      "uploads drop their rows. This cannot be undone."),
    field("Reference", reference, "Optional, such as a ticket’s number. The receipt keeps it, so name nobody."),
  ];
  const title = `Erase ${who.side ?? "person"} ${who.node}?`;
  const question = { title, content, yes: "Erase for good", danger: true };
  if (await agrees(question)) await erasures.start("erasures", { ...who, reference: reference.value.trim() || null });
}

function receiptCard(graph, receipt) {
  const { removed, models_still_influenced: influenced } = receipt;
  return card("Receipt of the last erasure",
    facts({
      Reference: given(receipt.reference),
      Done: when(receipt.finished_at),
      "Links removed": count(removed.edges),
      "Groups removed": count(removed.attributes),
      Rewritten: `${counted(removed.models.length, "model")}, ${counted(removed.exports.length, "export")}`,
    }),
    influenced.length > 0 &&
      h("p", `What ${counted(influenced.length, "model")} learned about others still reflects them. `,
        link(pageOf(graph, "models"), "Train a new model"), " and delete the old ones to end that."),
    note("Erasure cannot reach backups, files that were downloaded, or freed disk space. ",
      "Ask whoever runs the service about those."),
    row(saveButton(graph, receipt, "Save the receipt")));
}

function earlierCard(graph, receipts) {
  return card("Earlier receipts",
    table(["Reference", "Done", "Receipt"], receipts.map((receipt) =>
      [given(receipt.reference), when(receipt.finished_at), saveButton(graph, receipt, "Save")])));
}

const saveButton = (graph, receipt, text) =>
  button(text, () => save(new Blob([JSON.stringify(receipt, null, 2)]), `${graph.name}-erasure-receipt.json`));
