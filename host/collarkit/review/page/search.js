// Finding more like the marked events, and saying yes or no to each with one key.

import { change } from "./actions.js";
import { clockTime, complain, say } from "./format.js";
import { endMarking } from "./marking.js";
import { play, seek } from "./player.js";
import { get } from "./server.js";
import { labelAt, state, update } from "./state.js";
import { closeUp } from "./view.js";

const LEAD_S = 1;
let isBusy = false;

/** The behaviour to look for: that of the label at the playhead, or else the chosen one. */
export const soughtName = () => state.search?.name ?? labelAt(state.time)?.name ?? state.behaviour;

export async function find(name = soughtName()) {
  endMarking();
  if (!state.work.labels.some((label) => label.name === name)) {
    return complain("label one example first");
  }
  say(`Looking for more ${name}…`);
  const { matches } = await get("similar", { name });
  update({ search: matches.length ? { name, matches, index: 0 } : null, behaviour: name });
  if (matches.length) showMatch(0);
  else say(`There is nowhere left to look for ${name}.`);
}

export function stopSearching() {
  update({ search: null });
  say("");
}

export function showMatch(index) {
  endMarking();
  update({ search: { ...state.search, index } });
  const match = state.search.matches[index];
  closeUp(match);
  seek(match.start - LEAD_S);
  play(match.end + LEAD_S);
  say(
    `Is this ${state.search.name}, at ${
      clockTime(match.start)
    }? Press Enter for yes, or X for no.`,
  );
}

/** Label or dismiss the match on show, and search again with what that taught. */
export async function answer(isYes) {
  // A second press must not answer for a match that has not been shown yet.
  if (!state.search || isBusy) return;
  const { name, matches, index } = state.search;
  const { start, end } = matches[index];
  isBusy = true;
  try {
    if (await change(isYes ? "mark" : "dismiss", { start, end, name }, "")) await find(name);
  } finally {
    isBusy = false;
  }
}
