// Clicks and drags on the canvas. Each kind of drag is a pair of `move` and `click`.

import { svg } from "./dom.js";
import { boxAround, centreOf, centredAt, resizedTo, rotatedTo, toItem, toPlan } from "./geometry.js";
import { withItem } from "./hall.js";
import { wholeRows } from "./selecting.js";

// In pixels.
const SLACK = 4;
const MAGNET = 6;
const ANGLE_STEP = 5;
const GUIDE_REACH = 100_000;

function pan({ viewport }, start, click) {
  return { move: (event) => viewport.drag(start, event), click };
}

// The centre snaps into line with the centres of other items. Alt drags freely.
function moveItem({ editor, viewport, aids }, start) {
  const { item } = editor;
  const from = centreOf(item);
  const others = editor.hall.items.filter((other) => other !== item).map(centreOf);
  return {
    move(event) {
      const now = viewport.at(event);
      const to = { x: Math.round(from.x + now.x - start.x), y: Math.round(from.y + now.y - start.y) };
      let guides = "";
      for (const axis of event.altKey ? [] : ["x", "y"]) {
        const near = others.find((other) => Math.abs(other[axis] - to[axis]) * viewport.scale < MAGNET);
        if (!near) continue;
        to[axis] = near[axis];
        guides += axis === "x" ? `M${to.x},${-GUIDE_REACH}V${GUIDE_REACH}` : `M${-GUIDE_REACH},${to.y}H${GUIDE_REACH}`;
      }
      aids.replaceChildren(svg("path", { class: "guide", d: guides }));
      editor.edit(withItem(editor.hall, centredAt(item, to)), "drag");
    },
  };
}

function rotateItem({ editor, viewport }) {
  const { item } = editor;
  const centre = centreOf(item);
  return {
    move(event) {
      const { x, y } = viewport.at(event);
      const degrees = (Math.atan2(x - centre.x, centre.y - y) * 180) / Math.PI;
      const step = event.altKey ? 1 : ANGLE_STEP;
      editor.edit(withItem(editor.hall, rotatedTo(item, Math.round(degrees / step) * step)), "drag");
    },
  };
}

function resizeItem({ editor, viewport }) {
  const { item } = editor;
  const centred = { ...centreOf(item), rotation: item.rotation };
  return {
    move(event) {
      const { x, y } = toItem(centred, viewport.at(event));
      editor.edit(withItem(editor.hall, resizedTo(item, Math.round(2 * x), Math.round(2 * y))), "drag");
    },
  };
}

function selectSeats({ editor, viewport, aids }, start, seatId, adding) {
  const kept = adding ? [...editor.seatIds] : [];
  const spots = [...editor.seats].map(([id, { block, seat }]) => ({ id, ...toPlan(block, seat) }));
  return {
    move(event) {
      const box = boxAround([start, viewport.at(event)]);
      aids.replaceChildren(svg("rect", { ...box, class: "lasso" }));
      const inside = ({ x, y }) => x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
      editor.selectSeats([...kept, ...spots.filter(inside).map(({ id }) => id)]);
    },
    click() {
      const others = kept.filter((id) => id !== seatId);
      editor.selectSeats(seatId && others.length === kept.length ? [...kept, seatId] : others);
    },
  };
}

export function listenToPointer(canvas) {
  const { element, editor, viewport, aids } = canvas;
  let drag = null;
  let spaceIsDown = false;
  let lastSeatId = null;

  function choose(event) {
    const start = viewport.at(event);
    const { handle, seat } = event.target.dataset;
    const itemId = event.target.closest("[data-item]")?.dataset.item;
    lastSeatId = seat;
    if (event.button || spaceIsDown) return pan(canvas, start);
    if (editor.mode === "seats") return selectSeats(canvas, start, seat, event.shiftKey || event.ctrlKey || event.metaKey);
    if (handle) return handle === "rotate" ? rotateItem(canvas) : resizeItem(canvas);
    if (!itemId) return pan(canvas, start, () => editor.selectItem(null));
    editor.selectItem(itemId);
    return moveItem(canvas, start);
  }

  function end() {
    drag = null;
    aids.replaceChildren();
    editor.endGesture();
  }

  element.addEventListener("pointerdown", (event) => {
    if (viewport.pinching) return end();
    element.focus({ preventScroll: true });
    drag = { ...choose(event), from: event, moved: false };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag) return;
    drag.moved ||= Math.hypot(event.clientX - drag.from.clientX, event.clientY - drag.from.clientY) > SLACK;
    if (drag.moved) drag.move(event);
  });
  element.addEventListener("pointerup", () => {
    if (drag && !drag.moved) drag.click?.();
    end();
  });
  element.addEventListener("pointercancel", end);
  element.addEventListener("contextmenu", (event) => event.preventDefault());
  // A double click goes one step further in: from a block to a seat, or from a seat to its row.
  element.addEventListener("dblclick", () => {
    if (!lastSeatId) return;
    editor.selectSeats(editor.mode === "seats" ? wholeRows(editor, [...editor.seatIds, lastSeatId]) : [lastSeatId]);
  });

  function noteSpace(down) {
    spaceIsDown = down;
    element.classList.toggle("panning", down);
  }
  window.addEventListener("keydown", (event) => {
    if (event.key !== " " || ![element, document.body].includes(event.target)) return;
    event.preventDefault();
    noteSpace(true);
  });
  window.addEventListener("keyup", (event) => event.key === " " && noteSpace(false));
  window.addEventListener("blur", () => noteSpace(false));
}
