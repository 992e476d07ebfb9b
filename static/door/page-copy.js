// Keeps a copy of the scanning page and of all that it loads, for `worker.js` to serve when there is no network.

import { PAGE_CACHE, showOfPage } from "./store.js";

// The worker lets these through. A redirect is the login page, which must never be kept as the door.
const fromServer = (url) => new Request(url, { cache: "no-cache", redirect: "error", headers: { "X-Door-Copy": "1" } });

export async function keepPage() {
  const { doors } = document.body.dataset;
  await navigator.serviceWorker.register(`${doors}worker.js`);
  // This page may itself be a copy, of an earlier release. The server's says which files go with it.
  const page = await fetch(fromServer(location.href));
  const { files } = new DOMParser().parseFromString(await page.clone().text(), "text/html").querySelector("#door").dataset;
  const wanted = files.split(" ").map((file) => new URL(file, location).href);
  const cache = await caches.open(PAGE_CACHE);
  const earlier = await cache.keys();
  await cache.addAll(wanted.map(fromServer));
  for (const { url } of earlier.filter((each) => !wanted.includes(each.url))) {
    await cache.delete(url, { ignoreVary: true });
    // Another show's page must be of the same release as the files.
    if (showOfPage(url) && showOfPage(url) !== showOfPage(location.href)) await cache.add(fromServer(url)).catch(() => null);
  }
  await cache.put(location.href, page);
  await navigator.serviceWorker.ready;
}
