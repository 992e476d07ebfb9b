// Keeps the total up to date without leaving the page.

import { showChange } from "./box_office_change.js";

// A pause in typing, after which a number is taken to be whole.
const SETTLED_MS = 300;
const STAYS_ON_THE_PAGE = ["update", "remove_code", "remove_gift"];

const form = document.forms.till;
const $ = (id) => document.getElementById(id);

// After a refusal this page is the answer to a form. Reloading it, or coming Back, must not send that again.
history.replaceState(null, "", location.href);

// The browser's Back to the map sends nothing, so this tab keeps who the sale is for until the form is sent.
for (const field of [form.elements.name, form.elements.email]) {
  const key = `${location.pathname}${field.name}`;
  field.value ||= sessionStorage.getItem(key) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  form.addEventListener("submit", () => sessionStorage.removeItem(key));
}

// One request at a time, each with the revision that the one before it brought.
let turn = Promise.resolve(true);
let unanswered = 0, timer, pressed;

function update(action, withCode) {
  unanswered += 1;
  // Offline, the fields keep what was typed, and the next button sends it.
  turn = turn.then(() => send(action, withCode)).catch(() => true).finally(() => (unanswered -= 1));
}

// Resolves to false if the page no longer shows what the clerk was looking at.
async function send(action, withCode) {
  const body = new FormData(form);
  body.set("action", action);
  if (!withCode) body.delete("code");
  const answer = await fetch(location.href, { method: "POST", body, redirect: "manual" });
  if (answer.type === "opaqueredirect") {
    // The hold has ended or been paid, and the page that follows says so.
    location.assign(location.href);
    return false;
  }
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const isOutdated = "outdated" in page.forms.till.dataset;
  const [focused, typedCode] = [document.activeElement, $("code")?.value];
  // A ticket type that lets the buyer choose the price brings a field with it.
  const amounts = (within) => [...within.querySelectorAll("[name^=pays_]")].map(({ id }) => id).join();
  if (isOutdated || amounts(page) !== amounts(document)) $("basket").replaceWith(page.getElementById("basket"));
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
  const isApplied = answer.ok && body.get("code") === typedCode;
  if ($("code") && (isApplied || isOutdated)) $("code").value = isApplied ? "" : typedCode;
  if (!focused.isConnected) ($(focused.id) ?? $("code"))?.focus();
  $("update").hidden = true;
  showChange();
  return !isOutdated;
}

$("update").hidden = true;
form.addEventListener("input", ({ target }) => {
  if (!/^(type|pays|extra)_/.test(target.name)) return;
  clearTimeout(timer);
  timer = setTimeout(() => update("update", false), target.matches("select") ? 0 : SETTLED_MS);
});

form.addEventListener("submit", async (event) => {
  const button = event.submitter;
  clearTimeout(timer);
  if (STAYS_ON_THE_PAGE.includes(button.value)) {
    event.preventDefault();
    return update(button.value, button.value === "update");
  }
  if (!unanswered) return;
  // The press is kept until the answer has come, and a second one meanwhile is the same press.
  event.preventDefault();
  if (pressed) return;
  pressed = button;
  let mayGoOn = true;
  while (unanswered) mayGoOn = (await turn) && mayGoOn;
  pressed = null;
  if (mayGoOn) form.requestSubmit(button);
});
