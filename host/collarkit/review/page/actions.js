// What the buttons and the keys do.

import { amount, byId, clockTime, complain, percent, say } from "./format.js";
import { endMarking } from "./marking.js";
import { pause, seek } from "./player.js";
import { edit, get, write } from "./server.js";
import { guessAt, hasPicture, labelAt, middle, state, toVideo, update } from "./state.js";
import { closeUp } from "./view.js";

let lastDoubt = null;

/** Make an edit, and say `done` if it was saved. */
export async function change(action, details, done) {
  endMarking();
  const isSaved = await edit(action, details);
  if (isSaved) say(done);
  return isSaved;
}

export function pairShake(at) {
  pause();
  if (!hasPicture()) return complain("first pause the video where a shake begins");
  const seen = toVideo(state.time);
  const done = `The video's ${clockTime(seen)} is now the signal's ${clockTime(at)}.`;
  return change("pair", { video_time: seen, at }, done);
}

/** Run `act` on the label at the playhead. */
export function withLabel(act) {
  const label = labelAt(state.time);
  return label ? act(label) : complain("click a label first");
}

/** Bring the start or the end of the nearest label to the playhead. */
export function moveEdge(edge) {
  const { time, work: { labels } } = state;
  const label = edge === "start"
    ? labels.find((each) => each.end > time)
    : labels.findLast((each) => each.start < time);
  if (!label || label.end < state.view.start || label.start > state.view.end) {
    return complain(`there is no label in view whose ${edge} could move here`);
  }
  const moved = { at: middle(label), start: label.start, end: label.end, [edge]: time };
  return change("move", moved, `Moved the ${edge} of ${label.name}.`);
}

export function goToLabel(direction) {
  const { time, work: { labels } } = state;
  const label = direction > 0
    ? labels.find((each) => each.start > time)
    : labels.findLast((each) => each.start < time - (state.isPlaying ? 1 : 0));
  endMarking();
  if (label) seek(label.start);
}

export function acceptGuess() {
  const guess = guessAt(state.time);
  if (!guess) return complain("there is no guess at the playhead");
  const { start, end, label: name } = guess;
  return change("accept", { start, end, name }, `Accepted ${amount(end - start)} of ${name}.`);
}

export function acceptAll() {
  return change("accept_all", state.view, "Accepted the guesses in view. Your own labels stay.");
}

export async function nextDoubt() {
  if (!state.recording.model) return complain("there is no model; give --model to collar review");
  endMarking();
  pause();
  // The playhead is put within a doubt, and another may begin before that place.
  const after = lastDoubt?.time === state.time ? lastDoubt.start : state.time - 0.001;
  const doubt = await get("doubt", { after });
  if (!doubt.count) return say("The model has no doubts, and agrees with all your labels.");
  closeUp(doubt);
  seek(Math.min(doubt.start + 0.5, middle(doubt)));
  lastDoubt = { start: doubt.start, time: state.time };
  const { label: guessed, confidence } = doubt.guess;
  const yours = doubt.label ? `you said ${doubt.label}` : "you have no label here";
  const its = guessed === "unknown" ? "does not know" : `says ${guessed} (${percent(confidence)})`;
  say(`Doubt ${doubt.number} of ${doubt.count}: the model ${its}, and ${yours}.`);
}

export async function addBehaviour(name) {
  const before = state.work.behaviours.length;
  if (!await change("add_behaviour", { name }, "")) return false;
  const { behaviours } = state.work;
  if (behaviours.length === before) say("That behaviour is in the list already.");
  else update({ behaviour: behaviours.at(-1).name });
  return true;
}

export function renameBehaviour(name) {
  const newName = prompt(`Rename every “${name}” to:`, name);
  if (newName) change("rename_behaviour", { name, new_name: newName }, `Renamed ${name}.`);
}

export async function writeRecording(overwrite = false) {
  endMarking();
  pause();
  say("Writing…");
  try {
    showWritten(await write(overwrite));
  } catch (error) {
    complain(error.is_taken ? "nothing was written" : error.message);
    if (error.is_taken && confirm(`${error.message}. Replace it?`)) await writeRecording(true);
  }
}

function showWritten(result) {
  say(`Wrote ${result.output}.`);
  const labelled = amount(result.labelled_seconds);
  byId("written-text").textContent = `Wrote ${result.output}, with ${labelled} labelled.`;
  byId("train").textContent = result.train;
  byId("train-background").textContent = result.train_with_background;
  byId("train-alone").hidden = !result.can_train_alone;
  byId("written").showModal();
}
