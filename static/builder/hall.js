// The hall being edited: `items` (blocks of seats, and shapes) and `zones`.
// Nothing is changed in place. Each edit returns a new hall, which is what makes undo cheap.

import { PITCH, centredAt, middle, planBox } from "./geometry.js";
import { USUAL_ROWS, laidOut, rowAfter } from "./rows.js";

export const isBlock = (item) => item?.kind === "block";
export const blocksOf = (hall) => hall.items.filter(isBlock);
export const countSeats = (hall) => blocksOf(hall).reduce((sum, block) => sum + block.seats.length, 0);
export const newId = () => Math.random().toString(36).slice(2, 10);

export const tidy = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
// The server takes names that differ only in case for the same section or zone.
export const nameKey = (text) => tidy(text).toLowerCase();
export const rowKey = (block, seat) => `${nameKey(block.section)}\n${seat.row}`;

export function seatName(block, seat) {
  const row = seat.row_label || (seat.row && `Row ${seat.row}`);
  return [block.section, row, seat.seat_label || `Seat ${seat.number}`].filter(Boolean).join(", ");
}

export const everySeat = (hall) => blocksOf(hall).flatMap((block) => block.seats.map((seat) => ({ block, seat })));

export const withItem = (hall, item) => ({
  ...hall,
  items: hall.items.some(({ id }) => id === item.id)
    ? hall.items.map((other) => (other.id === item.id ? item : other))
    : [...hall.items, item],
});

export const withoutItem = (hall, item) => ({ ...hall, items: hall.items.filter(({ id }) => id !== item.id) });

function withBlocksOf(hall, ids, change) {
  const touched = (item) => isBlock(item) && item.seats.some((seat) => ids.has(seat.id));
  const items = hall.items.map((item) => (touched(item) ? change(item) : item));
  return { ...hall, items: items.filter((item) => !isBlock(item) || item.seats.length) };
}

// Seats that are named by hand no longer follow their block's description.
export const withSeats = (hall, ids, values) =>
  withBlocksOf(hall, ids, (block) => ({
    ...block,
    layout: "row" in values || "number" in values ? null : block.layout,
    seats: block.seats.map((seat) => (ids.has(seat.id) ? { ...seat, ...values } : seat)),
  }));

export const withoutSeats = (hall, ids) =>
  withBlocksOf(hall, ids, (block) => ({
    ...block,
    seats: block.seats.filter((seat) => !ids.has(seat.id)),
    removed: [...block.removed, ...block.seats.map((seat) => seat.id).filter((id) => ids.has(id))],
  }));

export function partOf(block, keep) {
  const id = newId();
  const seats = block.seats.filter(keep).map((seat, index) => ({ ...seat, id: `${id}.${index}` }));
  return { ...block, id, seats, layout: null, removed: [] };
}

export function copyOf(hall, item) {
  const x = item.x + planBox([item]).width + 2 * PITCH;
  const id = newId();
  if (!isBlock(item)) return { ...item, id, x, is_stage: false };
  const taken = new Set(blocksOf(hall).map((block) => nameKey(block.section)));
  const stem = item.section.replace(/ \d+$/, "").slice(0, 95);
  let count = 2;
  while (taken.has(nameKey(`${stem} ${count}`))) count++;
  const renamed = (seatId) => seatId.replace(item.id, id);
  const seats = item.seats.map((seat) => ({ ...seat, id: renamed(seat.id) }));
  return { ...item, id, x, seats, section: `${stem} ${count}`, removed: item.removed.map(renamed) };
}

// Behind all the others, carrying on the rows of the last block.
export function newBlock(hall) {
  const last = blocksOf(hall).at(-1);
  const section = last?.section ?? "Stalls";
  const used = new Set(
    everySeat(hall).filter(({ block }) => nameKey(block.section) === nameKey(section)).map(({ seat }) => seat.row),
  );
  const rowStyle = used.size && [...used].every((row) => /^\d{1,3}$/.test(row)) ? "numbers" : "letters";
  const layout = { ...USUAL_ROWS, ...last?.layout, rows: USUAL_ROWS.rows, rowStyle };
  const pattern = rowStyle === "numbers" ? /^\d+$/ : /^[A-Z]{1,2}$/;
  const inOrder = [...used].filter((row) => pattern.test(row)).sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  layout.firstRow = rowAfter(inOrder.at(-1) ?? "", layout);
  const all = planBox(hall.items);
  const [x, y] = [middle(all).x, all.y + all.height + 2 * PITCH];
  const zone = last?.seats.at(-1).zone ?? hall.zones[0].name;
  return laidOut({ kind: "block", id: newId(), section, zone, layout, x, y, rotation: 0, seats: [], removed: [] });
}

const SHAPE = {
  x: 0, y: 0, width: 0, height: 0, rotation: 0, points: [], text_x: 0, text_y: 0, text_size: 20,
  filled: true, is_stage: false,
};

function inFront(hall, shape) {
  const all = planBox(hall.items);
  return centredAt({ ...SHAPE, id: newId(), ...shape }, { x: middle(all).x, y: all.y - 2.5 * PITCH });
}

export const newStage = (hall) =>
  inFront(hall, { kind: "rectangle", text: "Stage", is_stage: true, width: 300, height: 70, text_x: 150, text_y: 35 });

export const newLabel = (hall) => inFront(hall, { kind: "text", text: "Entrance" });

// Every seat whose section, row and number another seat has too.
export function duplicatesIn(hall) {
  const named = new Map();
  for (const block of blocksOf(hall)) {
    const section = nameKey(block.section);
    for (const seat of block.seats) {
      const key = `${section}\n${seat.row}\n${seat.number}`;
      if (!named.has(key)) named.set(key, []);
      named.get(key).push({ block, seat });
    }
  }
  return [...named.values()].filter((same) => same.length > 1);
}
