// Improves the seat form, which works without it: zoom, arrow keys, a running total and live seats.

import { makeSigns } from "./map-signs.js";

const POLL_MS = 1000;
// In screen pixels: below these, numbers cannot be read and a finger cannot pick one seat.
const READABLE = 14;
const TOUCHABLE = 20;
const COMFORTABLE = 30;
const DRAG = 6;

const form = document.forms.seats;
const viewport = form.querySelector(".viewport");
const map = form.querySelector(".map");
const seats = [...map.querySelectorAll("input")];
const say = (key, values = {}) => form.dataset[key].replace(/{(\w+)}/g, (_, name) => values[name]);
const nameOf = (seat) => seat.getAttribute("aria-label") ?? seat.parentElement.textContent.trim();
const middleOf = (box) => ({ x: box.left + box.width / 2, y: box.top + box.height / 2 });

// The running total

const prices = JSON.parse(form.dataset.prices);
const money = new Intl.NumberFormat(document.documentElement.lang, {
  style: "currency",
  currency: form.dataset.currency,
  minimumFractionDigits: form.dataset.decimals,
  maximumFractionDigits: form.dataset.decimals,
});
const hint = form.querySelector(".hint");
const firstHint = hint.textContent;
const chosen = () => [...form.querySelectorAll("[name=seat]:checked")];

function showTotal(warning = "") {
  const picked = chosen();
  const minor = picked.reduce((sum, seat) => sum + prices[seat.classList[0].slice(1)], 0);
  const total = money.format(minor / 10 ** form.dataset.decimals);
  form.querySelector(".total").textContent = picked.length ? say("sayCount", { count: picked.length, total }) : "";
  form.querySelector(".basket").classList.toggle("empty", !picked.length && !warning);
  hint.textContent = warning || (picked.length ? nameOf(lastTicked?.checked ? lastTicked : picked.at(-1)) : firstHint);
  hint.classList.toggle("urgent", Boolean(warning));
}

let lastTicked;
form.addEventListener("change", ({ target }) => {
  const tooMany = target.checked && chosen().length > form.dataset.most;
  if (tooMany) target.checked = false;
  else lastTicked = target;
  showTotal(tooMany ? say("sayMost") : "");
});
form.addEventListener("submit", (event) => {
  if (chosen().length) return;
  event.preventDefault();
  showTotal(firstHint);
});

// Seat and price on hover or focus

const tip = Object.assign(document.createElement("p"), { className: "tip", hidden: true, ariaHidden: "true" });
form.append(tip);

function showTip(seat) {
  tip.hidden = seat?.name !== "seat";
  if (tip.hidden) return;
  tip.textContent = nameOf(seat) + (seat.disabled ? ` (${say("sayTaken")})` : "");
  const box = seat.getBoundingClientRect();
  const left = middleOf(box).x - tip.offsetWidth / 2;
  tip.style.left = `${Math.max(4, Math.min(left, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${box.top - tip.offsetHeight - 8}px`;
}

viewport.addEventListener("pointerover", (event) => event.pointerType === "mouse" && showTip(event.target));
for (const leaving of ["pointerleave", "focusout", "panzoomchange"]) {
  viewport.addEventListener(leaving, () => showTip(map.querySelector(":focus-visible")), true);
}
addEventListener("scroll", () => showTip(map.querySelector(":focus-visible")), { passive: true });

// One tab stop, and arrow keys within it

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let tabStop;

function makeTabStop(seat) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = seat;
  if (seat) seat.tabIndex = 0;
}

function nearestFree(from, [dx, dy] = [0, 0]) {
  const start = middleOf(from.getBoundingClientRect());
  let best;
  let lowest = Infinity;
  for (const seat of seats) {
    if (seat.disabled || seat === from) continue;
    const at = middleOf(seat.getBoundingClientRect());
    const [x, y] = [at.x - start.x, at.y - start.y];
    const ahead = dx || dy ? x * dx + y * dy : Math.hypot(x, y);
    const aside = Math.abs(x * dy - y * dx);
    // Straying from the line costs more than going far along it, so a row is followed past taken seats.
    const cost = ahead + 4 * aside;
    if (ahead > aside / 4 && cost < lowest) [best, lowest] = [seat, cost];
  }
  return best;
}

map.addEventListener("keydown", (event) => {
  const free = () => seats.filter((seat) => !seat.disabled);
  const ends = { Home: () => free()[0], End: () => free().at(-1) };
  if (!DIRECTIONS[event.key] && !ends[event.key]) return;
  event.preventDefault();
  (ends[event.key]?.() ?? nearestFree(event.target, DIRECTIONS[event.key]))?.focus({ preventScroll: true });
});
map.addEventListener("focusin", ({ target }) => {
  makeTabStop(target);
  if (!target.matches(":focus-visible")) return;
  showTip(target);
  // The page scrolls last, once a zoomed map has moved to the seat. The stylesheet keeps it clear of the bar.
  requestAnimationFrame(() => requestAnimationFrame(() => target.scrollIntoView({ block: "nearest" })));
});

// Seats that others take and give back

const version = new URL(form.dataset.availability, location).searchParams.get("v");
let etag = "";

function showAvailability(encoded) {
  const bits = atob(encoded);
  const lost = [];
  seats.forEach((seat, position) => {
    const taken = !(bits.charCodeAt(position >> 3) & (128 >> position % 8)) && !("own" in seat.dataset);
    if (seat.disabled === taken) return;
    if (taken && seat.checked) lost.push(seat);
    if (taken && seat === document.activeElement) nearestFree(seat)?.focus({ preventScroll: true });
    seat.disabled = taken;
  });
  for (const seat of lost) seat.checked = false;
  if (lost.length) showTotal(say("sayLost", { seat: lost.map(nameOf).join("; ") }));
  if (!tabStop || tabStop.disabled) makeTabStop(seats.find((seat) => !seat.disabled));
}

// A seat of a hold that has ended is like any other, from the next answer on.
document.addEventListener("ownplaces", ({ detail }) => {
  for (const seat of seats) {
    const isOwn = detail.includes(Number(seat.value));
    if (isOwn !== "own" in seat.dataset) etag = "";
    seat.toggleAttribute("data-own", isOwn);
  }
  // Until the site's snapshot has caught up, seats that were just given up still look taken.
  if (!etag) quietUntil = Math.max(quietUntil, Date.now() + 2 * POLL_MS);
});

// While our own hold is on its way, the seats that have just been taken are probably ours.
let quietUntil = 0;
form.addEventListener("submit", (event) => event.defaultPrevented || (quietUntil = Date.now() + 10 * POLL_MS));

async function poll() {
  try {
    if (document.hidden || Date.now() < quietUntil) return;
    const answer = await fetch(form.dataset.availability, { cache: "no-store", headers: { "If-None-Match": etag } });
    if (answer.status !== 200) return;
    const news = await answer.json();
    if (Date.now() < quietUntil) return;
    etag = answer.headers.get("ETag");
    if (news.version === version) showAvailability(news.free);
    else showTotal(say("sayChanged"));
  } catch {
    // Offline for now. The map keeps its last state, and holding checks the seats anyway.
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

// Pan, pinch and zoom

// Browsers round a seat of a few pixels and its number to whole pixels, which zooming would magnify.
// So the map is laid out at its largest, and shrunk to fit.
const sheet = Object.assign(document.createElement("div"), { className: "sheet" });
sheet.append(...map.children);
map.append(sheet);
const fit = () => (sheet.style.scale = map.clientWidth / sheet.offsetWidth);
new ResizeObserver(fit).observe(map);

async function makeZoomable() {
  const { default: Panzoom } = await import(form.dataset.panzoom);
  const fittedSize = () => seats[0].offsetWidth * fit();
  const fitted = Math.max(2, fittedSize());
  const showSigns = makeSigns(viewport, sheet, seats);
  const view = Panzoom(map, {
    canvas: true,
    minScale: 1,
    maxScale: Math.max(2, (1.6 * COMFORTABLE) / fitted),
    step: 0.5,
    cursor: "",
    overflow: "clip",
    // Until it is zoomed, a finger on the map scrolls the page.
    touchAction: "pan-y",
    handleStartEvent: () => {},
  });
  const seatSize = () => fittedSize() * view.getScale();

  function panBy(x, y) {
    if (Math.hypot(x, y) > 0.5) view.pan(x / view.getScale(), y / view.getScale(), { relative: true });
  }

  function keepInView() {
    const [inner, outer] = [map.getBoundingClientRect(), viewport.getBoundingClientRect()];
    const slack = (start, end) => (end > start ? (start + end) / 2 : Math.min(start, 0) + Math.max(end, 0));
    panBy(
      slack(outer.left - inner.left, outer.right - inner.right),
      slack(outer.top - inner.top, outer.bottom - inner.bottom),
    );
  }

  function settle() {
    form.classList.toggle("far", seatSize() < READABLE);
    viewport.style.touchAction = map.style.touchAction = view.getScale() > 1.01 ? "none" : "pan-y";
    keepInView();
    showSigns(view.getScale() > 1.01 && seatSize() >= READABLE);
  }

  map.addEventListener("panzoomchange", settle);
  addEventListener("resize", settle);
  settle();

  // The wheel alone scrolls the page. A trackpad's pinch arrives as the wheel with Ctrl.
  viewport.addEventListener("wheel", (event) => event.ctrlKey && view.zoomWithWheel(event), { passive: false });
  form.querySelector("[data-zoom=in]").addEventListener("click", () => view.zoomIn({ animate: false }));
  form.querySelector("[data-zoom=out]").addEventListener("click", () => view.zoomOut({ animate: false }));
  form.querySelector(".zoom").hidden = false;

  let pressed;
  viewport.addEventListener("pointerdown", (event) => (pressed = event), true);
  viewport.addEventListener(
    "click",
    (event) => {
      if (!event.detail || !pressed) return;
      if (Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > DRAG) {
        event.preventDefault();
      } else if (pressed.pointerType === "touch" && seatSize() < TOUCHABLE) {
        event.preventDefault();
        zoomAround(pressed, (view.getScale() * COMFORTABLE) / seatSize());
      }
    },
    true,
  );

  function zoomAround({ clientX, clientY }, scale) {
    const centre = middleOf(map.getBoundingClientRect());
    const growth = scale / view.getScale() - 1;
    const { x, y } = view.getPan();
    const before = view.getScale();
    view.zoom(scale);
    view.pan((x * before - (clientX - centre.x) * growth) / scale, (y * before - (clientY - centre.y) * growth) / scale);
  }

  map.addEventListener("focusin", ({ target }) => {
    if (!target.matches(":focus-visible")) return;
    const [seat, outer] = [target.getBoundingClientRect(), viewport.getBoundingClientRect()];
    const reach = (start, end) => Math.max(start + 2 * seat.width, 0) + Math.min(end - 2 * seat.width, 0);
    panBy(reach(outer.left - seat.left, outer.right - seat.right), reach(outer.top - seat.top, outer.bottom - seat.bottom));
  });
}

for (const seat of seats) seat.tabIndex = -1;
makeTabStop(seats.find((seat) => seat.checked) ?? seats.find((seat) => !seat.disabled));
document.getElementById("map-keys").hidden = false;
form.classList.add("zoomable");
fit();
showTotal();
// The box office follows more than free and taken, and does its own asking.
if (form.dataset.availability) setTimeout(poll, POLL_MS);
makeZoomable();
