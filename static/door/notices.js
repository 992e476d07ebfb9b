// What sending the queue has brought to light. Each stays, also across a reload, until it is dismissed.

import * as store from "./store.js";

// More would push the camera off the screen. The next appears when one is dismissed.
const SHOWN = 3;
let drawn = "";

export async function showNotices() {
  if (!store.isAvailable) return;
  const notices = await store.read("notices", (all) => all.getAll(null, SHOWN)).catch(() => []);
  const keys = notices.map((each) => each.key).join();
  if (keys === drawn) return;
  drawn = keys;
  document.querySelector("#notices").replaceChildren(...notices.map(rowOf));
}

function rowOf({ key, heading, place, note }) {
  const row = document.querySelector("#notice").content.firstElementChild.cloneNode(true);
  row.querySelectorAll("b, small").forEach((part, index) => (part.textContent = [heading, place, note][index] ?? ""));
  row.querySelector("button").addEventListener("click", async ({ detail }) => {
    // The second half of a double tap would land on the next one.
    if (detail > 1) return;
    await store.write(["notices"], (all) => all.delete(key));
    showNotices();
  });
  return row;
}
