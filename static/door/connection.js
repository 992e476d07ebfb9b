// Who answers: the server, or this phone from its list. It also keeps the list fresh and the queue moving.

import * as decide from "./decide.js";
import { List } from "./list.js";
import { keepPage } from "./page-copy.js";
import * as queue from "./queue.js";
import { ask, newKey, Trouble } from "./server.js";
import * as store from "./store.js";

const CALL_EVERY_MS = 5000;
// Any later it is no retry, and may be someone else with a copy of the ticket.
const RETRY_WITHIN_MS = 120_000;
const READINESS = {
  ready: "Ready to work offline.",
  fetching: "Getting ready to work offline…",
  insecure: "Offline scanning is not available: it needs HTTPS.",
  no_room: "Offline scanning is not available: this browser cannot store the list.",
  other_tab: "Offline scanning is not available here: this door is open in another tab.",
  off: "Offline scanning is turned off.",
  over: "The show is over, so this phone keeps no list of it.",
};

const { dataset } = document.querySelector("#door");
const show = Number(dataset.show), waitsMs = Number(dataset.waitsMs), { door } = dataset;

// "online", "offline" or "signed_out", as last heard.
let link = "online";
// Why there is no list, as a key of READINESS.
let lacking = store.isAvailable ? "fetching" : "insecure";
let list = null, count = null, heading = null, hasStore = store.isAvailable, isPageKept = false;
let opened, onChange;

export const isSameScan = (...scans) => new Set(scans.map((each) => String(queue.scanIds.get(each) ?? each))).size === 1;
const countUnsent = () => (hasStore ? queue.countUnsent(show).catch(() => 0) : 0);

// While scans wait to be sent, new ones queue behind them: the server does not know what they did.
async function serverOrPhone(askServer, askList) {
  try {
    const isOnItsOwn = link === "offline" || (await countUnsent()) > 0;
    if (isOnItsOwn && link === "signed_out") throw new Trouble("signed_out");
    if (isOnItsOwn && list?.isUsable) return await askList();
    try {
      const answer = await askServer(list?.isUsable ? waitsMs : undefined);
      link = "online";
      if ("latest" in answer) await list?.note(answer.line, answer.latest).catch(() => null);
      count = answer.count ?? count;
      return answer;
    } catch (trouble) {
      heard(trouble);
      if (trouble.kind === "lost" && list?.isUsable) return await askList();
      throw trouble;
    }
  } finally {
    tell();
  }
}

// A scan keeps its key until it has been answered, even across a reload or a new login. If the server admitted
// it and the answer was lost, the next try then says "Come in", and a queued copy is the same scan.
export async function scan(what, leaving) {
  await opened;
  const name = `scan ${show} ${leaving} ${what.ticket ? `#${what.ticket}` : await disguised(what.code)}`;
  const unanswered = JSON.parse(sessionStorage.getItem(name));
  const key = Date.now() - unanswered?.at < RETRY_WITHIN_MS ? unanswered.key : newKey();
  sessionStorage.setItem(name, JSON.stringify({ key, at: Date.now() }));
  const answer = await serverOrPhone(
    async (timeoutMs) => {
      const said = await ask(show, "scan", { ...what, door, key, out: leaving ? "1" : "" }, timeoutMs);
      if (said?.key !== key) throw new Trouble("lost");
      return said;
    },
    async () => decide.scan(list, { ticketId: what.ticket, digest: what.ticket ? "" : await list.digest(what.code), key, leaving }),
  );
  sessionStorage.removeItem(name);
  return answer;
}

async function disguised(code) {
  if (!crypto.subtle) return code;
  return new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(code)), 0, 6).join();
}

export async function undo(scanned, line) {
  await opened;
  const target = queue.scanIds.get(scanned) ?? scanned;
  const named = typeof target === "number" ? { scan: target } : { key: target };
  return serverOrPhone(
    async (timeoutMs) => {
      const said = await ask(show, "undo", named, timeoutMs);
      if (!said?.outcome) throw new Trouble("lost");
      return said;
    },
    () => decide.undo(list, { target, line, isSameScan }),
  );
}

// A search of a large show can be slow while scans are not, so it never puts the phone offline.
export async function search(q) {
  await opened;
  if (!list?.isUsable) return ask(show, "search", { q });
  if (link === "offline" || (await countUnsent())) return decide.search(list, q);
  return ask(show, "search", { q }, waitsMs).catch((trouble) => (trouble.kind === "lost" ? decide.search(list, q) : Promise.reject(trouble)));
}

function heard(trouble) {
  if (trouble.kind === "lost") link = "offline";
  if (trouble.kind === "signed_out") link = "signed_out";
}

const call = oneAtATime(async () => {
  await opened;
  try {
    await forgetWhatIsOver();
    if (hasStore) await queue.send(show, tell);
    const began = performance.now();
    const said = await queue.report({ show, door, hasStore, listAt: list?.isUsable ? list.head.at : 0 });
    // The copy of the page has the heading in it.
    if (JSON.stringify(said.heading) !== JSON.stringify(heading)) isPageKept = false;
    ({ count, heading } = said);
    // A server that is alive but slow would make each guest wait again.
    if (link !== "offline" || !list?.isUsable || performance.now() - began < waitsMs) link = "online";
    refreshList();
    if (hasStore) queue.sendAll();
  } catch (trouble) {
    heard(trouble);
  }
  tell();
});

const refreshList = oneAtATime(async () => {
  const own = list;
  try {
    let progress = "more";
    while (own && own === list && progress === "more") progress = await own.refresh();
    if (!own || own !== list) return;
    if (progress !== "done") return await drop(progress, progress === "off" ? null : show);
    lacking = "fetching";
    if (own.isUsable && !isPageKept) {
      decide.prepare(own.head);
      await keepPage();
      isPageKept = true;
      // Signing out may have overtaken the copy.
      if (!own.isUsable && !(await store.read("heads", (heads) => heads.get(show)))) await store.forget(show);
      navigator.storage?.persist?.();
    }
  } catch (error) {
    // The next call tries again. Whether the server is there is for that to say.
    if (error.name === "QuotaExceededError") lacking = "no_room";
  } finally {
    tell();
  }
});

async function forgetWhatIsOver() {
  if (list?.head && store.isOver(list.head)) await drop("over", show);
  if (hasStore) await store.forgetWhatIsOver().catch(() => null);
}

async function drop(why, which) {
  list?.close();
  if (list) [list, lacking, isPageKept] = [new List(show, door), why, false];
  await store.forget(which);
}

// One tab has a show's list, or two could admit the same ticket. The newest takes it, and the others wait.
function takeList(steal) {
  let isOurs = true;
  return new Promise((resolve) => {
    navigator.locks
      .request(`door-list-${show}`, { steal }, async () => {
        const loaded = await new List(show, door).load();
        if (!isOurs) return;
        // The tab that had the list has kept its own page.
        [list, lacking, isPageKept] = [loaded, "fetching", false];
        await forgetWhatIsOver();
        if (list?.head) decide.prepare(list.head);
        resolve(tell());
        await new Promise(() => {});
      })
      .catch((error) => {
        isOurs = false;
        list?.close();
        const isStolen = error.name === "AbortError";
        [list, lacking, hasStore] = [null, isStolen ? "other_tab" : "no_room", isStolen];
        if (isStolen) takeList(false);
        resolve(tell());
      });
  });
}

async function tell() {
  const unsent = await countUnsent();
  const waiting = unsent ? ` ${queue.inWords(unsent)} to send.` : "";
  const readiness = READINESS[list?.isUsable && isPageKept ? "ready" : lacking];
  const deciding = list?.isUsable ? `This phone decides by itself, from a list ${decide.ageOf(list)}.` : "This phone has no list, so it cannot check tickets.";
  const whyNoList = list?.isUsable || lacking === "fetching" ? "" : `${readiness} `;
  const byLink = {
    online: { ...count, warning: waiting.trim(), readiness },
    offline: { total: "Offline", rooms: "", warning: `Offline. ${deciding}${waiting}`, readiness: `${whyNoList}The links below need a connection.` },
    signed_out: { total: "Signed out", rooms: "", warning: `Signed out.${waiting}`, readiness: whyNoList, mustSignIn: true },
  };
  onChange({ ...byLink[link], heading });
}

function oneAtATime(work) {
  let running;
  return () => (running ??= work().finally(() => (running = null)));
}

export function start(listener) {
  onChange = listener;
  opened = hasStore && takeList(true);
  if (hasStore) store.forgetting.onmessage = () => drop("fetching", null).then(call);
  // A phone in a pocket still sends what it has.
  setInterval(async () => (document.hidden && !(await countUnsent()) ? forgetWhatIsOver() : call()), CALL_EVERY_MS);
  addEventListener("online", call);
  document.addEventListener("visibilitychange", () => document.hidden || call());
  call();
}
