// From the server's plan to a hall, and from a hall to the JSON that the importer reads.

import { PITCH, toPlan } from "./geometry.js";
import { blocksOf, isBlock, newId, newStage, withItem } from "./hall.js";

const LENGTHS = ["x", "y", "width", "height", "text_x", "text_y", "text_size"];

function scaled(shape, convert) {
  const lengths = Object.fromEntries(LENGTHS.map((name) => [name, convert(shape[name])]));
  return { ...shape, ...lengths, points: shape.points.map((point) => point.map(convert)) };
}

// A stored plan does not know its blocks, so each section becomes one.
export function hallFrom({ seats, zones, shapes, pitch, palette }) {
  const inward = (length) => (length * PITCH) / pitch;
  const blocks = new Map();
  for (const { section, ...seat } of seats) {
    if (!blocks.has(section)) {
      blocks.set(section, { kind: "block", id: newId(), section, x: 0, y: 0, rotation: 0, seats: [], removed: [] });
    }
    const block = blocks.get(section);
    block.seats.push({ ...seat, id: `${block.id}.${block.seats.length}`, x: inward(seat.x), y: inward(seat.y) });
  }
  const hall = {
    pitch,
    zones: zones.length ? zones : [{ name: "Standard", colour: palette[0], for_sale: true }],
    items: [...shapes.map((shape) => ({ ...scaled(shape, inward), id: newId(), stored: shape })), ...blocks.values()],
  };
  return hall.items.length ? hall : withItem(hall, newStage(hall));
}

export function planFrom(hall) {
  const outward = (length) => Number(((length * hall.pitch) / PITCH).toFixed(6));
  const sections = new Map();
  for (const block of blocksOf(hall)) {
    if (!sections.has(block.section)) sections.set(block.section, new Map());
    const rows = sections.get(block.section);
    for (const seat of block.seats) {
      const { x, y } = toPlan(block, seat);
      const { number, zone, access, restricted_view, row_label, seat_label } = seat;
      if (!rows.has(seat.row)) rows.set(seat.row, { row_number: seat.row, seats: [] });
      rows.get(seat.row).seats.push({
        seat_number: number, category: zone, position: { x: outward(x), y: outward(y) },
        access, restricted_view, row_label, seat_label,
      });
    }
  }
  const zones = [...sections].map(([name, rows]) => ({ name, rows: [...rows.values()] }));
  zones[0].areas = hall.items.filter((item) => !isBlock(item)).map((shape) => area(exact(shape, outward)));
  const categories = hall.zones.map(({ name, colour, for_sale }) => ({ name, color: colour, for_sale }));
  return { categories, zones };
}

// Scaling there and back rounds, and an untouched shape must not count as changed.
function exact(shape, outward) {
  const now = scaled(shape, outward);
  const { stored } = shape;
  if (!stored) return now;
  for (const name of LENGTHS) if (Math.abs(now[name] - stored[name]) < 1e-5) now[name] = stored[name];
  return { ...now, points: stored.points };
}

const area = (shape) => ({
  shape: shape.kind,
  position: { x: shape.x, y: shape.y },
  rotation: shape.rotation,
  color: shape.filled ? "#dddddd" : "transparent",
  is_stage: shape.is_stage,
  text: { text: shape.text, position: { x: shape.text_x, y: shape.text_y }, size: shape.text_size },
  rectangle: { width: shape.width, height: shape.height },
  ellipse: { radius: { x: shape.width / 2, y: shape.height / 2 } },
  polygon: { points: shape.points.map(([x, y]) => ({ x, y })) },
});
