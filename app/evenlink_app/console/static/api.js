// Calls the API. The key stays in this tab, and leaves it only as a bearer header.

const STORED_KEY = "evenlink-key";

export const key = {
  get: () => sessionStorage.getItem(STORED_KEY),
  set: (token) => sessionStorage.setItem(STORED_KEY, token),
  forget: () => sessionStorage.removeItem(STORED_KEY),
};

/** A refusal. `field` names the option that settles it, `choices` are its values that may, and `remedies` are buttons. */
export class Problem extends Error {
  constructor({ detail, field, status, choices, erased, remedies }) {
    super(detail);
    Object.assign(this, { field, status, choices, erased, remedies });
  }
}

export const graphPath = (graph, ...rest) =>
  ["v1/graphs", ...[graph.name, ...rest].map(encodeURIComponent)].join("/");

export function address({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url.href;
}

/** A request is `{path, method, query, json, form, headers}`, of which only `path` is needed. */
export async function send(request, token = key.get()) {
  const { method, json, form } = request;
  const headers = { ...request.headers, Authorization: `Bearer ${token}` };
  if (json) headers["Content-Type"] = "application/json";
  const body = json ? JSON.stringify(json) : form;
  const response = await fetch(address(request), { method, headers, body, credentials: "omit" })
    .catch(() => {
      const remedy = form ? ", choose the file again" : "";
      throw new Problem({ detail: `the service cannot be reached: check it${remedy} and retry` });
    });
  if (response.ok) return response;
  if (response.status === 401 && token === key.get()) dispatchEvent(new Event("keyrefused"));
  // A proxy's error page is no problem document.
  const detail = `the service answered with status ${response.status}: try again shortly`;
  throw new Problem({ detail, ...(await response.json().catch(() => ({}))) });
}

export async function call(request, token) {
  const response = await send(request, token);
  return response.status === 204 ? null : response.json();
}

/** An answer less some fields, to be sent back as a request. */
export const without = (answer, ...names) =>
  Object.fromEntries(Object.entries(answer).filter(([name]) => !names.includes(name)));

/** Something such as the schedule, or null if the graph has none. */
export const optional = (path, query) => call({ path, query }).catch((problem) => {
  if (problem.status !== 404) throw problem;
  return null;
});

/** Every page of a list, newest first. */
export async function listAll(path) {
  const items = [];
  let cursor = null;
  do {
    const page = await call({ path, query: { limit: 1000, cursor } });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** The first row of a download, or null. The rest is never fetched. */
export async function firstRow(path) {
  const reader = (await send({ path })).body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (!text.includes("\n")) {
    const { value, done } = await reader.read();
    if (done) return null;
    text += value;
  }
  await reader.cancel();
  return JSON.parse(text.slice(0, text.indexOf("\n")));
}

/** The live model and scoring, or null while there is no live model. */
export const liveSettings = (graph) => graph.live_model && call({ path: graphPath(graph, "live") });
