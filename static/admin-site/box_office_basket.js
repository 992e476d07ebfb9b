// At the basket's till, a change of ticket type shows its total at once.

const form = document.forms.till;

if (form.elements.given) import("./box_office_change.js");

// This page may be the answer to a form. Reloading it, or coming Back, must not send that again.
history.replaceState(null, "", location.href);

for (const button of form.querySelectorAll("[data-update]")) button.remove();
form.addEventListener("change", ({ target }) => {
  if (target.name.startsWith("type_")) form.requestSubmit(document.getElementById("update"));
});
