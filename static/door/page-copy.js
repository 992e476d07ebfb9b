// Keeps a copy of the scanning page and of all that it loads, for `worker.js` to serve when there is no network.

import { PAGE_CACHE, showOfPage } from "./store.js";

const TIMEOUT_MS = 60_000;
const ANY_LOGIN = { ignoreVary: true };

// The worker lets these through. A redirect is the login page, which must never be kept as the door.
function fromServer(url) {
  const headers = { "X-Door-Copy": "1" };
  return new Request(url, { headers, cache: "no-cache", redirect: "error", signal: AbortSignal.timeout(TIMEOUT_MS) });
}

export async function keepPage() {
  const { doors } = document.body.dataset;
  await navigator.serviceWorker.register(`${doors}worker.js`);
  // This page may itself be a copy, of an earlier release. The server's says which files go with it.
  const page = await fetch(fromServer(location.href));
  const { files } = new DOMParser().parseFromString(await page.clone().text(), "text/html").querySelector("#door").dataset;
  const wanted = files.split(" ").map((file) => new URL(file, location).href);
  const cache = await caches.open(PAGE_CACHE);
  const earlier = (await cache.keys()).map((each) => each.url);
  // All or none, so a connection that fails now leaves the old copy whole.
  await cache.addAll(wanted.map(fromServer));
  await cache.put(location.href, page.clone());

  const oldFiles = earlier.filter((url) => !showOfPage(url) && !wanted.includes(url));
  for (const url of earlier.filter((each) => showOfPage(each) && each !== location.href)) {
    const drop = () => cache.delete(url, ANY_LOGIN);
    // A show's list is for one door. Another show's page must be of the same release as the files.
    if (showOfPage(url) === showOfPage(location.href)) await drop();
    else if (oldFiles.length) await cache.add(fromServer(url)).catch(drop);
  }
  for (const url of oldFiles) await cache.delete(url, ANY_LOGIN);
  // Again, as the page that was kept last is the one that the home screen's icon opens.
  await cache.put(location.href, page);
  await navigator.serviceWorker.ready;
}
