import { call, graphPath, listAll, without } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { METRICS, statusOf } from "../experiment-facts.js";
import { field, fields, form, group, input, numberInput, select, submit } from "../forms.js";
import { meets } from "../gate-fields.js";
import { button, card, empty, given, heading, link, note, pageOf, row, table } from "../parts.js";
import { TARGETS, targetField, targetsIn } from "../train-fields.js";
import { MEASURES, day, modelName } from "../words.js";

const MOST_ARMS = 10;
const ALIKE = {
  title: "Start with arms that are all alike?",
  content: "Everyone would get the same lists, so any difference would be chance. Give an arm another model, length or target.",
  yes: "Start it all the same",
};

const areAlike = (arms) => new Set(arms.map((arm) => JSON.stringify(without(arm, "name", "share")))).size === 1;

export async function experimentsPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "experiments");
  const [experiments, models, { items: surfaces }] = await Promise.all([
    listAll(path),
    listAll(graphPath(graph, "models")),
    call({ path: graphPath(graph, "surfaces") }),
  ]);
  const cells = (each) => [
    link(pageOf(graph, "experiments", each.id), given(each.arms.map(({ name }) => name).join(" against "))),
    given(each.surface),
    day(each.created_at),
    statusOf(each),
  ];
  const isTaken = (name) => experiments.some((each) => each.surface === name && each.status === "running");
  const free = surfaces.filter(({ name }) => name !== "default-similar" && !isTaken(name));
  return [
    heading("Experiments", "Show different people different lists, and see what changes for the business and for each group."),
    experiments.length > 0
      ? card(null, table(["Arms", "Surface", "Started", "Status"], experiments.map(cells)), curl({ path }))
      : empty("There has been no experiment yet."),
    can("write") && free.length > 0 && card("Start an experiment", startForm(view, free, models)),
  ];
}

function startForm(view, surfaces, models) {
  const sources = [
    ["", "The surface’s model"],
    ...models.map((model) => [model.id, modelName(model) + (model.live ? " (live)" : "")]),
    ["outside", "Your own recommender"],
  ];
  const targets = TARGETS.filter((name) => meets(view.graph, MEASURES[name].needs));
  const arms = [armFields("The control", "control", sources, targets), armFields("Arm 2", "new", sources, targets)];
  const list = group("Arms", "arms", note("Arms without a share split what is left."), arms.map(({ element }) => element));
  const more = button("Add an arm", () => {
    const arm = armFields(`Arm ${arms.length + 1}`, `new-${arms.length}`, sources, targets);
    arms.at(-1).element.after(arm.element);
    arms.push(arm);
    more.hidden = arms.length === MOST_ARMS;
    arm.element.querySelector("input").focus();
  });

  async function start(data) {
    const surface = surfaces.find(({ name }) => name === data.get("surface"));
    const json = {
      surface: surface.name,
      arms: arms.map((arm) => arm.read(surface)),
      metric: data.get("metric"),
      margin: Number(data.get("margin")) / 100,
    };
    if (areAlike(json.arms) && !(await agrees(ALIKE))) return;
    const { id } = await call({ method: "POST", path: graphPath(view.graph, "experiments"), json });
    view.go(pageOf(view.graph, "experiments", id), "The experiment is running.");
  }

  return form(start,
    fields(
      field("Surface", select("surface", surfaces.map(({ name }) => [name, name]))),
      field("Judge by", select("metric", Object.entries(METRICS)), "An event is a new link, such as a purchase. Value sums their weights."),
      field("Margin, in percent", numberInput("margin", { min: 0, max: 99, value: 2, required: true }),
        "A smaller loss counts as no worse.")),
    list,
    row(submit("Start the experiment"), more));
}

function armFields(title, name, sources, targets) {
  const source = select("source", sources);
  const own = [
    field("Entries in a list", numberInput("k", { min: 1, max: 1000, step: 1 }), "Leave it empty for the surface’s."),
    ...targets.map((each) => targetField(each)),
  ];
  source.addEventListener("change", () => own.forEach((each) => (each.hidden = source.value === "outside")));
  const element = h("fieldset", { class: "field" }, h("legend", title), fields(
    field("Name", input("name", { required: true, pattern: "\\w[\\w.\\-]*", maxlength: 64, value: name })),
    field("Lists come from", source),
    field("Share, in percent", numberInput("share", { min: 0.1, max: 99.9 })),
    own));

  function read(surface) {
    const data = new Map([...element.elements].map(({ name, value }) => [name, value]));
    const arm = { name: data.get("name"), share: Number(data.get("share")) / 100 || null };
    if (source.value === "outside") return { ...arm, outside: true };
    return {
      ...arm,
      model: source.value || null,
      ...(data.get("k") && { k: Number(data.get("k")) }),
      ...(targetsIn(data) && { targets: { ...surface.named_targets, ...targetsIn(data) } }),
    };
  }
  return { element, read };
}
