// One block or shape as SVG, in its own coordinates.

import { svg } from "./dom.js";
import { PITCH, ownBox } from "./geometry.js";
import { seatName } from "./hall.js";

export const SEAT_RADIUS = PITCH * 0.4;
const LETTERS = { wheelchair: "W", companion: "C" };

function isLight(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 150;
}

export function drawBlock(block, zones) {
  const groups = new Map(
    zones.map(({ name, colour }) => [name, svg("g", { fill: colour, class: isLight(colour) ? "pale" : "deep" })]),
  );
  const rows = new Map();
  for (const seat of block.seats) {
    const { x, y } = seat;
    const letters = (LETTERS[seat.access] ?? "") + (seat.restricted_view ? "R" : "");
    const text = letters || seat.number;
    const known = { "data-seat": seat.id, "data-name": seatName(block, seat) };
    const side = 2 * SEAT_RADIUS;
    groups.get(seat.zone).append(
      seat.access
        ? svg("rect", { ...known, x: x - SEAT_RADIUS, y: y - SEAT_RADIUS, width: side, height: side, rx: 4 })
        : svg("circle", { ...known, cx: x, cy: y, r: SEAT_RADIUS }),
      svg("text", { x, y, class: letters ? "letter" : "number", "font-size": Math.min(letters ? 14 : 11, 30 / text.length) }, text),
    );
    if (!rows.has(seat.row)) rows.set(seat.row, []);
    rows.get(seat.row).push(seat);
  }
  return [svg("rect", { ...ownBox(block), class: "grip" }), ...groups.values(), rowLabels(rows)];
}

function rowLabels(rows) {
  const labels = svg("g", { class: "row-labels" });
  for (const [name, seats] of rows) {
    const [first, last] = [seats[0], seats.at(-1)];
    const ends = seats.length > 1 ? [[first, seats[1]], [last, seats.at(-2)]] : [[first, { ...first, x: first.x + 1 }]];
    for (const [end, inner] of name ? ends : []) {
      const step = PITCH / (Math.hypot(end.x - inner.x, end.y - inner.y) || 1);
      const spot = { x: end.x + (end.x - inner.x) * step, y: end.y + (end.y - inner.y) * step };
      labels.append(svg("text", { ...spot, "font-size": Math.min(14, 40 / name.length) }, name));
    }
  }
  return labels;
}

export function drawShape(shape) {
  const { kind, width, height } = shape;
  const outlines = {
    rectangle: () => svg("rect", { width, height }),
    ellipse: () => svg("ellipse", { rx: width / 2, ry: height / 2 }),
    polygon: () => svg("polygon", { points: shape.points.join(" ") }),
    text: () => svg("rect", { ...ownBox(shape), class: "grip" }),
  };
  const group = svg("g", { class: `shape ${shape.is_stage ? "stage" : shape.filled ? "solid" : "outline"}` });
  group.append(outlines[kind](), svg("text", { x: shape.text_x, y: shape.text_y, "font-size": shape.text_size }, shape.text));
  return [group];
}
