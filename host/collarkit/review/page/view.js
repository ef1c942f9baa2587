// The stretch of time that the timeline shows, and fetching the signal for it.

import { clamp, complain } from "./format.js";
import { get } from "./server.js";
import { extent, middle, state, update } from "./state.js";

const NARROWEST_S = 2;
const CLOSE_UP_S = 40;
let isFetching = false;

export const viewLength = () => state.view.end - state.view.start;

export function setView(start, length = viewLength()) {
  const whole = extent();
  length = clamp(length, NARROWEST_S, whole.end - whole.start);
  start = clamp(start, whole.start, whole.end - length);
  update({ view: { start, end: start + length } });
  fetchSignal();
}

export const showAll = () => setView(-Infinity, Infinity);

/** Zoom so that the time `around` stays where it is. A factor below 1 zooms in. */
export function zoom(factor, around = clamp(state.time, state.view.start, state.view.end)) {
  factor = Math.max(factor, NARROWEST_S / viewLength());
  setView(around - (around - state.view.start) * factor, viewLength() * factor);
}

export function keepInView(time) {
  if (time < state.view.start || time > state.view.end) setView(time - viewLength() / 10);
}

export function closeUp(span) {
  const length = Math.max(Math.min(viewLength(), CLOSE_UP_S), 1.5 * (span.end - span.start));
  setView(middle(span) - length / 2, length);
}

/** Fetch a view's width on each side too, so that panning shows no blank. */
async function fetchSignal() {
  const { view, signal } = state;
  const length = viewLength();
  const fits = signal && signal.start <= view.start && signal.end >= view.end &&
    Math.abs(Math.log(signal.length / length)) < 0.2;
  if (fits || isFetching) return;
  const query = { start: view.start - length, end: view.end + length, points: 3 * innerWidth };
  isFetching = true;
  try {
    update({ signal: { ...await get("signal", query), ...query, length } });
  } catch (error) {
    return complain(error.message);
  } finally {
    isFetching = false;
  }
  fetchSignal();
}
