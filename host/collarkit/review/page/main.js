// Starts the page. The signal comes first, and what takes the server longer follows.

import { connectControls } from "./controls.js";
import "./drawing.js";
import { byId, complain, say } from "./format.js";
import { openVideo } from "./player.js";
import "./pointer.js";
import { get, refresh, showSaved } from "./server.js";
import { update } from "./state.js";
import { showAll } from "./view.js";

addEventListener("unhandledrejection", (event) => {
  complain(event.reason.message);
  if (event.reason.hasStopped) event.preventDefault(); // that is no fault of the page
});

const [recording, work] = await Promise.all([get("recording"), get("work")]);
document.title = `${recording.name}: collar review`;
byId("title").textContent = recording.name;
byId("watching").hidden = !recording.video;
showSaved(`Every edit is saved at once in ${recording.table}`);
say(recording.notes.join(" "));
update({ recording, work });
showAll();
connectControls();
addEventListener("focus", () => refresh().catch((error) => complain(error.message)));

if (recording.video) {
  openVideo();
  get("shakes").then(update, (error) => complain(error.message));
}
if (recording.model) {
  get("guesses").then(update, (error) => update({ guessProblem: error.message }));
}
