// What the buttons do, by their `data-action`. The keyboard calls the same functions.

import { counted } from "./dom.js";
import {
  copyOf, countSeats, newBlock, newLabel, newStage, partOf, withItem, withoutItem, withoutSeats,
} from "./hall.js";
import { wholeRows, wholeSections } from "./selecting.js";

export function overLimit(editor, seats) {
  const { maxSeats } = editor.settings;
  if (seats <= maxSeats) return "";
  return `That makes ${counted(seats, "seat")}, and the builder takes up to ${counted(maxSeats, "seat")}. Import a file for a larger venue.`;
}

export function actionsFor({ editor, canvas, complain }) {
  function add(item, before = editor.hall) {
    const hall = withItem(before, item);
    const problem = overLimit(editor, countSeats(hall));
    if (problem) return complain(problem);
    editor.edit(hall);
    editor.selectItem(item.id);
    canvas.reveal(item);
  }

  return {
    addBlock: () => add(newBlock(editor.hall)),
    addLabel: () => add(newLabel(editor.hall)),
    stage() {
      const stage = editor.hall.items.find((item) => item.is_stage);
      if (!stage) return add(newStage(editor.hall));
      editor.selectItem(stage.id);
      canvas.reveal(stage);
    },
    copy: () => editor.item && add(copyOf(editor.hall, editor.item)),
    remove() {
      if (editor.item) editor.edit(withoutItem(editor.hall, editor.item));
      else if (editor.seatIds.size) editor.edit(withoutSeats(editor.hall, editor.seatIds));
      canvas.element.focus({ preventScroll: true });
    },
    split() {
      const ids = editor.seatIds;
      add(partOf(editor.chosen[0].block, (seat) => ids.has(seat.id)), withoutSeats(editor.hall, ids));
    },
    blocks: () => editor.selectItem(null),
    seats: () => editor.selectSeats([]),
    deselect: () => (editor.mode === "seats" ? editor.selectSeats([]) : editor.selectItem(null)),
    seatsOfBlock: () => editor.selectSeats(editor.item.seats.map(({ id }) => id)),
    wholeRows: () => editor.selectSeats(wholeRows(editor, editor.seatIds)),
    wholeSections: () => editor.selectSeats(wholeSections(editor, editor.seatIds)),
    allSeats: () => editor.selectSeats(editor.seats.keys()),
    undo: () => editor.undo(),
    redo: () => editor.redo(),
  };
}
