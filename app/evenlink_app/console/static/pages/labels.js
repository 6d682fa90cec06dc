import { Problem, call, graphPath } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { field, fields, form, numberInput, select, submit } from "../forms.js";
import { incomplete } from "../graph-facts.js";
import { card, empty, given, heading, link, loaderFor, note, pageOf, table } from "../parts.js";
import { areBands, byLabel, chance, counted } from "../words.js";

const MOST_SHOWN = 25;

export function labelsPage(view) {
  const { graph, can } = view;
  const title = heading("Labels that are wanted",
    `Those of unknown group who ${graph.live_model ? "are shown most" : "have most links"}. Their groups would settle most.`,
    link(pageOf(graph, "data"), "All data", "button"));
  if (!can("sensitive")) return [title, empty("Ask an admin for a key with the “sensitive” permission.")];
  const attributes = incomplete(graph);
  if (!attributes.length) return [title, empty("Everyone’s groups are known.")];

  const choice = select("attribute", attributes.map(({ name, side }, place) => [place, side ? `${name} of ${side}s` : name]));
  const list = h("div");
  const load = loaderFor(list, "Working out who is shown most.");
  const show = () => load(() => wanted(view, attributes[choice.value]));
  choice.addEventListener("change", show);
  show();
  return [title, card(null, fields(field("Attribute", choice)), list)];
}

async function wanted({ graph, can, refresh }, { name, side, groups }) {
  const request = { path: graphPath(graph, "attributes", "wanted"), query: { attribute: name, side, limit: MOST_SHOWN } };
  const { items } = await call(request);
  if (!items.length) return empty("Nobody of unknown group is shown.");
  const labels = Object.keys(groups).sort(byLabel);
  // Where groups are bands, the service takes the number and finds its band.
  const controlOf = () => (areBands(labels) ? numberInput() : select(null, [["", "Not known"], ...labels.map((each) => [each, each])]));
  const rows = items.map(({ node, share }) => {
    const control = controlOf();
    control.ariaLabel = `${name} of ${node}`;
    return { node, share, control };
  });

  async function save() {
    const known = rows.filter(({ control }) => control.value !== "");
    if (!known.length) throw new Problem({ detail: "give at least one of them a group" });
    const nodes = Object.fromEntries(known.map(({ node, control }) => [node, { [name]: control.value }]));
    await call({ method: "PATCH", path: graphPath(graph, "attributes"), json: { side, nodes } });
    refresh([`Stored ${counted(known.length, "label")}. `, link(pageOf(graph, "models"), "Train a model"), " to learn from them."]);
  }

  const whole = graph.live_model ? "places" : "links";
  const writes = can("write");
  return [
    form(save,
      note(`These ${items.length} have ${chance(items.reduce((sum, { share }) => sum + share, 0))} of the ${whole}.`,
        writes && " Give only what you know, and never a guess."),
      table(["Id", "Share", ...(writes ? [name] : [])],
        rows.map(({ node, share, control }) => [given(node), chance(share), ...(writes ? [control] : [])])),
      writes && h("div", { class: "below" }, submit("Store the labels"))),
    curl(request),
  ];
}
