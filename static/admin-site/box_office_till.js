// Keeps the total up to date without leaving the page, and works out the change.

const form = document.forms.till;
const helper = document.getElementById("change");
const given = helper.querySelector("input");

function showChange() {
  const { amount, currency } = document.getElementById("due").dataset;
  const left = Number(given.value.replace(",", ".")) - Number(amount);
  const money = new Intl.NumberFormat("en", { style: "currency", currency }).format(Math.abs(left));
  const known = given.value.trim() && Number.isFinite(left);
  helper.querySelector("output").value = known ? `${left < 0 ? "Short by" : "Change"} ${money}` : "";
}

helper.hidden = false;
given.addEventListener("input", showChange);
given.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.querySelector("[value=cash]").focus();
});

// Until the new total is on the screen, nothing can be sent.
let updating = false;
form.addEventListener("submit", (event) => updating && event.preventDefault());

async function update() {
  const body = new FormData(form);
  body.delete("code");
  updating = true;
  const fields = "#basket select, #basket [type=number]";
  const focused = document.activeElement.id;
  for (const field of form.querySelectorAll(fields)) field.disabled = true;
  try {
    const answer = await fetch(location.href, { method: "POST", body, redirect: "manual" });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    // The hold has ended or been paid, and the page that follows says so.
    if (!page.forms.till) return location.assign(location.href);
    const [typed, focusedNow] = [form.elements.code.value, document.activeElement.id];
    for (const part of document.querySelectorAll("[data-live]")) part.replaceWith(page.getElementById(part.id));
    form.elements.code.value = typed;
    if (document.activeElement === document.body) document.getElementById(focusedNow || focused)?.focus();
    showChange();
  } catch {
    // Offline. Apply sends the change, and no sale goes through at a total that has not been shown.
    for (const field of form.querySelectorAll(fields)) field.disabled = false;
  } finally {
    updating = false;
  }
}

form.addEventListener("change", ({ target }) => /^(type|extra)_/.test(target.name) && update());
