// What the side shows while nothing is selected: the hall's blocks and zones.

import { byId, svg } from "./dom.js";
import { blocksOf, everySeat } from "./hall.js";
import { seatsWhere } from "./selecting.js";
import { editZone } from "./zones.js";

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const entry = (onclick, count, ...name) =>
  element("button", { type: "button", className: "entry", onclick }, ...name, element("span", {}, count.toLocaleString("en")));

export function runHallPanel({ editor, canvas }) {
  function blockLine(block) {
    const [first, last] = [block.seats[0].row, block.seats.at(-1).row];
    const rows = first && (first === last ? `, row ${first}` : `, rows ${first}–${last}`);
    const choose = () => {
      if (editor.mode === "seats") editor.selectSeats(block.seats.map(({ id }) => id));
      else editor.selectItem(block.id);
      canvas.reveal(block);
      canvas.element.focus({ preventScroll: true });
    };
    return element("li", {}, entry(choose, block.seats.length, block.section + rows));
  }

  function zoneLine(zone, count) {
    const swatch = svg("svg", { viewBox: "-1 -1 2 2", "aria-hidden": true });
    swatch.append(svg("circle", { r: 1, fill: zone.colour }));
    const choose = () => editor.selectSeats(seatsWhere(editor, ({ seat }) => seat.zone === zone.name));
    const change = { type: "button", ariaLabel: `Change zone ${zone.name}`, onclick: () => editZone(editor, zone) };
    const name = zone.name + (zone.for_sale ? "" : " (not for sale)");
    return element("li", {}, entry(choose, count, swatch, name), element("button", change, "Change"));
  }

  editor.onChange(() => {
    const panel = byId("hall-panel");
    panel.hidden = Boolean(editor.item || editor.seatIds.size);
    if (panel.hidden) return;
    const { hall } = editor;
    const sizes = new Map();
    for (const { seat } of everySeat(hall)) sizes.set(seat.zone, (sizes.get(seat.zone) ?? 0) + 1);
    byId("welcome").hidden = sizes.size > 0;
    byId("contents").hidden = !sizes.size;
    byId("block-list").replaceChildren(...blocksOf(hall).map(blockLine));
    byId("zone-list").replaceChildren(...hall.zones.map((zone) => zoneLine(zone, sizes.get(zone.name) ?? 0)));
  });
}
