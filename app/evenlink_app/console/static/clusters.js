// What each community of a clustering model is made of.

import { call, graphPath } from "./api.js";
import { h } from "./dom.js";
import { bar, barRow } from "./measures.js";
import { card, facts, given, note } from "./parts.js";
import { byLabel, count, counted, share } from "./words.js";

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export async function clusterCards(graph, model) {
  const report = await call({ path: graphPath(graph, "models", model.id, "clusters") });
  return [
    report.ignores_direction && note("Clusters ignore direction: two people are linked if either follows the other."),
    ...Object.entries(report.balance).map((entry) => makeUp(report.clusters, model.params.min_balance, ...entry)),
  ];
}

const sizeOf = ({ size, sides }) =>
  sides ? `${counted(sides.user, "user")}, ${counted(sides.item, "item")}` : `${count(size)} people`;

function makeUp(clusters, least, attribute, balance) {
  const labels = Object.keys(clusters[0].groups[attribute]).sort(byLabel);
  const sizesIn = (cluster) => labels.map((label) => cluster.groups[attribute][label]);
  const shares = (sizes) => sizes.map((size) => size / (sum(sizes) || 1));
  const sizes = clusters.map(sizesIn);
  const overall = shares(labels.map((_, group) => sum(sizes.map((each) => each[group]))));

  const tile = (cluster, place) =>
    h("div", { class: "tile" },
      h("h3", `Cluster ${cluster.id} `, h("small", sizeOf(cluster))),
      shares(sizes[place]).map((part, group) =>
        barRow(given(labels[group]), bar(part, { mark: overall[group] }),
          [share(part), " ", h("small", `(${count(sizes[place][group])})`)])),
      cluster.missing[attribute] > 0 && note(`${count(cluster.missing[attribute])} without a value`));

  return card(["Clusters by ", given(attribute)],
    facts({
      "Balance of the whole graph": balance.graph.toFixed(2),
      "Of the average cluster": balance.mean.toFixed(2),
      "Of the least even cluster": balance.min.toFixed(2),
    }),
    note("Balance is the rarest group’s size over the commonest’s: 1 is even, and 0 means that a ",
      "group is absent. The tick on each bar is that group’s share of the whole graph. Balance has no limit, ",
      "since a cluster that mirrors the graph has the graph’s."),
    least && note(`Training kept each bar between ${least} and ${Number((1 / least).toFixed(2))} times its tick, within one member.`),
    h("div", { class: "tiles" }, clusters.map(tile)));
}
