import { call, graphPath, optional } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { action, card, empty, heading, link, pageOf, row, warning } from "../parts.js";
import { policyForm } from "../policy-form.js";

export async function policyPage(view) {
  const { graph, can } = view;
  const path = graphPath(graph, "policy");
  const title = heading("Policy", "What even means here. Trainings, surfaces, audits and the monitor all start from it.");
  if (!graph.attributes.length) {
    return [title, empty("A policy is about groups, and none are known.", link(pageOf(graph, "data"), "Add groups", "button"))];
  }
  const policy = await optional(path);

  async function save(json) {
    const content = h("p", "Surfaces begin to move to it at once, and earlier audits go out of date. No model is trained.");
    if (!(await agrees({ title: "Hold this graph to this policy?", content, yes: "Save it" }))) return;
    await call({ method: "PUT", path, json });
    view.refresh("The policy is saved.");
  }

  async function remove() {
    const content = h("p", "Surfaces return to what the live model was trained to. The policy’s settings are not kept.");
    if (!(await agrees({ title: "Remove the policy?", content, yes: "Remove it", danger: true }))) return;
    await call({ method: "DELETE", path });
    view.refresh("The policy is removed.");
  }

  const form = policyForm(graph, policy, can("write") && save);
  return [
    title,
    policy
      ? card("In force",
        policy.live_model_fitted ? h("p", "The live model was fitted to it.") : policy.notes.map((text) => warning(plain(text))),
        can("write") && row(
          !policy.live_model_fitted && link(pageOf(graph, "models"), "Train a model", "button primary"),
          action("Remove the policy", remove)),
        curl({ path }))
      : empty("There is no policy, so the defaults hold."),
    card(can("write") ? (policy ? "Change the policy" : "Set a policy") : "Its settings", form),
  ];
}

const plain = (note) => note.replace(" with `promote`", " and put it live");
