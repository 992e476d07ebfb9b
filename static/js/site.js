// For every buyer's page: a reload never sends a form again, and a code or another language keeps what was filled in.

// A code that is taken leads on to an address without it.
const refusedCode = new URLSearchParams(location.search).get("code");

// A refused form is answered at the address that it was sent to. This makes that entry an ordinary page.
history.replaceState(null, "", (document.querySelector("[data-address]")?.dataset.address ?? location.pathname + location.search) + location.hash);

const KEPT = "form fields", TRIED = "code tried";
const isTick = (field) => ["checkbox", "radio"].includes(field.type);
const keyOf = (field) => [field.form.getAttribute("action"), field.name, isTick(field) ? field.value : ""].join(" ");
const fields = () =>
  [...document.querySelectorAll(":is(input, select, textarea)[name]:enabled:not([type=hidden])")].filter((field) => field.form);

function keepFields(event) {
  const values = fields().map((field) => [keyOf(field), isTick(field) ? field.checked : field.value]);
  sessionStorage.setItem(KEPT, JSON.stringify([...values, [TRIED, event.type === "submit"]]));
}

const { presale, seats, quantity } = document.forms;
for (const link of document.querySelectorAll(".languages a")) link.addEventListener("click", keepFields);
presale?.addEventListener("submit", keepFields);
// A code can change what is on sale, so one that is typed goes first.
for (const form of presale ? [seats, quantity] : []) {
  form?.addEventListener("submit", (event) => {
    if (!presale.elements.code.value.trim() || presale.elements.code.value === refusedCode) return;
    event.preventDefault();
    presale.requestSubmit();
  });
}

const kept = new Map(JSON.parse(sessionStorage.getItem(KEPT)));
sessionStorage.removeItem(KEPT);
if (presale && kept.get(TRIED) && refusedCode === null) kept.delete(keyOf(presale.elements.code));
for (const field of kept.size ? fields() : []) {
  const property = isTick(field) ? "checked" : "value";
  const value = kept.get(keyOf(field)) ?? field[property];
  if (value === field[property]) continue;
  field[property] = value;
  field.closest("details")?.setAttribute("open", "");
}

// The page is the same for everyone, so the header's count comes from a cookie: each entry with its deadline.
const entries = document.cookie.match(/(?:^|; )basket=([^;]+)/)?.[1].split(".") ?? [];
const count = document.querySelector(".bag b");
count.textContent = entries.filter((entry) => entry.split("-")[1] * 1000 > Date.now()).length;
count.hidden = count.textContent === "0";

// The price beside a quantity box is a range, until a place is chosen.
for (const price of document.querySelectorAll("[data-by-area]")) {
  const [where, byArea] = [price.closest("form").elements.zone, JSON.parse(price.dataset.byArea)];
  const follow = () => (price.textContent = byArea[where.value]);
  where.addEventListener("change", follow);
  addEventListener("pageshow", follow);
  follow();
}
