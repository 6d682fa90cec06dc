import { call, graphPath, listAll, optional } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { field, fields, form, numberInput, numbersIn, periodField, submit } from "../forms.js";
import { keptFresh } from "../fresh.js";
import { gateSummary } from "../gate-fields.js";
import { missedTargets, unevenLists } from "../model-facts.js";
import { action, card, empty, facts, heading, link, note, pageOf, row, table } from "../parts.js";
import { failure } from "../problems.js";
import { trainFields } from "../train-fields.js";
import { counted, modelName, period, share, when } from "../words.js";

const FIRST = { every_seconds: 86_400, keep: 5, model: { promote: true, gate: { verdict: true } } };
const SKIPPED = {
  unchanged: "nothing had changed",
  still_training: "the one before had not ended",
};

export async function schedulePage(view) {
  const path = graphPath(view.graph, "schedule");
  const [schedule, state] = await Promise.all([optional(path), keptFresh(view, () => stateOf(view, path))]);
  return [
    heading("Schedule", "Train again at a fixed interval, whenever the data has changed."),
    state,
    view.can("write") && card(schedule ? "Change the schedule" : "Set a schedule",
      scheduleForm(view, path, schedule ?? FIRST)),
  ];
}

async function stateOf(view, path) {
  const { graph, can } = view;
  const [schedule, models] = await Promise.all([optional(path), listAll(graphPath(graph, "models"))]);
  const job = schedule?.last_job && (await optional(`v1/jobs/${schedule.last_job}`));
  const made = models.filter(({ scheduled }) => scheduled);
  const cells = (model) => [
    link(pageOf(graph, "models", model.id), modelName(model)),
    when(model.created_at),
    [model.gate ? (model.gate.passed ? "Passed" : "Failed") : "None", unevenLists(model)],
    [model.live ? "Live" : "Not live", missedTargets(model)],
  ];
  return [
    schedule
      ? card("The schedule",
        facts({
          Trains: `Every ${period(schedule.every_seconds)}`,
          "Next due": when(schedule.due_at),
          "A new model goes live": goesLive(schedule.model),
          Keeps: `The newest ${counted(schedule.keep, "model")}`,
        }),
        job && lastTraining(job),
        schedule.skipped &&
          h("p", `The training that was due on ${when(schedule.skipped.at)} was skipped, since ${SKIPPED[schedule.skipped.cause]}.`),
        can("write") && row(action("Stop the schedule", () => stop(view, path))),
        curl({ path }))
      : empty(`There is no schedule. ${can("write") ? "Set one below." : "Ask someone with a write key to set one."}`),
    made.length > 0 && card("Its models", table(["Model", "Trained", "Check", "Status"], made.map(cells))),
  ];
}

function lastTraining({ status, progress, error, promoted, created_at }) {
  if (status === "failed") return failure({ message: `Its last training failed, on ${when(created_at)}: ${error}` });
  const outcomes = {
    queued: "is waiting for a worker",
    running: `is running: ${share(progress)}`,
    cancelled: "was cancelled",
    succeeded: promoted ? "went live" : "did not go live by itself",
  };
  return h("p", `Its training of ${when(created_at)} ${outcomes[status]}.`);
}

function goesLive({ promote, gate }) {
  if (promote === false) return "When someone promotes it";
  const condition = gate ? `it passes: ${gateSummary(gate)}` : "it is the graph’s first such, or none is live";
  if (promote == null) return `If its method is a fair one and ${condition}`;
  return gate ? `If ${condition}` : "At once, unchecked";
}

async function stop(view, path) {
  const content = h("p", "No more models are trained, and its settings are not kept. The live model goes on serving.");
  if (!(await agrees({ title: "Stop the schedule?", content, yes: "Stop it", danger: true }))) return;
  await call({ method: "DELETE", path });
  view.refresh("The schedule is stopped. The live model goes on serving.");
}

function scheduleForm(view, path, schedule) {
  const training = trainFields(view, schedule.model);

  async function save(data) {
    const json = { ...numbersIn(data, ["every_seconds", "keep"]), model: training.read(data) };
    const { due_at } = await call({ method: "PUT", path, json });
    view.refresh(`The schedule is set. It is first due on ${when(due_at)}.`);
  }

  return form(save,
    fields(
      periodField("Train every", "every_seconds", schedule.every_seconds, "Counted from the moment that you save."),
      field("Models to keep", numberInput("keep", { min: 1, max: 1000, step: 1, required: true, value: schedule.keep }),
        "Besides the live one and the one before it.")),
    training.element,
    note("It runs with the key that last saved it, and ends if that key is revoked."),
    submit("Save the schedule"));
}
