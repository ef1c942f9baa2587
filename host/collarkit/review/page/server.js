// Requests to the server, which does the work and saves it.

import { byId, complain } from "./format.js";
import { state, update } from "./state.js";

const NO_ANSWER =
  "The program has stopped, so nothing more can be saved. Run collar review again.";
let queue = Promise.resolve();
let unsaved = 0;

/** The server's answer. A refusal is thrown as an Error that has the answer's fields. */
async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    showSaved(NO_ANSWER, true);
    throw Object.assign(new Error(NO_ANSWER), { hasStopped: true });
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), answer);
  return answer;
}

export const get = (path, query = {}) => ask(`${path}?${new URLSearchParams(query)}`);

function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return ask(path, { method: "POST", headers, body: JSON.stringify(body), keepalive: true });
}

/** Each edit must name the revision that the one before it made, so they take turns. */
function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}

/** Make an edit, and resolve to whether it was saved. If not, the page says why. */
export async function edit(action, details = {}) {
  unsaved += 1;
  showSaved("Saving…");
  try {
    await inTurn(async () => {
      update({ work: await post("edit", { ...details, action, revision: state.work.revision }) });
    });
    if (unsaved === 1) showSaved(`Saved in ${state.recording.table}`);
    return true;
  } catch (error) {
    if (error.work) update({ work: error.work });
    if (!error.hasStopped) showSaved("The last edit was not made.", true);
    complain(error.message);
    return false;
  } finally {
    unsaved -= 1;
  }
}

/** Take up any edits from another tab. */
export function refresh() {
  return inTurn(async () => {
    const work = await get("work");
    if (work.revision !== state.work.revision) update({ work });
  });
}

export const write = (overwrite) => inTurn(() => post("write", { overwrite }));

export function showSaved(text, isProblem = false) {
  byId("saved").textContent = text;
  byId("saved").classList.toggle("problem", isProblem);
}

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
