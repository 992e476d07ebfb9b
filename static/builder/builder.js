// Starts the builder.

import { actionsFor } from "./actions.js";
import { Canvas } from "./canvas.js";
import { byId, say } from "./dom.js";
import { Editor } from "./editor.js";
import { hallFrom } from "./exchange.js";
import { runHallPanel } from "./hall-panel.js";
import { runItemPanel } from "./item-panel.js";
import { listenToKeys } from "./keyboard.js";
import { listenToPointer } from "./pointer.js";
import { rememberedHall, runSaving } from "./saving.js";
import { runSeatPanel } from "./seat-panel.js";
import { runToolbar } from "./toolbar.js";

const start = JSON.parse(byId("start").textContent);
const editor = new Editor(rememberedHall(start.proposal) ?? hallFrom(start), start);
const canvas = new Canvas(byId("canvas"), editor);
const complain = (message) => say(byId("complaint"), message);
const parts = { editor, canvas, complain };
const actions = actionsFor(parts);

editor.onChange(() => complain(""));
for (const run of [runToolbar, runHallPanel, runItemPanel, runSeatPanel, runSaving]) run(parts);
listenToPointer(canvas);
listenToKeys(canvas, actions);

byId("builder").addEventListener("click", ({ target }) => {
  const action = target.closest("[data-action]")?.dataset.action;
  if (!action) return;
  actions[action]();
  if (action === "addBlock" && editor.item) byId("item-panel").elements.section.select();
  else if (action === "addLabel") byId("item-panel").elements.text.select();
  else if (action !== "undo" && action !== "redo") canvas.element.focus({ preventScroll: true });
});
for (const form of document.querySelectorAll(".side form")) {
  form.addEventListener("submit", (event) => event.preventDefault());
}
