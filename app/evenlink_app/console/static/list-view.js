// One node's list: each entry with its title and its reasons, opening onto the parts of its score.

import { call, graphPath } from "./api.js";
import { curl } from "./curl.js";
import { h } from "./dom.js";
import { bar, barRow } from "./measures.js";
import { empty, given, loaderFor, note, tag } from "./parts.js";
import { chance } from "./words.js";

const SOURCES = {
  history: "They came after the model was trained, so this list rests on their links since.",
  popularity: "Too little is known about them, so they get the most popular entries.",
  trending: "Too little is known about them, so they get what is trending.",
};
const PARTS = {
  affinity: ["Fit", "How well it suits their history"],
  prior: ["Popularity", "How many links it has and how new they are, with any lift for even exposure"],
  groups: ["Groups", "What this scoring takes from the two’s groups, beyond the standard one"],
};
const CANDIDATES = 200;

/** Nobody is shown these lists, so they must move no price and use up no cap. */
export const listRequest = (graph, query) =>
  ({ path: graphPath(graph, "recommendations"), query: { preview: true, ...query } });

/** The entry's title, where the catalogue has one, and otherwise its id. */
export const nameOf = ({ node, properties }, title) => given(String(properties?.[title] ?? node));

/** `title` is the property that names entries. Entries that the list `against` lacks are marked. */
export function listView(graph, query, answer, { explains, title, against = answer } = {}) {
  if (answer.source === "outside") return empty("Your own recommender makes their list.");
  const known = new Set(against.items.map(({ node }) => node));

  function entry(item) {
    const reasons = item.because?.length > 0 &&
      h("small", { class: "because", title: item.because.map((each) => nameOf(each, title).textContent).join("\n") },
        "Because of ", item.because.map((each, place) => [place > 0 && "; ", nameOf(each, title)]));
    const line = [
      h("span", { class: "name", title: `Id ${item.node}` },
        nameOf(item, title), " ", !known.has(item.node) && tag("Differs"), " ",
        item.is_follower && tag("Follows them")),
      h("span", { class: "score" }, chance(item.score)),
      reasons,
    ];
    if (!explains) return h("li", h("div", { class: "entry" }, line));
    const why = h("div", { class: "why" });
    const load = loaderFor(why, "Working out the score.");
    const ontoggle = ({ target }) => target.open && load(() => explanation(graph, query, answer, item.node));
    return h("li", h("details", { ontoggle }, h("summary", { class: "entry" }, line), why));
  }

  return h("div",
    SOURCES[answer.source] && note(SOURCES[answer.source]),
    answer.items.length
      ? h("ol", { class: "entries" }, answer.items.map(entry))
      : empty(query.filter ? "Nothing passes this filter." : "Nothing is left to recommend to them."),
    curl(listRequest(graph, query)));
}

// A part of a score means nothing alone, so each is set against its mean over other candidates.
async function explanation(graph, { node, side, surface, model, prior, blend }, answer, listed) {
  const { items } = await call(listRequest(graph, { node, side, surface, model, prior, blend, k: CANDIDATES }));
  // The API takes a pair as a user and an item, whoever's list it is from.
  const pair = (other) => (side === "item" ? [other, node] : [node, other]);
  const json = { pairs: [listed, ...items.map((item) => item.node)].map(pair), explain: true, model: answer.model };
  const partsUnder = async (scoring) =>
    (await call({ method: "POST", path: graphPath(graph, "scores"), json: { ...json, ...scoring } })).explanations;
  const readsGroups = answer.prior !== "oblivious" && answer.blend !== 0;
  const served = await partsUnder({ prior, blend });
  const standard = readsGroups ? await partsUnder({ prior: "oblivious" }) : served;
  // Whatever the scoring adds to the standard one comes from groups.
  const [own, ...rest] = standard.map((parts, place) => parts && served[place] &&
    { ...parts, groups: served[place].prior + served[place].affinity - parts.prior - parts.affinity });
  const shown = Object.entries(PARTS).filter(([name]) => name !== "groups" || readsGroups);
  const others = rest.filter(Boolean);
  if (!own || !others.length) return note("One of the two is no longer in the graph. Look them up again.");
  const lead = (name) => own[name] - others.reduce((sum, parts) => sum + parts[name], 0) / others.length;
  const widest = Math.max(...Object.keys(PARTS).map((name) => Math.abs(lead(name)))) || 1;
  const factor = (logOdds) => `${Math.exp(Math.abs(logOdds)).toFixed(1)}× ${logOdds < 0 ? "lower" : "higher"}`;
  return [
    h("p", `Its odds, against the average of their ${others.length} best candidates:`),
    shown.map(([name, [title, meaning]]) => [
      barRow(h("b", title), bar(0.5 + lead(name) / widest / 2, { start: 0.5, mark: 0.5 }), factor(lead(name))),
      note(meaning, "."),
    ]),
    answer.balance && note("Balance changes who is listed, and no score."),
  ];
}
