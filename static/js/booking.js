// The held booking's countdown, and ticket types that apply as they are chosen.

import { countDown } from "./countdown.js";

const URGENT_SECONDS = 60;

// The page is fetched rather than loaded, so that what the buyer has typed stays.
async function saveTypes(types, pay) {
  const body = new URLSearchParams(new FormData(types));
  const position = [...types.querySelectorAll("select")].indexOf(document.activeElement);
  const button = pay.querySelector("button");
  for (const control of [button, ...types.querySelectorAll("select")]) control.disabled = true;

  const answer = await fetch(types.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!answer.ok || !page.forms.pay) {
    // Sent again as a plain form, which shows the reason.
    for (const select of types.querySelectorAll("select")) select.disabled = false;
    return types.submit();
  }
  for (const form of [types, pay]) form.elements.revision.value = page.forms.pay.elements.revision.value;
  button.textContent = page.querySelector("#pay button").textContent;
  button.disabled = false;
  types.querySelector(".lines").replaceWith(page.querySelector("#types .lines"));
  types.querySelectorAll("select")[position]?.focus();
}

const { address } = document.querySelector("[data-address]").dataset;
const timer = document.querySelector("[data-seconds]");
const { types, pay, extras } = document.forms;

if (timer) {
  countDown(timer, (left) => {
    timer.parentElement.classList.toggle("urgent", left <= URGENT_SECONDS);
    if (left < -1) location.replace(address);
    return left < -1;
  });
}

// Typed details outlive the page loads of the other forms.
const KEPT = ["name", "email"];
for (const name of KEPT) pay.elements[name].value ||= sessionStorage.getItem(address + name) ?? "";
pay.addEventListener("input", ({ target }) => KEPT.includes(target.name) && sessionStorage.setItem(address + target.name, target.value));

// An extra that was only typed would otherwise be left out of the payment.
extras?.addEventListener("change", () => extras.requestSubmit());
types.querySelector("button")?.remove();
types.addEventListener("change", () => saveTypes(types, pay).catch(() => location.replace(address)));
