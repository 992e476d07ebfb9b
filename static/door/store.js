// What the phone keeps: each show's list, the scans that it has not sent, and what it must tell its user.
// The lists go after the show and on signing out. Unsent scans go only when the server has them.

export const PAGE_CACHE = "door";
// Browsers give digests, locks and service workers only to HTTPS and localhost.
export const isAvailable = Boolean(isSecureContext && crypto.subtle && navigator.locks && navigator.serviceWorker);
// Other tabs hear on this that they must drop the list that they have in memory.
export const forgetting = new BroadcastChannel("door-forget");

let opening;

function open() {
  return (opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("door", 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("heads", { keyPath: "show" });
      request.result.createObjectStore("chunks");
      request.result.createObjectStore("queue", { keyPath: "id", autoIncrement: true }).createIndex("show", "show");
      request.result.createObjectStore("notices", { keyPath: "key" });
    };
    request.onsuccess = () => {
      // Safari closes the database of a page that has been in the background.
      request.result.onclose = () => (opening = null);
      resolve(request.result);
    };
    request.onerror = () => reject(request.error);
  }));
}

// One transaction. It resolves once that has committed, with the result of the request that `work` returns.
async function transact(mode, names, work) {
  const transaction = (await open()).transaction(names, mode);
  const request = work(...names.map((name) => transaction.objectStore(name)));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

export const read = (name, work) => transact("readonly", [name], work);
export const write = (names, work) => transact("readwrite", names, work);
export const chunksOf = (show) => IDBKeyRange.bound([show, 0], [show, Infinity]);

// `skew` is how far the phone's clock was behind the server's.
export const isOver = (head) => Date.now() + head.skew >= head.until;

// The list and the page of one show, or of all.
export async function forget(show) {
  await write(["heads", "chunks"], (heads, chunks) => {
    if (show) return heads.delete(show) && chunks.delete(chunksOf(show));
    return heads.clear() && chunks.clear();
  });
  if (!show || !(await read("heads", (heads) => heads.count()))) return caches.delete(PAGE_CACHE);
  const cache = await caches.open(PAGE_CACHE);
  for (const page of await cache.keys()) if (showOfPage(page.url) === show) await cache.delete(page, { ignoreVary: true });
}

export async function forgetWhatIsOver() {
  for (const head of await read("heads", (heads) => heads.getAll())) if (isOver(head)) await forget(head.show);
}

export const showOfPage = (url) => Number(new URL(url).pathname.match(/\/door\/(\d+)\/$/)?.[1]);
