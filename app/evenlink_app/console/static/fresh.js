// Parts of a page that change while it is open.

import { fill, h } from "./dom.js";
import { warning } from "./parts.js";

const PAUSE_MILLISECONDS = 3000;

/** Gives an element with what `make` gives, which follows it until the page is left. */
export async function keptFresh({ signal }, make) {
  const element = h("div", await make());
  const lapse = h("div");
  let text = element.textContent;

  async function update() {
    const made = h("div", await make());
    // Replacing it would take the focus, and fold whatever was opened.
    if (made.textContent === text || document.querySelector("dialog")) return;
    text = made.textContent;
    fill(element, [...made.childNodes]);
  }

  async function follow() {
    if (signal.aborted) return;
    if (!document.hidden) {
      const problem = await update().catch((problem) => problem);
      fill(lapse, problem && warning(`This may be out of date, since ${problem.message}.`));
    }
    setTimeout(follow, PAUSE_MILLISECONDS);
  }

  setTimeout(follow, PAUSE_MILLISECONDS);
  return [lapse, element];
}
