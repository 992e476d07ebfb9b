// Where things are. An item, block or shape, has an origin (x, y) and a rotation about it, in degrees.

// The distance between neighbouring seats. A plan in other units is scaled to this while it is edited.
export const PITCH = 30;

export function turn({ x, y }, degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return { x: x * cos - y * sin, y: x * sin + y * cos };
}

export function toPlan(item, point) {
  const { x, y } = turn(point, item.rotation);
  return { x: item.x + x, y: item.y + y };
}

export const toItem = (item, { x, y }) => turn({ x: x - item.x, y: y - item.y }, -item.rotation);

export function boxAround(points, margin = 0) {
  let [left, top, right, bottom] = points.length ? [Infinity, Infinity, -Infinity, -Infinity] : [0, 0, 0, 0];
  for (const { x, y } of points) {
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
  }
  const [width, height] = [right - left + 2 * margin, bottom - top + 2 * margin];
  return { x: left - margin, y: top - margin, width, height };
}

const seatBoxes = new WeakMap();

// The item's box, before it is moved and turned.
export function ownBox(item) {
  const { kind, seats, width, height } = item;
  if (kind === "rectangle") return { x: 0, y: 0, width, height };
  if (kind === "ellipse") return { x: -width / 2, y: -height / 2, width, height };
  if (kind === "polygon") return boxAround(item.points.map(([x, y]) => ({ x, y })));
  if (kind === "text") {
    const reach = Math.max(item.text.length, 2) * item.text_size * 0.32;
    const [x, y] = [item.text_x - reach, item.text_y - item.text_size * 0.7];
    return { x, y, width: 2 * reach, height: item.text_size * 1.4 };
  }
  if (!seatBoxes.has(seats)) seatBoxes.set(seats, boxAround(seats, PITCH * 0.6));
  return seatBoxes.get(seats);
}

export const middle = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

export const centreOf = (item) => toPlan(item, middle(ownBox(item)));

export function planBox(items, margin = 0) {
  const corners = items.flatMap((item) => {
    const { x, y, width, height } = ownBox(item);
    return [x, x + width].flatMap((across) => [y, y + height].map((down) => toPlan(item, { x: across, y: down })));
  });
  return boxAround(corners, margin);
}

export function centredAt(item, { x, y }) {
  const now = centreOf(item);
  return { ...item, x: item.x + x - now.x, y: item.y + y - now.y };
}

export function rotatedTo(item, degrees) {
  const rotation = (((degrees % 360) + 540) % 360) - 180;
  return centredAt({ ...item, rotation }, centreOf(item));
}

export const canResize = (item) => item.kind === "rectangle" || item.kind === "ellipse";

// The centre stays, so a stage remains in line with its seats.
export function resizedTo(item, width, height) {
  const next = { ...item, width: Math.max(width, PITCH / 5), height: Math.max(height, PITCH / 5) };
  const { x, y } = middle(ownBox(next));
  return centredAt({ ...next, text_x: x, text_y: y }, centreOf(item));
}
