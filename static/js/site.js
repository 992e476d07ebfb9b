// For every buyer's page: a reload never sends a form again, and another language keeps what was filled in.

// A refused form is answered at the address that it was sent to. This makes that entry an ordinary page.
history.replaceState(null, "", (document.querySelector("[data-address]")?.dataset.address ?? location.pathname + location.search) + location.hash);

const KEPT = "form fields";
const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const keyOf = (field) => [field.form.getAttribute("action"), field.name, isTick(field) ? field.value : ""].join(" ");
const fields = () =>
  [...document.querySelectorAll(":is(input, select, textarea)[name]:enabled:not([type=hidden])")].filter((field) => field.form);

document.querySelector(".languages")?.addEventListener("click", ({ target }) => {
  if (!target.closest("a")) return;
  const values = fields().map((field) => [keyOf(field), isTick(field) ? field.checked : field.value]);
  sessionStorage.setItem(KEPT, JSON.stringify(values));
});

const kept = new Map(JSON.parse(sessionStorage.getItem(KEPT)));
sessionStorage.removeItem(KEPT);
for (const field of kept.size ? fields() : []) {
  const property = isTick(field) ? "checked" : "value";
  const value = kept.get(keyOf(field)) ?? field[property];
  if (value === field[property]) continue;
  field[property] = value;
  field.closest("details")?.setAttribute("open", "");
}
