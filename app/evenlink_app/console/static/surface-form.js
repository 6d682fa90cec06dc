// A surface's options. Those that the form has no field for stay as they are.

import { Problem, call, graphPath, liveSettings, without } from "./api.js";
import { h } from "./dom.js";
import { filterFields, filterInWords } from "./filter-fields.js";
import { checkbox, field, fields, form, group, input, numberInput, periodField, select, submit } from "./forms.js";
import { cataloguedSides } from "./graph-facts.js";
import { pairsField } from "./pairs-field.js";
import { note, pageOf } from "./parts.js";
import { boostInWords, isBuiltIn } from "./surface-facts.js";
import { targetField, targetsIn } from "./train-fields.js";

const BLANK = { k: 10, pins: [], boosts: [], live_prices: true };
const TARGETS = ["exposure_ratio", "segregation", "list_gap"];
const FALLBACKS = [["", "No list"], ["popularity", "The most popular"], ["trending", "What is trending"]];
const REPEATS = [["exclude", "Is left out"], ["include", "May come again"], ["only", "Is all that is listed"]];
const WHOLE = { min: 1, step: 1 };

/** `surface` is null for a new one, whose name must differ from those of the `others`. */
export async function surfaceForm(view, surface, others = []) {
  const { graph } = view;
  const side = graph.kind === "bipartite" ? "item" : null;
  const [live, catalog] = await Promise.all([
    liveSettings(graph),
    cataloguedSides(graph).includes(side) ? call({ path: graphPath(graph, "catalog"), query: { side } }) : null,
  ]);
  const stored = surface ?? BLANK;
  const pins = pinsField(stored.pins);
  // The catalogue on offer is of items, which items' own lists do not hold.
  const listedCatalog = stored.side === "item" ? null : catalog;
  const filter = filterFields(listedCatalog);
  const boosts = boostFields(stored.boosts, listedCatalog);
  // The live settings can switch off a built-in surface's prices, which is no option of its own.
  const isOverruled = live?.live_prices === false && isBuiltIn(stored);
  const offersPrices = view.can("sensitive") && !isOverruled;

  async function save(data) {
    const name = surface?.name ?? data.get("surface");
    if (others.some((each) => each.name === name)) {
      throw new Problem({ detail: "a surface has this name already: choose another", field: "surface" });
    }
    const conditions = { ...(data.has("keeps_filter") && stored.filter), ...JSON.parse(filter.read()) };
    const json = {
      ...without(stored, "name", "lists", "named_targets", "overrides", "notes", "experiment"),
      model: data.has("keeps_model") ? stored.model : null,
      k: Number(data.get("k")),
      fallback: data.get("fallback") || null,
      repeats: data.get("repeats"),
      cap: data.get("times") ? { times: Number(data.get("times")), seconds: Number(data.get("seconds")) } : null,
      pins: pins.read(data),
      boosts: boosts.read(data),
      filter: Object.keys(conditions).length ? conditions : null,
      targets: targetsIn(data, stored.named_targets),
      live_prices: !offersPrices || data.has("live_prices"),
    };
    await call({ method: "PUT", path: graphPath(graph, "surfaces", name), json });
    view.go(pageOf(graph, "surfaces", name), "The surface is saved.", { replace: Boolean(surface) });
  }

  const target = (name) => targetField(name, stored.named_targets);
  return form(save,
    fields(
      !surface && field("Name", input("surface", { required: true, pattern: "\\w[\\w.\\-]*", maxlength: 64 }),
        "Requests name it. Use letters, digits and dashes."),
      field("Entries in a list", numberInput("k", { ...WHOLE, max: 1000, required: true, value: stored.k })),
      field("Someone unknown gets", select("fallback", FALLBACKS, stored.fallback ?? "")),
      field("What they had before", select("repeats", REPEATS, stored.repeats ?? "exclude"))),
    group("Rest what is ignored", "cap", fields(
      field("After this many showings", numberInput("times", { ...WHOLE, max: 100, value: stored.cap?.times }),
        "To one person. Leave it empty for no limit."),
      periodField("In the last", "seconds", stored.cap?.seconds ?? 86_400))),
    pins.element,
    boosts.element,
    group("Targets", "targets", note("Leave them empty for those of the policy and the live model."), fields(TARGETS.map(target)),
      offersPrices && checkbox("live_prices", "Adjust to traffic, to meet the targets", { checked: stored.live_prices })),
    stored.model && group("Model", "model", checkbox("keeps_model", "Keep to its own model, whichever is live", { checked: true })),
    (stored.filter || filter.element) && group("Filter", "filter",
      stored.filter && checkbox("keeps_filter", ["Keep: ", filterInWords(stored.filter)], { checked: true }),
      filter.element),
    submit(surface ? "Save the surface" : "Make the surface"));
}

function boostFields(stored, catalog) {
  const factor = fields(field("Multiply the odds by", numberInput("factor", { min: 0.001, max: 1000 }),
    "Of whatever fits below. 2 lifts it, and 0.5 lowers it."));
  const filter = filterFields(catalog, "Add a boost", factor);
  const element = group("Boosts", "boosts",
    stored.map((boost, place) => h("div", checkbox("keeps_boost", ["Keep: ", boostInWords(boost)], { value: place, checked: true }))),
    filter.element || note("A boost lifts entries by their details, and none are known. Add them under Data."));

  function read(data) {
    const kept = data.getAll("keeps_boost").map((place) => stored[place]);
    const added = { filter: JSON.parse(filter.read()), times: Number(data.get("factor")) };
    if (!added.filter && !added.times) return kept;
    if (added.filter && added.times) return [...kept, added];
    throw new Problem({ detail: "say both what to boost and by how much", field: "factor" });
  }

  return { element, read };
}

function pinsField(stored) {
  const ofUsers = stored.filter(({ side }) => side === "user");
  const element = pairsField({
    title: "Pins",
    name: "pins",
    titles: ["Pinned id", "Its place"],
    examples: ["Id", "1"],
    hint: "Each has its place, counted from 1, unless it is hidden, filtered out or already the person’s.",
    parse: (text) => (/^[1-9]\d*$/.test(text.trim()) ? Number(text) : undefined),
  });
  for (const { node, rank, side } of stored) if (side !== "user") element.put(node, rank);
  const typed = (data) => Object.entries(JSON.parse(data.get("pins") || "{}")).map(([node, rank]) => ({ node, rank }));
  return { element, read: (data) => [...typed(data), ...ofUsers] };
}
