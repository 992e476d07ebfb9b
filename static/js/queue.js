// Polls the status that everyone shares, and asks for the page itself only when something is due.

import { countDown } from "./countdown.js";

const JITTER = 0.25;

const main = document.querySelector("main");
const panel = document.getElementById("queue");
const [turn, capacity, soonest, near, usual, latest] = ["turn", "capacity", "soonest", "near", "usual", "latest"].map(
  (name) => Number(panel.dataset[name]),
);
const reload = () => location.replace(panel.dataset.path);
let next;

function lookIn(seconds) {
  clearTimeout(next);
  next = setTimeout(look, seconds * 1000);
}

function show(status) {
  const position = Math.max(1, turn - status.called + status.at_door);
  const wait = status.per_second ? position / status.per_second : 0;
  const bar = panel.querySelector("progress");
  main.dataset.position = position;
  panel.querySelector(".figure").textContent = position.toLocaleString(document.documentElement.lang);
  bar.value = bar.max - position;
  if (status.phase === "open") {
    panel.querySelector("[data-estimate] strong").textContent = Math.ceil(wait / 60);
    panel.querySelector("[data-estimate=known]").hidden = !wait;
    panel.querySelector("[data-estimate=unknown]").hidden = Boolean(wait);
    panel.querySelector("[data-unlikely]").hidden = position <= status.places_left;
  }
  if (position <= Math.max(3, capacity / 10)) return soonest;
  const pause = wait ? Math.min(Math.max(wait / 4, soonest), latest) : usual;
  return position <= capacity ? Math.min(pause, near) : pause;
}

async function look() {
  let pause = usual;
  try {
    const answer = await fetch(`${panel.dataset.path}status/`, { credentials: "omit" });
    if (answer.status === 404) return reload();
    const status = await answer.json();
    if (status.phase !== main.dataset.phase || (turn && turn <= status.called)) return reload();
    if (turn) pause = show(status);
    if (status.phase === "sold_out") pause = latest;
  } catch {
    // The place is in the cookie, so an outage costs nothing. Look again later.
  }
  lookIn(pause * (1 - JITTER + 2 * JITTER * Math.random()));
}

const timer = panel.querySelector("[data-seconds]");
// Spread over a few seconds, since everyone's countdown ends together and the draw is already made.
const delay = Math.random() * near;
if (timer) countDown(timer, (left) => left < -delay && (look(), true));
// Phones put hidden tabs to sleep.
document.addEventListener("visibilitychange", () => document.hidden || lookIn(0));
lookIn(Number(panel.dataset.refresh));
