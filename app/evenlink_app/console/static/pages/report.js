import { call, graphPath, send } from "../api.js";
import { curl } from "../curl.js";
import { h, save } from "../dom.js";
import { action, button, heading, link, pageOf } from "../parts.js";
import { nextSteps } from "../remedies.js";

export async function reportPage(view, id) {
  const { graph, signal } = view;
  const request = { path: graphPath(graph, "audits", id, "report") };
  const report = await (await send(request)).text();
  const audit = await call({ path: graphPath(graph, "audits", id) });
  const saveReport = () => save(new Blob([report], { type: "text/html" }), `${graph.name}-audit-${id}.html`);

  async function saveGroups() {
    const response = await send({ path: graphPath(graph, "audits", id, "groups") });
    save(await response.blob(), `${graph.name}-groups-${id}.csv`);
  }

  // A frame cannot send the key, and `srcdoc` would inherit the console's ban on inline styles. So
  // the report is written into an empty page whose own policy allows those, and no scripts.
  const frame = h("iframe", { src: "console/report-frame.html", title: "Audit report" });
  const onPaper = h("div", { class: "on-paper" });
  frame.addEventListener("load", () => {
    const page = frame.contentDocument.documentElement;
    page.innerHTML = report;
    const fit = () => (frame.height = Math.ceil(page.getBoundingClientRect().height));
    fit();
    addEventListener("resize", fit, { signal });
    page.addEventListener("toggle", fit, true);
    copyForPrinting(frame.contentDocument, onPaper);
  });

  return [
    h("div", { class: "on-screen" },
      heading("Report", "One page that stands alone: print it, or save it and pass it on.",
        link(pageOf(graph, "audits"), "All audits", "button"),
        action("Save the groups as CSV", saveGroups),
        button("Print", () => print()),
        button("Save", saveReport, "primary")),
      nextSteps(view, audit),
      h("div", { class: "card report" }, frame),
      curl(request)),
    onPaper,
  ];
}

// A browser prints a frame as one box that it cannot break into pages, so paper gets a copy that is
// part of this page. A shadow root keeps the two stylesheets apart.
function copyForPrinting(source, host) {
  const sheet = new CSSStyleSheet();
  const rules = [...source.querySelectorAll("style")].map((style) => style.textContent).join("\n");
  sheet.replaceSync(rules.replaceAll(":root", ":host"));
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.replaceChildren(document.importNode(source.body, true));
}
