// Counts down the time to choose, and tells the queue that this page is still open.

import { countDown } from "./countdown.js";

const URGENT_SECONDS = 30;

const form = document.querySelector("#leave");
const staying = setInterval(stay, form.dataset.every * 1000);

async function stay() {
  const body = new URLSearchParams(new FormData(form));
  // A sign that gets lost is made up for by the next.
  const answer = await fetch(form.dataset.stay, { method: "POST", body }).catch(() => null);
  if (answer?.status === 410) end();
  if (answer?.status === 404) hide();
}

function hide() {
  clearInterval(staying);
  form.hidden = true;
}

function end() {
  if (form.hidden) return;
  hide();
  document.querySelector("#turn-over").hidden = false;
}

countDown(form.querySelector("[data-seconds]"), (left) => {
  form.classList.toggle("urgent", left <= URGENT_SECONDS);
  if (left <= 0) end();
  return form.hidden;
});

// Phones put hidden tabs to sleep.
document.addEventListener("visibilitychange", () => form.hidden || stay());
