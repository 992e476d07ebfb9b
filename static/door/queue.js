// Sends the scans that were decided offline, oldest first. One leaves the phone only with its receipt.

import { ask, newKey, Trouble } from "./server.js";
import * as store from "./store.js";

// Half of what the server takes at once.
const BATCH = 25;
const BATCH_TIMEOUT_MS = 15_000;

// The server's ids of this tab's scans that have been sent, by their keys.
export const scanIds = new Map();

// Of one show, or of all.
export const countUnsent = (show) => store.read("queue", (queue) => (show ? queue.index("show").count(show) : queue.count()));
export const inWords = (count) => `${count.toLocaleString("en")} scan${count === 1 ? "" : "s"}`;

// Tell the server how this phone is, with some scans or none. Returns its answer.
export async function report({ show, door, listAt = 0, scans = [], hasStore = true }) {
  const notices = hasStore ? await store.read("notices", (all) => all.getAll()) : [];
  const state = {
    phone: (localStorage.doorPhone ??= newKey()),
    unsent: hasStore ? await countUnsent(show) : 0,
    rejected: notices.filter((each) => each.scan?.show === show).length,
  };
  const body = { state: JSON.stringify({ ...state, door, listAt, scans, now: Date.now() }) };
  const answer = await ask(show, "sync", body, scans.length ? BATCH_TIMEOUT_MS : undefined);
  if (!answer?.receipts) throw new Trouble("lost");
  return answer;
}

// Tabs take turns, so that no two send the same scans.
export function send(show, onProgress) {
  return navigator.locks.request("door-queue", async () => {
    let batch;
    while ((batch = await store.read("queue", (queue) => queue.index("show").getAll(show, BATCH))).length) {
      const { door, listAt } = batch.at(-1);
      const { receipts } = await report({ show, door, listAt, scans: batch });
      await store.write(["queue", "notices"], (queue, notices) => {
        receipts.forEach((receipt, index) => receipt.key === batch[index]?.key && file(receipt, batch[index], queue, notices));
      });
      onProgress?.();
      // The server was busy.
      if (!batch.every(({ key }, index) => receipts[index]?.key === key)) throw new Trouble("lost");
    }
  });
}

// Scans may be left from any show. One that cannot be sent does not hold up the next.
export async function sendAll() {
  const shows = new Set((await store.read("queue", (queue) => queue.getAll())).map((each) => each.show));
  await Promise.allSettled([...shows].map((show) => send(show)));
}

function file({ key, scan, problem, conflicts }, queued, queue, notices) {
  queue.delete(queued.id);
  if (scan) scanIds.set(key, scan);
  for (const conflict of conflicts) notices.put(conflict);
  if (!problem) return;
  const note = `Scanned ${new Date(queued.at).toLocaleString()}, ${queued.door}. ${problem} Tell your manager.`;
  notices.put({ key, heading: "Not recorded", place: queued.place, note, scan: queued });
}
