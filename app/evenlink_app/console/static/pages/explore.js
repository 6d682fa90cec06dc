import { call, firstRow, graphPath, listAll } from "../api.js";
import { fill, h } from "../dom.js";
import { filterFields, titleProperty } from "../filter-fields.js";
import { field, fields, form, input, modelField, select, sideField, submit } from "../forms.js";
import { cataloguedSides, listedAttributes } from "../graph-facts.js";
import { listRequest, listView, nameOf } from "../list-view.js";
import { action, button, card, columns, empty, given, heading, link, loaderFor, note, pageOf } from "../parts.js";
import { balanceChoices } from "../scoring-form.js";
import { titleMatches } from "../titles.js";
import { BUILT_IN_SURFACES, counted, day, modelName, noun, otherSide, scoringName } from "../words.js";

const HISTORY_SHOWN = 12;
const LONGEST_HISTORY = 1000;

const intro = (...content) => h("div", { class: "intro" }, note(content));

export async function explorePage(view) {
  const { graph, can } = view;
  const compares = can("sensitive");
  const models = compares ? await listAll(graphPath(graph, "models")) : [];
  const title = heading("Explore", compares
    ? "The list that someone is served, beside what other settings would give. Open an entry to see why it is there."
    : "The list that someone is served.");
  if (!graph.live_model && !models.length) {
    const onward = link(pageOf(graph, "models"), "Go to models", "button primary");
    return [title, empty("There are no lists until a model is trained and live.", onward)];
  }

  // Only a hint, so the page does without it if it fails.
  const edge = can("write") && (await firstRow(graphPath(graph, "edges")).catch(() => null));
  const catalogs = await Promise.all(cataloguedSides(graph).map((side) =>
    call({ path: graphPath(graph, "catalog"), query: { side } })));
  const searchable = can("write") ? catalogs.filter(titleProperty) : [];
  const { items: surfaces } = await call({ path: graphPath(graph, "surfaces") });
  const named = surfaces.filter(({ name }) => !Object.hasOwn(BUILT_IN_SURFACES, name));
  const surfaceChoices = [["", "default"], ...named.map(({ name }) => [name, name])];
  const plain = models.find(({ fair, method }) => !fair && method !== "fair_sc");
  const node = input("node", { required: true, value: edge?.source });
  const results = h("div", empty("Give an id, as it is in the links, to see its list."));
  const filters = h("div");
  let filter;
  let edits = 0;

  const side = () => search.elements.side?.value;
  const listedCatalog = () => catalogs.find((each) => !each.side || each.side === otherSide(side()));

  async function lookUp(data) {
    const editsAtStart = edits;
    const asker = { node: data.get("node"), side: side(), model: data.get("model") };
    const options = { title: titleProperty(listedCatalog()), filter: filter.read(), surface: data.get("surface") || null, plain };
    fill(results);
    const shown = await lists(view, asker, options).catch(async (problem) => {
      throw problem.field === "node" && problem.status === 404 ? await unknown(problem, asker.node) : problem;
    });
    if (edits === editsAtStart) fill(results, shown);
    else setTimeout(() => node.value && search.requestSubmit());
  }

  const lookUpButton = (title, id, among) => button(title, () => {
    node.value = id;
    if (among) search.elements.side.value = among;
    offerFilters();
    search.requestSubmit();
  });

  async function unknown(problem, text) {
    const other = otherSide(side());
    const titled = await Promise.all(searchable.map(async (catalog) => {
      const matches = await titleMatches(graph, catalog.side, text);
      return matches.map((match) => lookUpButton(given(match.value), match.node, catalog.side));
    }));
    const advice = titled.flat().length ? "Pick one whose title holds it." : "Check it against the uploaded file.";
    const remedies = [titled, side() && lookUpButton(`Look among ${other}s`, text, other)];
    return Object.assign(problem, { message: `No ${noun(graph, side())} with a link has this id. ${advice}`, remedies });
  }

  function offerFilters() {
    filter = filterFields(listedCatalog());
    fill(filters, filter.element);
  }

  const search = form(lookUp,
    fields(
      field("Id", node, searchable.length > 0 && "Or a part of a title."),
      graph.kind === "bipartite" && sideField("Among"),
      named.length > 0 && field("Surface", select("surface", surfaceChoices)),
      compares && modelField(models)),
    filters,
    submit("Look up"));

  // The lists never outlast the question that they answer.
  search.addEventListener("input", ({ target }) => {
    edits += 1;
    fill(results, empty("Choose “Look up” to see the list."));
    if (target.name === "side") {
      const isSuggested = edge && [edge.source, edge.target].includes(node.value);
      if (isSuggested) node.value = side() === "item" ? edge.target : edge.source;
      offerFilters();
    }
    if (target.tagName === "SELECT" && node.value) search.requestSubmit();
  });
  offerFilters();
  // A form submits only once it is in the document.
  if (edge) view.onShown = () => search.requestSubmit();
  return [title, card(null, search), results];
}

async function lists({ graph, can }, asker, { title, filter, surface, plain }) {
  const isLive = !asker.model || asker.model === graph.live_model;
  const query = { ...asker, model: isLive ? undefined : asker.model, because: true, fields: title, filter, surface };
  const served = await call(listRequest(graph, query));
  const options = { explains: can("sensitive"), title, against: served };
  const servedCard = card(isLive ? "Served now" : "If this model were live",
    intro(`Scoring: ${scoringName(served)}.`, served.arm && [" They are in the arm ", given(served.arm), " of an experiment."]),
    listView(graph, query, served, options));
  const history = can("write") && (await historyCard(graph, asker, title));
  if (!can("sensitive")) return [history, servedCard];

  return [
    history,
    h("div", { class: "lists" }, columns(
      servedCard,
      await plainCard({ graph, can }, plain, query, options),
      mixCard(graph, query, options))),
    note("A percentage is the model’s chance that the two are linked. “Differs” marks an entry that the ",
      "first list lacks. Nothing on this page changes what is served."),
  ];
}

/** The biased prior is no stand-in: it can be several times as segregated as a plain model. */
async function plainCard({ graph, can }, plain, asked, options) {
  const title = "An ordinary recommender";
  if (!plain) {
    return card(title, intro("None has been trained."), h("div",
      empty("Train a “Plain hybrid” to see its list here. It need not go live.",
        can("write") && link(pageOf(graph, "models"), "Go to models", "button"))));
  }
  // An empty `balance` switches a live one off.
  const query = { ...asked, model: plain.id, prior: "oblivious", balance: "" };
  return card(title,
    intro(`${modelName(plain)}, trained with no regard for fairness.`),
    listView(graph, query, await call(listRequest(graph, query)), options));
}

async function historyCard(graph, { node, side }, title) {
  const content = h("div");

  async function show(k) {
    const query = { node, side, k, fields: title };
    const { count, followers, items } = await call({ path: graphPath(graph, "neighbours"), query });
    const isTimed = items.some(({ time }) => time != null);
    fill(content,
      note(counted(count, "link"),
        count > items.length && `, of which these are ${isTimed ? "the latest " : ""}${items.length}`, ".",
        followers != null && ` They have ${counted(followers, "follower")}.`),
      h("ul", { class: "chips" }, items.map((item) =>
        h("li", nameOf(item, title), item.time != null && h("small", ` ${day(1000 * item.time)}`)))),
      count > k && k < LONGEST_HISTORY &&
        h("div", { class: "below" }, action("Show more", () => show(Math.min(10 * k, LONGEST_HISTORY)), "small")));
  }

  await show(HISTORY_SHOWN);
  return card(["History of ", given(node)], content);
}

function mixCard(graph, asked, options) {
  const names = listedAttributes(graph, asked.side);
  const blend = input("blend", { type: "range", min: 0, max: 1, step: 0.05, value: 0.5 });
  const balance = select("balance", balanceChoices(names));
  const amount = h("span");
  const list = h("div");
  const load = loaderFor(list, "Loading the list.");

  function update() {
    const query = { ...asked, blend: Number(blend.value), balance: balance.value };
    fill(amount, `${Math.round(100 * blend.value)}%`);
    load(async () => {
      const answer = await call(listRequest(graph, query));
      const shown = listView(graph, query, answer, options);
      // Someone who watches the curl line change should not have to open it again.
      shown.lastChild.open = Boolean(list.querySelector(":scope > div > .curl[open]"));
      return shown;
    });
  }

  update();
  return card("Your mix",
    h("div", { class: "intro mix", oninput: update },
      field(["Group patterns ", amount], blend),
      names.length > 0 && field("Balance", balance)),
    list);
}
