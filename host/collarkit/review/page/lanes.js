// Where things are on the timeline, in CSS pixels.

import { state } from "./state.js";

export const canvas = document.querySelector("canvas");
export const GUTTER = 84;

/** Each lane that there is, by name, with its top and its height. */
export function lanes() {
  const { video, model, has_gyro: hasGyro } = state.recording;
  const heights = {
    map: 16,
    ruler: 18,
    shakes: video ? 24 : 0,
    labels: 36,
    guesses: model ? 36 : 0,
  };
  const left = canvas.clientHeight - Object.values(heights).reduce((a, b) => a + b);
  const signals = hasGyro ? { movement: 0.58 * left, turning: 0.42 * left } : { movement: left };
  const { map, ruler, shakes, labels, guesses } = heights;
  const found = {};
  let top = 0;
  for (
    const [name, height] of Object.entries({ map, ruler, shakes, ...signals, labels, guesses })
  ) {
    if (height) found[name] = { top, height };
    top += height;
  }
  return found;
}

export const laneAt = (y) => Object.entries(lanes()).findLast(([, lane]) => y >= lane.top)?.[0];

/** Turns times into places and back, for the view or another stretch. */
export function scale({ start, end } = state.view) {
  const perSecond = (canvas.clientWidth - GUTTER) / (end - start);
  return {
    perSecond,
    x: (time) => GUTTER + (time - start) * perSecond,
    time: (x) => start + (x - GUTTER) / perSecond,
  };
}
