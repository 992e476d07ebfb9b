// Offers only the gates of the chosen show's venue, and sends any scans that are left from an earlier door.

import { showNotices } from "./notices.js";
import { countUnsent, inWords, sendAll } from "./queue.js";
import * as store from "./store.js";

const form = document.querySelector(".choose");

function offerGates() {
  const venue = form.querySelector("[name=show]:checked")?.dataset.venue;
  for (const gates of form.querySelectorAll(".gates")) {
    gates.hidden = gates.disabled = gates.dataset.venue !== venue;
    for (const gate of gates.elements) gate.required = true;
  }
  const offered = form.querySelector(".gates:enabled");
  const needsName = !offered || offered.querySelector(":checked")?.value === "";
  form.querySelector("#door-name").hidden = form.elements.door.disabled = !needsName;
}

async function sendWhatIsLeft() {
  await ("keepsNoLists" in document.querySelector("main").dataset ? store.forget() : store.forgetWhatIsOver());
  await sendAll();
  const unsent = await countUnsent();
  const textContent = `${inWords(unsent)} could not be sent yet. Reload this page to try again.`;
  Object.assign(document.querySelector("#unsent"), { textContent, hidden: !unsent });
  showNotices();
}

if (form) {
  form.addEventListener("change", offerGates);
  offerGates();
}
// A browser that may store nothing has nothing left.
if (store.isAvailable) sendWhatIsLeft().catch(() => null);
