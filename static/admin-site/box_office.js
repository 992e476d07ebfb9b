// Conveniences for every page of the counter. Each works without them.

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
  if (event.key !== "/" || typing) return;
  event.preventDefault();
  document.getElementById("search").focus();
});

// Typing then replaces a number instead of adding a digit to it.
const selectAll = (field) => field.matches("[type=number], [type=search], [readonly]") && field.select();
addEventListener("focusin", ({ target }) => selectAll(target));
selectAll(document.activeElement);

for (const form of document.querySelectorAll("[data-send-on-change]")) {
  form.querySelector("button").hidden = true;
  form.addEventListener("change", () => {
    const anyTicked = form.querySelector("[type=checkbox]:checked");
    if (anyTicked) form.submit();
  });
}

// Back from the till then asks for the map of that very sale, and not for a new one.
addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
  if (defaultPrevented || !form.matches("[action$='/hold/']") || submitter?.hasAttribute("formaction")) return;
  const query = new URLSearchParams({ form: form.elements.nonce.value });
  if (form.elements.section) query.set("section", form.elements.section.value);
  history.replaceState(null, "", `?${query}`);
});
// A page that the browser kept in memory shows a sale as it no longer is.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector("[action$='/hold/']") && location.reload());

if (document.querySelector("[data-print]")) {
  // So that going back to this page, or reloading it, does not print again.
  const address = new URL(location);
  address.searchParams.delete("print");
  history.replaceState(null, "", address);
  // The QR codes must have arrived.
  addEventListener("load", () => print());
}

// At a till, Enter in the name looks the customer up. It would otherwise only update the total.
document.forms.till?.elements.name?.addEventListener("keydown", (event) => {
  const find = document.getElementById("find");
  if (event.key !== "Enter" || event.isComposing || !find || !event.target.value.trim()) return;
  event.preventDefault();
  event.target.form.requestSubmit(find);
});
