// Opens the door's page when the server does not answer, from the copy that `page-copy.js` keeps.
// The server is always asked first, so a new release is used as soon as it can be reached.

// As `PAGE_CACHE` in store.js.
const FROM_THE_COPY = { cacheName: "door", ignoreVary: true };
const WAITS_MS = 2000;
const NO_COPY = "There is no connection, and this phone has no list for this door. Scans that it has not sent are kept.";
const doors = new URL(registration.scope).pathname;
// Pages that came from the copy. Their files come from it too: at once, and of the same release.
const copies = new Set();

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const { request } = event, { pathname } = new URL(request.url);
  if (request.method !== "GET" || request.headers.has("X-Door-Copy")) return;
  if (request.mode === "navigate" && /^(\d+\/)?$/.test(pathname.slice(doors.length))) event.respondWith(page(event));
  else if (pathname.startsWith("/static/")) event.respondWith(file(event));
});

// Null if the server fails, or takes too long.
function soon(request) {
  const late = new Promise((resolve) => setTimeout(resolve, WAITS_MS, null));
  return Promise.race([fetch(request).then((response) => (response.status < 500 ? response : null), () => null), late]);
}

async function page({ request, resultingClientId }) {
  const kept = await keptPage(request.url);
  if (!kept) return fetch(request).catch(() => new Response(NO_COPY, { status: 503, headers: { "Content-Type": "text/plain" } }));
  const response = await soon(request);
  if (response) return response;
  if (kept !== request.url) return Response.redirect(kept);
  copies.add(resultingClientId);
  return caches.match(kept, FROM_THE_COPY);
}

// That show's page. The home screen's icon names no show, and leads to the one that was opened last.
async function keptPage(url) {
  if (!(await caches.has(FROM_THE_COPY.cacheName))) return null;
  const { origin, pathname } = new URL(url);
  const kept = await (await caches.open(FROM_THE_COPY.cacheName)).keys();
  return kept.findLast((each) => each.url.startsWith(origin + pathname))?.url;
}

async function file({ request, clientId }) {
  const copy = await caches.match(request.url, FROM_THE_COPY);
  if (!copy) return fetch(request);
  // Past the browser's own cache, which may have a script of the release before.
  const response = copies.has(clientId) ? null : await soon(new Request(request, { cache: "no-cache" }));
  if (response?.ok) return response;
  copies.add(clientId);
  return copy;
}
