// The held booking's countdown, and a total that follows the form. The form works without any of this.

import { countDown } from "./countdown.js";

const URGENT_SECONDS = 60;
// Long enough to type the second digit of a quantity.
const PAUSE_MS = 350;
// Pay sends everything itself, so it does not wait long for a save that has stalled.
const PATIENCE_MS = 8000;

const { address } = document.querySelector("[data-address]").dataset;
const timer = document.querySelector("[data-seconds]");
const { pay } = document.forms;
const fields = pay.elements;
const choices = [...fields].filter(({ name }) => /^(type|pays|extra)_/.test(name));

if (timer) {
  countDown(timer, (left) => {
    timer.parentElement.classList.toggle("urgent", left <= URGENT_SECONDS);
    if (left < -1) location.replace(address);
    return left < -1;
  });
}

// What is typed outlives a reload, and a visit to the seat map.
for (const field of [...fields].filter(({ name }) => /^(name|email|access|code|news|answer_.*)$/.test(name))) {
  const [key, property] = [address + field.name, field.type === "checkbox" ? "checked" : "value"];
  const kept = sessionStorage.getItem(key);
  if (kept !== null) field[property] = property === "checked" ? kept === "true" : kept;
  if (kept) field.closest("details")?.setAttribute("open", "");
  field.addEventListener("input", () => sessionStorage.setItem(key, field[property]));
}

const chosen = () => choices.map(({ value }) => value).join();
const liveParts = (page) => [...page.querySelectorAll("[data-live]")];
const namesOf = (parts) => parts.map(({ dataset }) => dataset.live).join();

// The choices as the site has them, the save under way, and the button that is waiting for it.
let saved = choices.map((field) => field.defaultValue ?? field.querySelector("[selected]").value).join();
let pause, saving, pressed;

// Only text is redrawn, never a field, so the focus and a half-typed word stay.
async function save(part) {
  const [sent, body] = [chosen(), new URLSearchParams(new FormData(pay))];
  // A code that is still being typed waits for Apply or Pay.
  body.delete("code");
  const answer = await fetch(`${address}${part}/`, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  // A button that was pressed meanwhile sends the form as it was seen, and the site judges that.
  if (pressed || !page.querySelector("[data-status]")) return;

  const [fresh, drawn] = [page.forms.pay?.elements, liveParts(page)];
  const changedElsewhere = !answer.ok && fresh?.revision.value !== fields.revision.value;
  if (changedElsewhere || fresh?.prices.value !== fields.prices.value || namesOf(drawn) !== namesOf(liveParts(document))) {
    // The rest of the page is out of date too. A plain submit draws all of it, with the reason.
    pay.action = `${address}${part}/`;
    fields.code.disabled = true;
    return pay.submit();
  }
  saved = sent;
  fields.revision.value = fresh.revision.value;
  liveParts(document).forEach((old, index) => {
    if (old.innerHTML !== drawn[index].innerHTML) old.replaceChildren(...drawn[index].childNodes);
  });
}

function saveSoon(field, wait) {
  clearTimeout(pause);
  pause = setTimeout(async () => {
    while (saving) await saving;
    if (pressed || chosen() === saved || choices.some(({ validity }) => validity.badInput)) return;
    // A save that fails loses nothing: the fields keep their values, and the next button sends them.
    saving = save(field.name.startsWith("extra") ? "extras" : "types").catch(() => {}).finally(() => (saving = null));
  }, wait);
}

for (const field of choices) field.addEventListener("input", () => saveSoon(field, PAUSE_MS));
if (chosen() !== saved) saveSoon(choices[0], 0);
for (const button of document.querySelectorAll("[data-update]")) button.remove();

// What the site does not have yet goes with the buyer to the show page.
document.getElementById("change")?.addEventListener("click", (event) => {
  if (!saving && chosen() === saved) return;
  event.preventDefault();
  clearTimeout(pause);
  pay.action = `${address}places/`;
  Promise.resolve(saving).then(() => pay.submit());
});

// Enter applies a quantity or a code, and pays from the name or the address.
document.addEventListener("keydown", (event) => {
  const { key, target, isComposing } = event;
  if (key !== "Enter" || isComposing || target.form !== pay || target.tagName !== "INPUT") return;
  event.preventDefault();
  if (choices.includes(target)) saveSoon(target, 0);
  else pay.requestSubmit(target.closest("form").querySelector("button"));
});

// A save that arrived after Pay would change the booking under the payment.
pay.addEventListener("submit", async (event) => {
  clearTimeout(pause);
  if (!saving) return sessionStorage.removeItem(`${address}code`);
  event.preventDefault();
  if (pressed) return;
  pressed = event.submitter;
  await saving;
  // A form cannot be sent again from within its own submit event.
  setTimeout(() => {
    pay.requestSubmit(pressed);
    pressed = null;
  });
});
