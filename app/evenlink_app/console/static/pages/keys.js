import { Problem, call, listAll } from "../api.js";
import { curl } from "../curl.js";
import { agrees } from "../dialog.js";
import { h } from "../dom.js";
import { checkbox, field, fields, form, group, input, select, submit } from "../forms.js";
import { action, card, empty, given, heading, note, table, warning } from "../parts.js";
import { SCOPES, listed, when } from "../words.js";

const path = "v1/keys";

export async function keysPage(view) {
  const [keys, graphs] = await Promise.all([listAll(path), listAll("v1/graphs")]);
  const cells = (key) => [
    [given(key.name || "No name"), key.id === view.grant.id && note("You are signed in with it")],
    key.scopes.join(", "),
    key.graphs ? key.graphs.join(", ") || "None" : "All",
    when(key.created_at),
    action("Revoke", () => revoke(view, key)),
  ];
  return [
    heading("Keys", "Give each person and each product a key of its own, with no more permissions than it needs."),
    keys.length
      ? card(null, table(["Name", "Permissions", "Graphs", "Made", ""], keys.map(cells)), curl({ path }))
      : empty("No key has been made yet. The service’s own admin key is not listed."),
    card("Make a key", keyForm(view, graphs)),
  ];
}

function keyForm(view, graphs) {
  async function create(data) {
    const scopes = data.getAll("scopes");
    if (!scopes.length) throw new Problem({ detail: "tick at least one", field: "scopes" });
    const graphs = data.get("graphs") ? [data.get("graphs")] : view.grant.graphs;
    const made = await call({ method: "POST", path, json: { name: data.get("name"), scopes, graphs } });
    view.refresh([h("p", "Copy the key now. It is not shown again."), h("pre", { class: "secret" }, made.key)]);
  }

  const everyGraph = view.grant.graphs ? "All of mine" : "All, and future ones";
  return form(create,
    fields(
      field("Name", input("name", { required: true, maxlength: 200 }), "Who or what it is for."),
      field("Graphs",
        select("graphs", [...graphs.map(({ name }) => [name, name]), ["", everyGraph]], graphs[0]?.name))),
    group("Permissions", "scopes", Object.entries(SCOPES).map(([scope, meaning]) =>
      h("div", checkbox("scopes", [h("b", scope), `: ${meaning}`], { value: scope, checked: scope === "read" })))),
    note("The console needs “read”. Keep a product’s key on its server, never in an app or a web page."),
    submit("Make the key"));
}

async function revoke(view, key) {
  const content = [
    h("p", "Whatever uses ", h("b", given(key.name || "it")), " is refused within two seconds. This cannot be undone."),
    key.schedules.length > 0 && warning(`It ends the schedule of ${listed(key.schedules)}, whose settings are not kept. `,
      "To keep a schedule, first save it with another key."),
    key.webhooks.length > 0 && warning(`It stops the alerts of ${listed(key.webhooks)}, `,
      "until an admin sends them again from the Monitor page."),
    key.id === view.grant.id && warning("You are signed in with this key, and will be signed out."),
  ];
  if (!(await agrees({ title: "Revoke this key?", content, yes: "Revoke it", danger: true }))) return;
  await call({ method: "DELETE", path: `${path}/${key.id}` });
  view.refresh("The key is revoked.");
}
