// An audit's findings in plain words.

import { h } from "./dom.js";
import { withTerms } from "./measures.js";
import { capitalised, share } from "./words.js";

// A finding names the API's options, for those who would use them. Stored audits of earlier
// versions have them outside brackets too.
const PLAIN_WORDS = [
  [/ \(`[^`]+`\)/g, ""],
  [/`splits=(\d+)`/g, "$1 rounds of testing"],
  [/`groups_at_serving`/g, "“Look up groups at every request”"],
  [/ with side=\w+/g, " too"],
  [/\bprior=oblivious/g, "standard scoring"],
  [/\bprior=(\w+)/g, "the $1 prior"],
  [/\bblend=(\d(?:\.\d+)?)/g, (_, blend) => `${share(blend)} of group patterns`],
  [/\bbalance=/g, "balance by "],
  [/`(\w+)`/g, (_, option) => `“${option.replaceAll("_", " ")}”`],
];

const plain = (finding) => PLAIN_WORDS.reduce((text, [option, words]) => text.replaceAll(option, words), finding);

export const findingList = ({ findings }) =>
  h("ul", { class: "findings" }, findings.map((finding) => h("li", withTerms(capitalised(plain(finding))))));
