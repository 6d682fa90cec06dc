// Picks the page that the address names, and frames it. No key or node id is ever in the address.

import { call, graphPath, key } from "./api.js";
import { fill, focusOn, h } from "./dom.js";
import { auditsPage } from "./pages/audits.js";
import { dataPage } from "./pages/data.js";
import { experimentPage } from "./pages/experiment.js";
import { experimentsPage } from "./pages/experiments.js";
import { explorePage } from "./pages/explore.js";
import { exportsPage } from "./pages/exports.js";
import { graphsPage } from "./pages/graphs.js";
import { hiddenPage } from "./pages/hidden.js";
import { keysPage } from "./pages/keys.js";
import { labelsPage } from "./pages/labels.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { monitorPage } from "./pages/monitor.js";
import { newGraphPage } from "./pages/new-graph.js";
import { overviewPage } from "./pages/overview.js";
import { policyPage } from "./pages/policy.js";
import { privacyPage } from "./pages/privacy.js";
import { reportPage } from "./pages/report.js";
import { schedulePage } from "./pages/schedule.js";
import { signInPage } from "./pages/sign-in.js";
import { surfacePage } from "./pages/surface.js";
import { surfacesPage } from "./pages/surfaces.js";
import { button, empty, heading, link, loading, pageOf, row } from "./parts.js";
import { failure } from "./problems.js";

// `inner` is the page of one item in the tab.
const TABS = [
  { name: "overview", title: "Overview", page: overviewPage },
  { name: "data", title: "Data", page: dataPage, inner: labelsPage },
  { name: "policy", title: "Policy", page: policyPage, scope: "sensitive" },
  { name: "models", title: "Models", page: modelsPage, inner: modelPage },
  { name: "schedule", title: "Schedule", page: schedulePage },
  { name: "surfaces", title: "Surfaces", page: surfacesPage, inner: surfacePage },
  { name: "hidden", title: "Hidden", page: hiddenPage, scope: "write" },
  { name: "experiments", title: "Experiments", page: experimentsPage, inner: experimentPage },
  { name: "explore", title: "Explore", page: explorePage },
  { name: "exports", title: "Exports", page: exportsPage },
  { name: "audits", title: "Audits", page: auditsPage, inner: reportPage, scope: "sensitive" },
  { name: "monitor", title: "Monitor", page: monitorPage, scope: "sensitive" },
  { name: "privacy", title: "Privacy", page: privacyPage, scope: "admin" },
];
const GRAPH_ADDRESS = /^#\/graphs\/(\w[\w.-]*)\/(\w+)(?:\/(\w[\w.-]*))?$/;

const header = document.querySelector("header");
const main = document.querySelector("main");
let visit = new AbortController();

async function show(message) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  fill(main, loading("Loading. If this lasts, reload the page."));
  const view = { signal, refresh: unlessLeft(signal, show), go: unlessLeft(signal, go) };
  const content = await pageFor(view).catch((problem) => [
    heading("This page did not load"),
    failure(problem),
    row(button("Try again", () => show(), "primary"), link("#/graphs", "All graphs", "button")),
  ]);
  if (signal.aborted) return;
  const notice = message && h("div", { class: "notice", role: "status" }, message);
  fill(header, masthead(view));
  fill(main, notice, content);
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · evenlink`;
  focusOn(notice || title);
  scrollTo(0, 0);
  view.onShown?.();
}

/** An answer that comes after its page was left must not disturb the next page. */
const unlessLeft = (signal, act) => (...values) => signal.aborted || act(...values);

function go(address, message, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  show(message);
}

/** Adds to the view what it learns on the way: the key's scopes, the graph and the tab. */
async function pageFor(view) {
  if (!key.get()) return signInPage(view);
  view.grant = await call({ path: "v1/keys/current" });
  const { scopes } = view.grant;
  view.can = (scope) => scopes.includes(scope) || scopes.includes("admin");
  if (!view.can("read")) return lacking("read");
  if (location.hash === "#/new") return view.can("write") ? newGraphPage(view) : lacking("write");
  if (location.hash === "#/keys") return view.can("admin") ? keysPage(view) : lacking("admin");
  const [, name, tab, id] = GRAPH_ADDRESS.exec(location.hash) ?? [];
  view.tab = TABS.find((each) => each.name === tab);
  if (!view.tab) return graphsPage(view);
  view.graph = await call({ path: graphPath({ name }) });
  const { page, inner, scope = "read" } = view.tab;
  if (!view.can(scope)) return lacking(scope);
  return id && inner ? inner(view, id) : page(view);
}

const lacking = (scope) => [
  heading("This key cannot open this page"),
  empty(`It needs the “${scope}” permission. Ask an admin for such a key, then sign out and use that.`),
];

function masthead({ grant, can, graph, tab }) {
  const tabLink = (each) =>
    h("a", { href: pageOf(graph, each.name), "aria-current": each === tab && "page" }, each.title);
  return [
    h("div", { class: "masthead" },
      link("#/graphs", [h("img", { src: "console/icon.svg", alt: "" }), "evenlink"], "brand"),
      graph && h("span", { class: "trail" }, link("#/graphs", "Graphs"), " / ", h("b", graph.name)),
      key.get() && row(
        grant && h("small", `Key: ${can("admin") ? "admin" : grant.scopes.join(", ")}`),
        grant && can("admin") && link("#/keys", "Keys", "button"),
        button("Sign out", signOut))),
    graph && h("nav", { "aria-label": "Pages of this graph" },
      TABS.filter(({ scope = "read" }) => can(scope)).map(tabLink)),
  ];
}

function signOut() {
  key.forget();
  go("#/");
}

addEventListener("hashchange", () => show());
addEventListener("keyrefused", () => {
  key.forget();
  show("The key is no longer accepted. Sign in with another.");
});
show();
