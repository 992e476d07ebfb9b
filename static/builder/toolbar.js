// The bars around the canvas: the state of the buttons, the count, the hint and the duplicate names.

import { byId, counted, say } from "./dom.js";
import { countSeats, seatName } from "./hall.js";

const HINTS = {
  blocks: "Drag a block to move it, and its round handle to rotate it. Drag the floor to pan, and scroll to zoom.",
  seats: "Click a seat or drag a box; Shift adds more. Double-click for a row. Hold Space and drag to pan.",
};
const MARKS = { wheelchair: "wheelchair space", companion: "companion seat" };

export function runToolbar({ editor, canvas }) {
  const button = (action) => document.querySelector(`.toolbar [data-action="${action}"]`);

  editor.onChange(() => {
    const { duplicates, mode } = editor;
    for (const name in HINTS) button(name).ariaPressed = String(mode === name);
    button("undo").disabled = !editor.past.length;
    button("redo").disabled = !editor.future.length;
    say(byId("hint"), HINTS[mode]);
    say(byId("total"), counted(countSeats(editor.hall), "seat"));
    const first = duplicates[0]?.[0];
    const others = duplicates.length > 1 ? ` and ${counted(duplicates.length - 1, "other name")} are` : " is";
    const advice = "Change the section, the first row or the first seat of one block.";
    say(byId("duplicates"), first ? `“${seatName(first.block, first.seat)}”${others} used twice. ${advice}` : "");
  });

  canvas.element.addEventListener("pointerover", ({ target }) => {
    const seat = target.dataset.seat && editor.seats.get(target.dataset.seat)?.seat;
    const facts = seat ? [target.dataset.name, seat.zone, MARKS[seat.access], seat.restricted_view && "restricted view"] : [];
    say(byId("hover"), facts.filter(Boolean).join(" · "));
  });
}
