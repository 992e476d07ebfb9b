// Keeps the SVG in step with the editor. An item that has only moved is not drawn again.

import { svg } from "./dom.js";
import { SEAT_RADIUS, drawBlock, drawShape } from "./draw.js";
import { PITCH, canResize, ownBox, planBox, toPlan } from "./geometry.js";
import { isBlock } from "./hall.js";
import { Viewport } from "./viewport.js";

// In pixels, whatever the zoom.
const HANDLE = 7;
const STALK = 26;
const SMALLEST_NUMBERED_SEAT = 17;

const placing = ({ x, y, rotation }) => `translate(${x} ${y}) rotate(${rotation})`;

export class Canvas {
  #drawn = new Map();

  constructor(element, editor) {
    Object.assign(this, { element, editor });
    for (const name of ["shapes", "blocks", "handles", "aids"]) this[name] = svg("g", { class: name });
    this.rings = svg("path", { class: "rings" });
    this.clashes = svg("path", { class: "clashes" });
    element.append(this.shapes, this.blocks, this.clashes, this.rings, this.handles, this.aids);
    this.viewport = new Viewport(element, {
      pitch: PITCH,
      bounds: () => planBox(editor.hall.items, 2 * PITCH),
      onChange: () => {
        element.classList.toggle("far", this.viewport.scale * PITCH < SMALLEST_NUMBERED_SEAT);
        this.#drawHandles();
      },
    });
    editor.onChange(() => this.#draw());
  }

  reveal(item) {
    if (!this.viewport.shows(planBox([item], PITCH))) this.viewport.fit();
  }

  #draw() {
    const { hall, mode, chosen, duplicates } = this.editor;
    this.element.dataset.mode = mode;
    const gone = new Set(this.#drawn.keys());
    for (const item of hall.items) {
      gone.delete(item.id);
      this.#drawItem(item, hall.zones);
    }
    for (const id of gone) {
      this.#drawn.get(id).group.remove();
      this.#drawn.delete(id);
    }
    this.rings.setAttribute("d", this.#rings(chosen));
    this.clashes.setAttribute("d", this.#rings(duplicates.flat(), true));
    this.#drawHandles();
  }

  #drawItem(item, zones) {
    let drawn = this.#drawn.get(item.id);
    if (!drawn) {
      this.#drawn.set(item.id, (drawn = { group: svg("g", { "data-item": item.id }), from: [] }));
      (isBlock(item) ? this.blocks : this.shapes).append(drawn.group);
    }
    const from = isBlock(item) ? [item.seats, item.section, zones] : [item];
    if (from.some((part, index) => part !== drawn.from[index])) {
      drawn.group.replaceChildren(...(isBlock(item) ? drawBlock(item, zones) : drawShape(item)));
      drawn.from = from;
    }
    if (drawn.placing !== placing(item)) drawn.group.setAttribute("transform", (drawn.placing = placing(item)));
  }

  #rings(entries, struck = false) {
    const now = new Map(this.editor.hall.items.map((item) => [item.id, item]));
    const r = SEAT_RADIUS + 2;
    const ring = `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
    const stroke = struck ? `${ring}m${r * 0.3},${r * 0.7}l${r * 1.4},${-r * 1.4}` : ring;
    return entries
      .map(({ block, seat }) => toPlan(now.get(block.id), seat))
      .map(({ x, y }) => `M${x.toFixed(1)},${y.toFixed(1)}${stroke}`)
      .join("");
  }

  #drawHandles() {
    const { item } = this.editor;
    this.handles.replaceChildren();
    if (!item) return;
    const box = ownBox(item);
    const [r, stalk] = [HANDLE / this.viewport.scale, STALK / this.viewport.scale];
    const [cx, cy] = [box.x + box.width / 2, box.y - stalk];
    this.handles.setAttribute("transform", placing(item));
    const knob = svg("circle", { cx, cy, r, "data-handle": "rotate" });
    knob.append(svg("title", {}, "Drag to rotate"));
    this.handles.append(svg("rect", { ...box, class: "frame" }), svg("path", { d: `M${cx},${cy}v${stalk}`, class: "frame" }), knob);
    if (canResize(item)) {
      const corner = { x: box.x + box.width - r, y: box.y + box.height - r };
      this.handles.append(svg("rect", { ...corner, width: 2 * r, height: 2 * r, "data-handle": "resize" }));
    }
  }
}
