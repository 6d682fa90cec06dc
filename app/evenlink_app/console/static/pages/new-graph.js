import { Problem } from "../api.js";
import { field, input, select } from "../forms.js";
import { card, heading, pageOf } from "../parts.js";
import { uploadForm } from "../upload.js";
import { KINDS } from "../words.js";

const NAME_RULE = "Up to 64 letters, digits, dots, dashes and underscores, with no spaces.";

function check(data) {
  if (!/^[a-z0-9][\w.-]{0,63}$/i.test(data.get("name"))) {
    const detail = "start with a letter or a digit, and use no spaces or accents, as in my-shop";
    throw new Problem({ detail, field: "name" });
  }
  // There is no default, since the wrong kind silently merges user 7 with film 7.
  if (!data.get("kind")) throw new Problem({ detail: "choose what the links join", field: "kind" });
}

export const newGraphPage = (view) => [
  heading("New graph", "Start with the links that exist today: who picked what, or who knows whom. Groups come next."),
  card(null, uploadForm({
    holding: "edges",
    request: { method: "POST", path: "v1/graphs" },
    leading: [
      field("Name", input("name", { required: true }), NAME_RULE),
      field("Kind", select("kind", [["", "Choose one"], ...Object.entries(KINDS)]),
        "Viewers and films, or buyers and products, are users and items. Friends or co-authors are people. " +
        "Follows, messages and citations go one way."),
    ],
    check,
    confirmation: "Create the graph",
    onDone: (graph) => view.go(pageOf(graph, "data"), "The graph is stored. Next, add its groups."),
  })),
];
