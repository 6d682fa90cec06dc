import { Problem, call, graphPath, optional } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { field, fields, form, input, select, submit } from "../forms.js";
import { action, button, card, given, heading, note, table } from "../parts.js";
import { titleMatches, titleOn } from "../titles.js";
import { capitalised, noun } from "../words.js";

const PAGE_SIZE = 20;

export async function hiddenPage(view) {
  return [
    heading("Hidden and blocked", "Keep something out of every list, or out of one person’s. It holds at once, but not for exports that are already made."),
    await Promise.all([hiddenCard(view), blocksCard(view)]),
  ];
}

async function hiddenCard({ graph, refresh }) {
  const path = graphPath(graph, "hidden");
  const isBipartite = graph.kind === "bipartite";
  const node = input("node", { required: true });

  async function hide(data) {
    const side = data.get("side");
    await requireKnown(graph, node, side);
    const { added, erased } = await call({ method: "POST", path, json: { add: [node.value], side } });
    refresh([given(node.value), added ? " is hidden." : erased ? " was erased, and is in no list." : " was hidden already."]);
  }

  const cells = async ({ node, side }) => [
    await titled(graph, node, side),
    ...(isBipartite ? [capitalised(side)] : []),
    action("Show it again", async () => {
      await call({ method: "POST", path, json: { remove: [node], side } });
      refresh([given(node), " can be listed again."]);
    }),
  ];
  return card("Hidden from everyone",
    note("What is hidden is in no list. It keeps its links, and still gets lists of its own."),
    form(hide, fields(
      field("Id", node, titleHint(graph, isBipartite ? "item" : null)),
      isBipartite && field("Among", select("side", [["item", "Items"], ["user", "Users"]])),
      h("div", { class: "beside" }, submit("Hide it")))),
    await pagedTable(path, ["Hidden", ...(isBipartite ? ["Kind"] : []), ""], cells, "Nothing is hidden."),
    curl({ path }));
}

async function blocksCard({ graph, refresh }) {
  const path = graphPath(graph, "blocks");
  const sides = graph.kind === "bipartite" ? ["user", "item"] : [null, null];
  const titles = graph.kind === "bipartite" ? ["User", "Item"] : ["One person", "The other"];
  const ends = ["source", "target"].map((name) => input(name, { required: true }));

  async function block() {
    for (const [place, end] of ends.entries()) await requireKnown(graph, end, sides[place]);
    const { added, erased } = await call({ method: "POST", path, json: { add: [ends.map(({ value }) => value)] } });
    const why = erased ? "one of the two was erased" : "the pair is blocked already, or is one id twice";
    refresh(added ? "The pair is blocked." : `Nothing changed: ${why}.`);
  }

  const cells = async ({ source, target }) => [
    await titled(graph, source, sides[0]),
    await titled(graph, target, sides[1]),
    action("Unblock", async () => {
      await call({ method: "POST", path, json: { remove: [[source, target]] } });
      refresh("The two can be listed to each other again.");
    }),
  ];
  return card("Blocked pairs",
    note("Neither of the two is listed to the other."),
    form(block, fields(
      ends.map((end, place) => field(titles[place], end, titleHint(graph, sides[place]))),
      h("div", { class: "beside" }, submit("Block the pair")))),
    await pagedTable(path, [...titles, ""], cells, "No pair is blocked."),
    curl({ path }));
}

const titleHint = (graph, side) => titleOn(graph, side) && "An id, or a part of a title.";
const lookUp = (graph, node, side) => optional(graphPath(graph, "neighbours"), { node, side, k: 0 });

async function titled(graph, node, side) {
  const property = titleOn(graph, side);
  const title = property && (await lookUp(graph, node, side))?.properties[property];
  return title ? [given(title), note("Id ", given(node))] : given(node);
}

/** The API takes an id that is yet to come, so a slip of the hand would pass unseen. */
async function requireKnown(graph, control, side) {
  if (control.value === control.dataset.chosen || (await lookUp(graph, control.value, side))) return;
  const choice = (title, id) => button(title, () => {
    control.value = control.dataset.chosen = id;
    control.form.requestSubmit();
  });
  const matches = await titleMatches(graph, side, control.value);
  throw new Problem({
    detail: `no ${noun(graph, side)} has this id. ${matches.length ? "Pick one whose title holds it." : "Check it."}`,
    field: control.name,
    remedies: [matches.map(({ node, value }) => choice(given(value), node)), choice("Use this id all the same", control.value)],
  });
}

async function pagedTable(path, titles, cellsOf, nothing) {
  const element = h("div", { class: "below" });
  const rows = [];

  async function showMore(cursor) {
    const { items, next } = await call({ path, query: { limit: PAGE_SIZE, cursor } });
    rows.push(...(await Promise.all(items.map(cellsOf))));
    fill(element,
      rows.length ? table(titles, rows) : h("p", nothing),
      next && h("div", { class: "below" }, action("Show more", () => showMore(next), "small")));
  }

  await showMore(null);
  return element;
}
