// Ways to get from some seats to others. Each returns seat ids.

import { toPlan } from "./geometry.js";
import { nameKey, rowKey } from "./hall.js";

export const seatsWhere = (editor, test) => [...editor.seats.values()].filter(test).map(({ seat }) => seat.id);

function widened(editor, ids, keyOf) {
  const keys = new Set([...ids].map((id) => keyOf(editor.seats.get(id))));
  return seatsWhere(editor, (entry) => keys.has(keyOf(entry)));
}

export const wholeRows = (editor, ids) => widened(editor, ids, ({ block, seat }) => rowKey(block, seat));

export const wholeSections = (editor, ids) => widened(editor, ids, ({ block }) => nameKey(block.section));

// The nearest seat in a direction, favouring those straight ahead.
export function seatBeyond(editor, from, [dx, dy]) {
  const origin = toPlan(from.block, from.seat);
  let best = { cost: Infinity, id: from.seat.id };
  for (const [id, { block, seat }] of editor.seats) {
    const { x, y } = toPlan(block, seat);
    const ahead = (x - origin.x) * dx + (y - origin.y) * dy;
    const aside = Math.abs((x - origin.x) * dy - (y - origin.y) * dx);
    if (ahead > aside / 2 && ahead + 3 * aside < best.cost) best = { cost: ahead + 3 * aside, id };
  }
  return best.id;
}
