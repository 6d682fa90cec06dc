import { Problem, call, graphPath, listAll } from "../api.js";
import { curl } from "../curl.js";
import { checkbox, field, fields, form, group, modelField, offer, select, setChoices, sideField, submit } from "../forms.js";
import { attributeNames, listedAttributes } from "../graph-facts.js";
import { jobPanel } from "../jobs.js";
import { evenness, measure, titleOf, verdict } from "../measures.js";
import { card, empty, given, heading, link, note, pageOf, table, tag } from "../parts.js";
import { outOfDate } from "../remedies.js";
import { balanceChoices } from "../scoring-form.js";
import { makesLists } from "../surface-facts.js";
import { trends } from "../trends.js";
import { PRIORS, modelName, scoringName, when, whoseLists } from "../words.js";

const MOST_CHARTED = 12;
const MOST_OF_SHOWN_LISTS = 3;
// No attribute's or surface's name holds a plus.
const AS_SERVED = ["+", "As served"];

export async function auditsPage(view) {
  const { graph } = view;
  const path = graphPath(graph, "audits");
  const [audits, models, { items: surfaces }, jobs] = await Promise.all([
    listAll(path),
    listAll(graphPath(graph, "models")),
    call({ path: graphPath(graph, "surfaces") }),
    jobPanel(view, "audit", ({ result }) => view.go(pageOf(graph, "audits", result))),
  ]);
  const numberOf = (audit) => audits.length - audits.indexOf(audit);
  const nameOf = (id) => modelName(models.find((model) => model.id === id) ?? { id });
  const cells = (audit) => [
    [link(pageOf(graph, "audits", audit.id), `Report ${numberOf(audit)}`), note(when(audit.created_at))],
    [
      audit.model ? nameOf(audit.model) : "Lists that were shown",
      audit.subject === "trial" && [" ", tag("Trial")],
      audit.own_limits.length > 0 && [" ", tag("Own limits")],
      graph.kind === "bipartite" && note(whoseLists(graph, audit.side)),
      audit.model && note(scoringName(audit.setting)),
      audit.surface && note(`${Object.keys(audit.surfaces).length > 1 ? "Worst on" : "On"} ${audit.surface}`),
    ],
    [verdict(audit.verdict), outOfDate(audit) && note(outOfDate(audit))],
    evenness(audit.attributes),
    measure(audit.ndcg, 3),
  ];
  // The monitor's audits would bury the rest, and have a page of their own.
  const buried = new Set(audits.filter(({ mode }) => mode === "impressions").slice(MOST_OF_SHOWN_LISTS));
  const overTime = (side) => {
    const ofSide = audits.filter((audit) => audit.model && audit.subject !== "trial" && !audit.own_limits.length &&
      !audit.surface && (audit.side ?? "user") === side);
    const charted = ofSide.slice(0, MOST_CHARTED).reverse();
    return charted.length > 1 && card(`${whoseLists(graph, side)} over time`,
      trends(charted, charted.map(numberOf)),
      note("Each dot is the report of that number, with its 95% interval. The dashed line is the latest limit."));
  };
  return [
    heading("Audits", "An audit measures how even and how good the lists are, and writes a report."),
    jobs.element,
    card("Run an audit", auditForm(graph, models, surfaces.filter(makesLists), (json) => jobs.start("audits", json))),
    audits.length > 0 && card("Reports",
      table(["Report", "What was judged", "Verdict", "By attribute", titleOf("ndcg")],
        audits.filter((audit) => !buried.has(audit)).map(cells)),
      buried.size > 0 &&
        note("Earlier reports on what was really shown are under ", link(pageOf(graph, "monitor"), "Monitor"), "."),
      note("“Insufficient data” is not a pass, ",
        "and no verdict establishes legal compliance. A trial is of other settings than the live ones. ",
        "Neither a trial nor a pass by own limits counts for what is served."),
      curl({ path })),
    ["user", "item"].map(overTime),
  ];
}

function auditForm(graph, allModels, surfaces, start) {
  const names = attributeNames(graph);
  if (!names.length) {
    return empty("An audit compares groups, and none are known.", link(pageOf(graph, "data"), "Add groups", "button"));
  }
  // An audit trains the model again, which needs the attributes that it had.
  const models = allModels.filter(({ params }) => (params.attributes ?? []).every((name) => names.includes(name)));
  if (!models.length) {
    const why = allModels.length
      ? "Every model was trained on groups that have since been removed."
      : "There is no model to audit yet.";
    return empty(why, link(pageOf(graph, "models"), "Train a model", "button"));
  }

  const balance = select("balance", []);
  const balanceField = field("Balance", balance);
  const surface = select("surface", [[AS_SERVED[0], "None: a plain top ten"], ...surfaces.map(({ name }) => [name, name])]);
  const trialFields = [
    modelField(models),
    graph.kind === "bipartite" && sideField("Whose lists"),
    field("Scoring", select("prior", [AS_SERVED, ...Object.entries(PRIORS)])),
  ].filter(Boolean);
  const run = async (data) => {
    const chosen = [...data].filter(([name, value]) => name !== "attributes" && value !== AS_SERVED[0]);
    const ticked = data.getAll("attributes");
    const isNarrowed = names.length > 1 && ticked.length < names.length;
    if (isNarrowed && !ticked.length) throw new Problem({ detail: "tick at least one", field: "attributes" });
    return start({ ...Object.fromEntries(chosen), ...(isNarrowed && { attributes: ticked }) });
  };
  const element = form(run,
    fields(
      field("Surface", surface, "One is audited as it serves, with its filter, pins and boosts."),
      trialFields,
      balanceField),
    names.length > 1 && group("Compare groups by", "attributes",
      names.map((name) => checkbox("attributes", given(name), { value: name, checked: true })),
      note("With all ticked, it takes those that the policy covers.")),
    note("It trains again without some links, the latest if they have times, and tests on those. What is served does not change."),
    submit("Run the audit"));

  function offerFields() {
    const isPlain = surface.value === AS_SERVED[0];
    for (const each of trialFields) offer(each, isPlain);
    const listed = listedAttributes(graph, element.elements.side?.value);
    setChoices(balance, [AS_SERVED, ...balanceChoices(listed)], AS_SERVED[0]);
    offer(balanceField, isPlain && listed.length > 0);
  }
  for (const control of [surface, element.elements.side]) control?.addEventListener("change", offerFields);
  offerFields();
  return element;
}
