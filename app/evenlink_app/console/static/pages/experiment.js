import { call, graphPath, listAll, send } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h, save } from "../dom.js";
import { METRICS, armVerdict, figure, metricTerm, percent, servedBy, statusOf } from "../experiment-facts.js";
import { jobPanel } from "../jobs.js";
import { evenness } from "../measures.js";
import { action, card, facts, given, heading, link, note, pageOf, row, table, warning } from "../parts.js";
import { byLabel, count, when } from "../words.js";

export async function experimentPage(view, id) {
  const { graph, can } = view;
  const path = graphPath(graph, "experiments", id);
  const [experiment, models, jobs] = await Promise.all([
    call({ path }),
    listAll(graphPath(graph, "models")),
    jobPanel(view, "analyse", () => view.refresh("The analysis is done.")),
  ]);
  const { analysis, status } = experiment;
  const mayShip = can("write") && status === "running";

  async function saveReport() {
    const response = await send({ path: `${path}/report` });
    save(await response.blob(), `${graph.name}-experiment-${id}.html`);
  }

  const armCells = (arm) => [
    given(arm.name), percent(arm.share), servedBy(arm, models),
    mayShip && !arm.outside && action("Ship", () => stop(view, experiment, arm.name)),
  ];
  return [
    heading(["Experiment on ", given(experiment.surface)], null,
      link(pageOf(graph, "experiments"), "All experiments", "button"),
      analysis && can("sensitive") && action("Save the report", saveReport),
      can("write") && !experiment.expired &&
        action("Analyse now", () => jobs.start(["experiments", id, "analyses"]), "primary")),
    jobs.element,
    analysis ? results(experiment) : card("Results", note("There is no analysis yet. One runs every day.")),
    card("Arms",
      facts({
        Status: statusOf(experiment),
        Started: when(experiment.created_at),
        Stopped: experiment.stopped_at && when(experiment.stopped_at),
        "Who was in which arm": experiment.expires_at &&
          (experiment.expired ? "Deleted" : `Kept until ${when(experiment.expires_at)}`),
      }),
      table(["Arm", "Share", "Lists come from", ""], experiment.arms.map(armCells)),
      can("write") && row(
        status === "running" && action("Stop without shipping", () => stop(view, experiment, null)),
        status === "shipped" && action("Roll back", () => rollBack(view, experiment)),
        status !== "running" && action("Delete", () => remove(view, experiment))),
      curl({ path })),
  ];
}

function results({ analysis, summary, analysed_at }) {
  const arms = Object.entries(analysis.arms);
  const titles = (first) => [first, "Verdict", "People", ...Object.keys(METRICS).map(metricTerm)];
  const cells = ([name, result]) =>
    [given(name), armVerdict(result), count(result.people), ...Object.keys(METRICS).map((each) => figure(result, each))];
  const byGroup = arms.slice(1).flatMap(([name, arm]) =>
    Object.entries(arm.groups ?? {}).filter(([, groups]) => Object.keys(groups).length > 0).map(([attribute, groups]) => [
      h("h3", given(name), ", by ", given(attribute)),
      table(titles("Group"), Object.entries(groups).sort(([a], [b]) => byLabel(a, b)).map(cells)),
    ]));
  const measured = arms.filter(([, arm]) => arm.evenness);
  return [
    card("Results",
      h("p", summary),
      analysis.warnings.map((text) => warning(text)),
      table(titles("Arm"), arms.map(cells)),
      note(`As of ${when(analysed_at)}. The verdicts go by “${METRICS[analysis.metric]}”, and hold however often you look.`,
        analysis.guests > 0 && ` Lists left out, since they were for no known id: ${count(analysis.guests)}.`)),
    byGroup.length > 0 && card("For each group", byGroup),
    measured.length > 0 && card("How even the lists were",
      table(["Arm", "Evenness"], measured.map(([name, arm]) => [given(name), evenness(arm.evenness)]))),
  ];
}

async function stop(view, { id, surface, analysis }, ship) {
  const result = ship && analysis?.arms[ship];
  const harmed = Object.entries(result?.groups ?? {}).flatMap(([attribute, groups]) =>
    Object.keys(groups).filter((label) => groups[label].verdict === "worse").map((label) => `${attribute}: ${label}`));
  const content = [
    h("p", "Everyone on ", h("b", given(surface)), " will get ",
      ship ? ["the lists of ", h("b", given(ship)), ". You can roll this back."] : "the surface’s own lists."),
    result?.verdict && h("p", "Its last verdict: ", armVerdict({ verdict: result.verdict })),
    harmed.length > 0 && warning("It was worse for ", given(harmed.join(", ")), "."),
  ];
  const [title, yes] = ship ? ["Ship this arm?", "Ship it"] : ["Stop this experiment?", "Stop it"];
  if (!(await agrees({ title, content, yes }))) return;
  await call({ method: "POST", path: graphPath(view.graph, "experiments", id, "stop"), json: { ship } });
  view.refresh(ship ? "The arm is shipped." : "The experiment has stopped.");
}

async function rollBack(view, { id, surface }) {
  const content = h("p", h("b", given(surface)), " gets back the model and options that it had before.");
  if (!(await agrees({ title: "Roll this back?", content, yes: "Roll it back" }))) return;
  await call({ method: "POST", path: graphPath(view.graph, "experiments", id, "rollback") });
  view.refresh("The surface is as it was before.");
}

async function remove(view, { id, status }) {
  const content = h("p", "Its results go for good.", status === "shipped" && " The shipped arm stays, and can no longer be rolled back.");
  if (!(await agrees({ title: "Delete this experiment?", content, yes: "Delete it", danger: true }))) return;
  await call({ method: "DELETE", path: graphPath(view.graph, "experiments", id) });
  view.go(pageOf(view.graph, "experiments"), "The experiment is deleted.", { replace: true });
}
