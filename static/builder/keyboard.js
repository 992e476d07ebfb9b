// All that the pointer does on the canvas, by keys.

import { PITCH, rotatedTo, toPlan } from "./geometry.js";
import { withItem } from "./hall.js";
import { seatBeyond } from "./selecting.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TYPING = "input:not([type=checkbox], [type=range], [type=color]), textarea";

export function listenToKeys({ element, editor, viewport }, actions) {
  function arrow(direction, shift) {
    const [dx, dy] = direction;
    const { item } = editor;
    if (item) {
      const step = shift ? PITCH : PITCH / 6;
      editor.edit(withItem(editor.hall, { ...item, x: item.x + dx * step, y: item.y + dy * step }), "nudge");
    } else if (editor.mode === "seats" && editor.seats.size) {
      const from = editor.chosen.at(-1);
      const id = from ? seatBeyond(editor, from, direction) : editor.seats.keys().next().value;
      editor.selectSeats([...(shift ? editor.seatIds : [])].filter((other) => other !== id).concat(id));
      const { block, seat } = editor.seats.get(id);
      if (!viewport.shows(toPlan(block, seat))) viewport.centre(toPlan(block, seat));
    } else {
      viewport.centre({ x: viewport.x + (dx * 60) / viewport.scale, y: viewport.y + (dy * 60) / viewport.scale });
    }
  }

  function rotate(degrees) {
    const { item } = editor;
    if (item) editor.edit(withItem(editor.hall, rotatedTo(item, item.rotation + degrees)), "turn");
  }

  function commandFor({ key, shiftKey, ctrlKey, metaKey, altKey, target }) {
    const letter = key.toLowerCase();
    if (altKey || target.matches(TYPING)) return null;
    if (ctrlKey || metaKey) {
      return { z: shiftKey ? actions.redo : actions.undo, y: actions.redo, a: actions.allSeats, d: actions.copy }[letter];
    }
    if (target !== element) return null;
    if (ARROWS[key]) return () => arrow(ARROWS[key], shiftKey);
    return {
      delete: actions.remove, backspace: actions.remove, escape: actions.deselect, m: actions.blocks, s: actions.seats,
      r: () => rotate(shiftKey ? -5 : 5), 0: () => viewport.fit(),
      "+": () => viewport.step(1), "=": () => viewport.step(1), "-": () => viewport.step(-1),
    }[letter];
  }

  document.addEventListener("keydown", (event) => {
    const command = event.key && commandFor(event);
    if (!command) return;
    event.preventDefault();
    command();
  });
}
