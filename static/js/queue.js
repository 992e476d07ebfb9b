// Polls the status that everyone shares, and asks for the page itself only when something is due.
// It never navigates until it is let in: an error page would have no script to try again with.

import { countDown } from "./countdown.js";

const PATIENCE_MS = 30_000;

const { path, show: showPath, jitter, retry, spread } = document.querySelector("main").dataset;
const main = () => document.querySelector("main");
let next;

function later(step, seconds) {
  clearTimeout(next);
  next = setTimeout(() => attempt(step), seconds * 1000);
}

const about = (seconds) => seconds * (1 + jitter * (2 * Math.random() - 1));

async function attempt(step) {
  let failed = false;
  try {
    await step();
  } catch {
    // The place is in the cookie, so an outage costs nothing.
    failed = true;
    later(step === look ? look : visit, about(retry));
  }
  main().querySelector("#offline")?.toggleAttribute("hidden", !failed);
}

async function ask(address, options) {
  const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (answer.status >= 500) throw new Error(answer.statusText);
  return answer;
}

async function look() {
  const answer = await ask(`${path}status/`, { credentials: "omit" });
  if (answer.status === 404) return visit();
  const status = await answer.json();
  const turn = Number(main().dataset.turn);
  const onlyAccess = status.places_left > 0 && status.places_left === status.access_places_left;
  const isNews = status.phase !== main().dataset.phase || onlyAccess !== "onlyAccess" in main().dataset;
  if (isNews || (turn && turn <= status.called)) return visit();
  const position = turn && Math.max(1, turn - status.called + status.at_door);
  if (position) showPosition(position);
  if (main().querySelector("[data-estimate]")) showEstimate(position, status);
  later(look, about(status.pauses.findLast(([from]) => position >= from)[1]));
}

function showPosition(position) {
  const [figure, bar] = main().querySelectorAll(".figure, progress");
  // Writing the same number again would have it read out again.
  if (Number(main().dataset.position) === position) return;
  main().dataset.position = position;
  figure.textContent = position.toLocaleString(document.documentElement.lang);
  bar.value = bar.max - position;
}

function showEstimate(position, status) {
  const wait = status.per_second ? position / status.per_second : 0;
  main().querySelector("[data-estimate] strong").textContent = Math.ceil(wait / 60);
  main().querySelector("[data-estimate=known]").hidden = !wait;
  main().querySelector("[data-estimate=unknown]").hidden = Boolean(wait);
  main().querySelector("[data-unlikely]").hidden = position <= status.places_left - status.access_places_left;
}

async function visit(form) {
  const answer = await ask(path, { redirect: "manual", ...(form && { method: "POST", body: form }) });
  if (answer.type === "opaqueredirect") return form ? visit() : location.replace(showPath);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  if (!fresh) throw new Error("Not one of the site's pages");
  const { position, refresh } = fresh.dataset;
  const same = (name) => fresh.dataset[name] === main().dataset[name];
  if (position && ["phase", "turn", "onlyAccess", "setAside"].every(same)) {
    // At the door this happens every few seconds, and must not take the focus away.
    showPosition(Number(position));
    return later(look, refresh);
  }
  main().replaceWith(fresh);
  begin();
}

function prove(form) {
  // Browsers keep their cryptography from pages that came over plain HTTP.
  if (!crypto.subtle) {
    form.querySelector("[data-solving]").hidden = true;
    form.querySelector("[data-cannot]").hidden = false;
    return;
  }
  const challenge = JSON.parse(form.dataset.challenge);
  const worker = new Worker(form.dataset.worker);
  worker.onmessage = worker.onerror = ({ data: solution }) => {
    worker.terminate();
    if (!solution?.derivedKey) return later(visit, about(retry));
    const fields = new URLSearchParams(new FormData(form));
    fields.set("solution", btoa(JSON.stringify({ challenge, solution })));
    attempt(() => visit(fields));
  };
  worker.postMessage({ type: "work", challenge });
}

function begin() {
  const { phase, refresh } = main().dataset;
  const form = main().querySelector("#proof");
  const timer = main().querySelector("[data-seconds]");
  clearTimeout(next);
  if (form) return prove(form);
  if (refresh) later(phase ? look : visit, refresh);
  if (!timer) return;
  // Spread over a few seconds, since everyone's countdown ends together and the draw is already made.
  const delay = Math.random() * spread;
  countDown(timer, (left) => {
    if (timer.isConnected && left < -delay) later(visit, 0);
    return !timer.isConnected || left < -delay;
  });
}

// Phones put hidden tabs to sleep.
document.addEventListener("visibilitychange", () => !document.hidden && main().dataset.phase && later(look, 0));
begin();
