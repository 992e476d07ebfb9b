// Signing out removes the lists and the copy of the page. Scans that have not been sent stay.

import { countUnsent, inWords } from "./queue.js";
import * as store from "./store.js";

if (store.isAvailable) {
  store.forgetting.postMessage("");
  await store.forget();
  const unsent = await countUnsent();
  const textContent = `This phone has ${inWords(unsent)} from the door to send. Log in and open Door to send them.`;
  Object.assign(document.querySelector("#unsent"), { textContent, hidden: !unsent });
}
