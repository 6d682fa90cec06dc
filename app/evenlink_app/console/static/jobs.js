// Shows a graph's jobs of one kind while they run, including those that were started elsewhere.

import { call, graphPath } from "./api.js";
import { fill, focusOn, h } from "./dom.js";
import { action, button, card, note } from "./parts.js";
import { dismissNotice, failure } from "./problems.js";
import { capitalised, share } from "./words.js";

const TITLES = { train: "Training", audit: "Audit", erase: "Erasure", analyse: "Analysis", export: "Export" };
const isActive = (job) => job.status === "queued" || job.status === "running";

/** Gives the element, and `start`, which submits another job and shows it there. */
export async function jobPanel(view, kind, onSuccess) {
  const { items } = await call({ path: graphPath(view.graph, "jobs") });
  const jobs = items.filter((job) => job.kind === kind);
  const shown = jobs.filter((job) => isActive(job) || (job === jobs[0] && job.status === "failed"));
  const element = h("div", shown.map((job) => jobCard(view, job, onSuccess)));
  async function start(route, json) {
    const job = await call({ method: "POST", path: graphPath(view.graph, ...[route].flat()), json });
    element.prepend(jobCard(view, job, onSuccess));
    focusOn(element.firstChild);
  }
  return { element, start, jobs };
}

function jobCard(view, job, onSuccess) {
  const title = TITLES[job.kind];
  const path = `v1/jobs/${job.id}`;
  const progress = h("progress", { max: 1, "aria-label": title });
  const stage = note();
  const cancel = view.can("write") && job.kind !== "erase" &&
    action("Cancel", () => call({ method: "DELETE", path }));
  const body = h("div", { "aria-live": "polite" }, h("div", { class: "job" }, progress, cancel));

  async function follow() {
    while (isActive(job) && !view.signal.aborted) {
      progress.value = job.progress;
      fill(stage, job.status === "queued"
        ? "Waiting for a worker. If this lasts, ask whoever runs the service whether one is running."
        : `${capitalised(job.stage)}: ${share(job.progress)}. It carries on if you leave this page.`);
      job = await call({ path, query: { wait: 0.4 } });
    }
    stage.remove();
    if (view.signal.aborted) return;
    dismissNotice();
    if (job.status === "succeeded") await onSuccess(job);
    else if (job.status === "cancelled") fill(body, "Cancelled. Nothing changed: start another when you like.");
    else fill(body, failure({ message: job.error }), note("Put that right, then start it again."));
  }

  const element = card(title, body, stage);
  follow().catch((problem) => fill(body, failure(problem), button("Look again", () => view.refresh())));
  return element;
}
