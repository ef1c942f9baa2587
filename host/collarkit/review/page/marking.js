// Labelling with a behaviour's key: held while it happens, or tapped at its start and its end.

import { amount, say } from "./format.js";
import { edit } from "./server.js";
import { hasPicture, onChange, state, update } from "./state.js";

const HOLD_MS = 300;
const SAVE_EVERY_MS = 700;
const SHORTEST_S = 0.05;

/** Start this behaviour, or end it if it is under way. Any other that is under way ends. */
export function press(name) {
  const wasUnderWay = state.marking?.name === name;
  endMarking();
  if (wasUnderWay) return;
  const now = performance.now();
  const marking = {
    name,
    from: state.time,
    pressedAt: now,
    savedAt: now,
    id: crypto.randomUUID(),
  };
  update({ marking, behaviour: name });
  say(`Marking ${name}. Let go of its key, or tap it again, where it ends.`);
}

export function release(name) {
  const { marking } = state;
  const wasHeld = marking?.name === name && performance.now() - marking.pressedAt > HOLD_MS;
  if (wasHeld && state.time !== marking.from) endMarking();
}

export function endMarking() {
  if (!state.marking) return;
  const { start, end, name } = markedSpan();
  const saving = save();
  update({ marking: null });
  say("");
  saving?.then((isSaved) => isSaved && say(`Labelled ${amount(end - start)} of ${name}.`));
}

export function markedSpan() {
  const { from, name } = state.marking;
  return { start: Math.min(from, state.time), end: Math.max(from, state.time), name };
}

function save() {
  const { marking } = state;
  const span = markedSpan();
  marking.savedAt = performance.now();
  if (span.end - span.start < SHORTEST_S) return null;
  return edit("mark", { ...span, gesture: marking.id, follows_video: hasPicture(marking.from) });
}

// A label is saved as it grows, so that a closed tab does not lose it.
onChange(async (changes) => {
  const { marking } = state;
  if (!marking || !("time" in changes)) return;
  if (state.isPlaying && performance.now() - marking.savedAt < SAVE_EVERY_MS) return;
  if (marking.isSaving) return;
  marking.isSaving = true;
  const isSaved = await save();
  marking.isSaving = false;
  // After a refusal, the next save would overwrite what another tab did.
  if (isSaved === false && state.marking === marking) update({ marking: null });
});

addEventListener("pagehide", endMarking);
