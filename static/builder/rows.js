// Makes a block's seats from its description.

import { PITCH } from "./geometry.js";

const ROW_DEPTH = 36;
// How much of a circle the front row covers at the strongest curve.
const FULL_CURVE = (Math.PI * 2) / 3;

export const USUAL_ROWS = {
  rows: 6, perRow: 12, curve: 0, rowStyle: "letters", firstRow: "A", skipIO: false,
  numbering: "left", firstSeat: 1, aisles: "",
};

function letterAfter(name) {
  if (!name) return "A";
  const [start, last] = [name.slice(0, -1), name.at(-1)];
  return last === "Z" ? `${letterAfter(start)}A` : start + String.fromCharCode(last.charCodeAt(0) + 1);
}

export function rowAfter(name, { rowStyle, skipIO }) {
  if (rowStyle === "numbers") return String(Number(name) + 1);
  do name = letterAfter(name);
  while (skipIO && /[IO]/.test(name));
  return name;
}

const readAisles = (text) => text.split(/[\s,;]+/).filter(Boolean).map(Number);

// The field at fault and why, or nothing.
export function faultIn({ rowStyle, firstRow, aisles, perRow }) {
  if (rowStyle === "letters" && !/^[A-Z]{1,3}$/.test(firstRow)) return ["firstRow", "Start the rows with a letter, such as A or AA."];
  if (rowStyle === "numbers" && !/^\d{1,4}$/.test(firstRow)) return ["firstRow", "Start the rows with a number, such as 1."];
  if (!readAisles(aisles).every((after) => Number.isInteger(after) && after >= 1 && after < perRow)) {
    return ["aisles", `An aisle needs a seat on each side. Give numbers below ${perRow}, with commas between them.`];
  }
  return null;
}

function seatNumber(index, { numbering, perRow, firstSeat }) {
  const half = Math.ceil(perRow / 2);
  const [odd, even] = [firstSeat + 1 - (firstSeat % 2), firstSeat + (firstSeat % 2)];
  switch (numbering) {
    case "right": return firstSeat + perRow - 1 - index;
    case "outwards": return index < half ? odd + 2 * (half - 1 - index) : even + 2 * (index - half);
    case "twos-left": return firstSeat + 2 * index;
    case "twos-right": return firstSeat + 2 * (perRow - 1 - index);
    default: return firstSeat + index;
  }
}

// The origin is the middle of the front row, and the stage is above it. A seat keeps its zone and marks,
// or stays removed, for as long as its slot in the grid exists.
export function laidOut(block) {
  const { layout } = block;
  const aisles = [...new Set(readAisles(layout.aisles))];
  const width = (layout.perRow - 1 + aisles.length) * PITCH;
  const radius = layout.curve && width ? width / ((FULL_CURVE * layout.curve) / 100) : 0;
  const before = new Map(block.seats.map((seat) => [seat.id, seat]));
  const removed = new Set(block.removed);
  const zones = new Set(block.seats.map((seat) => seat.zone));
  const zone = zones.size === 1 ? block.seats[0].zone : block.zone;
  const seats = [];
  for (let line = 0, row = layout.firstRow; line < layout.rows; line++, row = rowAfter(row, layout)) {
    for (let index = 0; index < layout.perRow; index++) {
      const id = `${block.id}.${line}.${index}`;
      if (removed.has(id)) continue;
      const along = (index + aisles.filter((after) => after <= index).length) * PITCH - width / 2;
      const reach = radius + line * ROW_DEPTH;
      const spot = radius
        ? { x: reach * Math.sin(along / reach), y: reach * Math.cos(along / reach) - radius }
        : { x: along, y: reach };
      const marks = before.get(id) ?? { zone, access: "", restricted_view: false };
      seats.push({ ...marks, ...spot, id, row, number: String(seatNumber(index, layout)) });
    }
  }
  return { ...block, seats };
}
