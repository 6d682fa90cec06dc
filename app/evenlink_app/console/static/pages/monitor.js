import { call, graphPath, optional, without } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { field, fields, form, input, numberInput, periodField, submit } from "../forms.js";
import { keptFresh } from "../fresh.js";
import { jobPanel } from "../jobs.js";
import { titleOf, verdict } from "../measures.js";
import { action, card, empty, facts, given, heading, link, pageOf, row, table, warning } from "../parts.js";
import { WINDOWS_SHOWN, named, seriesCard } from "../series.js";
import { doubts } from "../standing.js";
import { uploadForm } from "../upload.js";
import { MEASURES, capitalised, count, counted, period, share, when } from "../words.js";

const ALERTS_SHOWN = 10;
const WEBHOOK_REFUSED = "Alerts can go only to a full web address on a host that is allowed. " +
  "Ask whoever runs the service to allow this one.";
const FIRST = { every_seconds: 86_400, window_seconds: 86_400, record: 0 };

const where = (surfaces) => (named(surfaces).length > 0 ? ` on ${[...new Set(surfaces)].join(", ")}` : "");
const alarm = ({ surface, attribute, measure }) =>
  [titleOf(measure), " by ", given(attribute), where([surface])];
const settingsOf = (monitor) => without(monitor,
  "verdict", "audit", "due_at", "disparity", "alarms", "overrides", "webhook", "webhook_secret", "webhook_stopped");

export async function monitorPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "monitor");
  const [monitor, state, jobs] = await Promise.all([
    optional(path),
    keptFresh(view, () => stateOf(view, path)),
    jobPanel(view, "audit", ({ result }) => view.go(pageOf(graph, "audits", result))),
  ]);
  return [
    heading("Monitor", "Audit the lists that people were really shown, by any recommender, again and again."),
    jobs.element,
    state,
    can("write") && card(monitor ? "Change the monitor" : "Start the monitor",
      monitorForm(view, path, monitor ?? FIRST)),
    can("write") && (await impressionsCard(view, jobs)),
  ];
}

async function stateOf(view, path) {
  const { graph, can } = view;
  const request = { path: `${path}/windows`, query: { limit: WINDOWS_SHOWN } };
  const [monitor, { items: windows }, { items: alerts }] = await Promise.all([
    optional(path),
    call(request),
    call({ path: graphPath(graph, "alerts"), query: { limit: ALERTS_SHOWN } }),
  ]);
  const remedy = can("write") ? "Start the monitor below." : "Ask someone with a write key to start the monitor.";
  return [
    monitor ? await monitorCard(view, path, monitor) : empty(`Nothing is monitored. ${remedy}`),
    alerts.length > 0 && alertsCard(graph, alerts),
    windows.length > 0 && seriesCard(graph, windows, request),
  ];
}

async function monitorCard(view, path, monitor) {
  const { graph, can } = view;
  const audit = monitor.audit && (await optional(graphPath(graph, "audits", monitor.audit)));

  async function stop() {
    const content = h("p", "Nothing more is recorded or audited, and its settings",
      monitor.webhook && ", its webhook and the secret", " are not kept. Its reports stay.");
    if (!(await agrees({ title: "Stop the monitor?", content, yes: "Stop it", danger: true }))) return;
    await call({ method: "DELETE", path });
    view.refresh("The monitor is stopped.");
  }

  async function resume() {
    await call({ method: "PUT", path, json: { ...settingsOf(monitor), webhook: monitor.webhook } });
    view.refresh("Alerts are sent again, for as long as your key is valid.");
  }

  return card("The monitor",
    facts({
      "Last verdict": monitor.verdict ? verdict(monitor.verdict) : "None yet",
      ...(monitor.alarms.length > 0 && { "Open alarms": monitor.alarms.map((each) => h("p", alarm(each))) }),
      ...(monitor.surface && { "Judges only": monitor.surface }),
      Audits: `The last ${period(monitor.window_seconds)}, every ${period(monitor.every_seconds)}`,
      "Next due": when(monitor.due_at),
      Records: `${share(monitor.record)} of evenlink’s own lists`,
    }),
    audit && doubts(audit).map((doubt) => warning(doubt)),
    monitor.webhook_stopped && warning("No alert is sent, since the key that set the webhook was revoked."),
    monitor.webhook_secret && h("details",
      h("summary", "The secret that signs the alerts"), h("pre", monitor.webhook_secret)),
    can("write") && row(
      monitor.webhook_stopped && can("admin") && action("Send them with my key", resume, "primary"),
      action("Stop the monitor", stop)));
}

function alertsCard(graph, alerts) {
  const target = (state) => ({ surface, measure, attribute }) => link(pageOf(graph, "surfaces"),
    ["The surface ", given(surface), ` ${state} its `, titleOf(measure, MEASURES[measure].words), " target for ", given(attribute)]);
  const subjects = {
    "verdict.changed": ({ verdict, audit, alarms = [] }) => link(pageOf(graph, "audits", audit),
      verdict === "disparity"
        ? `The monitor found a disparity${where(alarms.map(({ surface }) => surface))}`
        : "The disparity has ended"),
    "gate.failed": ({ model }) =>
      link(pageOf(graph, "models", model), "A new model failed its check or missed a target"),
    "job.failed": ({ kind }) => `A job failed (${kind})`,
    "experiment.worse": ({ experiment, arm, attribute }) => link(pageOf(graph, "experiments", experiment),
      ["The arm ", given(arm), " is worse than its control", attribute && [" for a group of ", given(attribute)]]),
    "experiment.sizes_off": ({ experiment }) =>
      link(pageOf(graph, "experiments", experiment), "An experiment’s arms are not of the sizes that they should be"),
    "target.unmet": target("misses"),
    "target.met": target("no longer misses"),
  };
  const cells = ({ type, details, at, delivery }) => [subjects[type](details), when(at), capitalised(delivery)];
  return card("Alerts", table(["What happened", "When", "Webhook"], alerts.map(cells)));
}

function monitorForm(view, path, monitor) {
  // Limits that have no field here are sent back as they are.
  const kept = settingsOf(monitor);

  async function save(data) {
    const window_seconds = Number(data.get("window_seconds"));
    const webhook = data.get("webhook") || null;
    const json = {
      ...kept,
      every_seconds: Number(data.get("every_seconds")),
      window_seconds,
      // The form has no field for it, and the service refuses less than a window needs.
      keep_seconds: kept.keep_seconds && Math.max(kept.keep_seconds, window_seconds + kept.delay_seconds),
      record: data.get("record") / 100,
      // Whoever sends it becomes its owner.
      ...(view.can("admin") && webhook !== (monitor.webhook ?? null) && { webhook }),
    };
    await call({ method: "PUT", path, json }).catch((problem) => {
      throw problem.field === "webhook" ? Object.assign(problem, { message: WEBHOOK_REFUSED }) : problem;
    });
    view.refresh("The monitor is set.");
  }

  const percentage = Number((100 * monitor.record).toPrecision(12));
  return form(save,
    fields(
      periodField("Audit every", "every_seconds", monitor.every_seconds),
      periodField("Looking at the last", "window_seconds", monitor.window_seconds),
      field("Percentage of lists to record",
        numberInput("record", { min: 0, max: 100, required: true, value: percentage }),
        "Of evenlink’s own answers. Leave it at 0 if you upload what was shown."),
      view.can("admin") && field("Send alerts to", input("webhook", { type: "url", value: monitor.webhook }),
        "A webhook’s address, if you have one.")),
    submit("Save the monitor"));
}

async function impressionsCard(view, jobs) {
  const path = graphPath(view.graph, "impressions");
  const stored = await call({ path });

  async function deleteAll() {
    const content = h("p", `All ${counted(stored.rows, "place")} go for good. Reports and the monitor’s series stay.`);
    if (!(await agrees({ title: "Delete the lists that were shown?", content, yes: "Delete them", danger: true }))) return;
    await call({ method: "DELETE", path });
    view.refresh("The lists are deleted.");
  }

  // The button is in the notice of the next view of this page, so this view is left by then.
  const takeBack = (upload) => action("Take this file back", async () => {
    await call({ method: "DELETE", path, query: { upload } });
    dispatchEvent(new Event("hashchange"));
  });

  return card("Lists that were shown",
    stored.rows > 0 && [
      facts({
        Places: count(stored.rows),
        From: when(stored.first),
        To: when(stored.last),
        "Kept for": period(stored.keep_seconds),
      }),
      row(action("Audit them all now", () => jobs.start("audits", { impressions: {} })),
        view.can("admin") && action("Delete them all", deleteAll)),
      h("h3", "Add more"),
    ],
    uploadForm({
      holding: "impressions",
      request: { method: "POST", path },
      confirmation: "Store the lists",
      onDone: ({ stored, duplicates, upload }) => view.refresh([
        h("p", `Stored ${counted(stored, "place")}, and skipped ${counted(duplicates, "repeat")}.`),
        upload && view.can("admin") && takeBack(upload),
      ]),
    }));
}
