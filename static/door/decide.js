// The phone's own answers, from its list. The server has worked out for each ticket whether it is void and
// where it belongs, and has sent the words. Each answer is stored before it is shown.

import { newKey, Trouble } from "./server.js";

const ACTIONS = { admitted: "in", returned: "in", out: "out", not_in: "out" };
const folded = new Map();
let clocks;

// A ticket's `latest` is how its holder last passed: [is inside, when in seconds, where and by whom, the scan].
const isInside = (ticket) => Boolean(ticket.latest?.[0]);

function verdictOn(ticket, { head, digest, leaving }) {
  if (!ticket) return "not_listed";
  if (ticket.lost.includes(digest) && ticket.refusal !== "passed_on") return "lost";
  if (leaving) {
    if (head.words[ticket.refusal]?.outcome === "replaced") return ticket.refusal;
    return isInside(ticket) ? "out" : "not_in";
  }
  if (head.isCancelled) return "cancelled";
  if (ticket.refusal) return ticket.refusal;
  if (isInside(ticket)) return "used";
  if (head.elsewhere[ticket.area]) return "wrong_gate";
  // Whoever was scanned out has kept their room.
  if (ticket.latest) return "returned";
  return head.oversold.includes(ticket.area) ? "not_counted" : "admitted";
}

export async function scan(list, { ticketId, digest, key, leaving }) {
  const { head } = list;
  const ticket = ticketId ? list.withId(ticketId) : list.withDigest(digest);
  const words = head.words[verdictOn(ticket, { head, digest, leaving })];
  const { outcome } = words, action = ACTIONS[outcome] ?? "refused";
  let latest = ticket?.latest;
  // The fifth part is what an undo goes back to.
  if (action === "in" || outcome === "out") latest = passage(head, action === "in", key).concat([latest?.slice(0, 4) ?? null]);
  const queued = { key, action, outcome, ticket: ticket?.id ?? 0, place: ticket?.place, after: ticket?.latest?.[3] ?? "" };
  await keep(list, ticket?.line, latest, digest && ticket ? { ...queued, digest, salt: head.salt } : queued);

  const answer = { ...words, scan: key, source: source(list) };
  if (!ticket) return answer;
  Object.assign(answer, { place: ticket.place, name: nameOn(ticket), line: ticket.line });
  if (action === "in") Object.assign(answer, { kind: ticket.kind, note: marksOf(ticket).join(" · ") });
  if (outcome === "wrong_gate") answer.kind = head.elsewhere[ticket.area];
  if (outcome === "used") answer.note = `${lastSeen(ticket, head)}.`;
  return answer;
}

export async function undo(list, { target, line, isSameScan }) {
  const ticket = list.onLine(line), was = ticket?.latest;
  let latest = was;
  if (was && isSameScan(was[3], target)) {
    // For a scan that the server recorded, the list does not say what came before.
    latest = was.length > 4 ? was[4] : was[0] ? null : passage(list.head, true, null);
  }
  await keep(list, line, latest, { key: newKey(), action: "undo", target, place: ticket?.place });
  const answer = { outcome: "undone", heading: "Undone", scan: target, source: source(list) };
  if (!ticket) return answer;
  Object.assign(answer, { place: ticket.place, name: nameOn(ticket) });
  if (!latest?.[0]) return { ...answer, note: ticket.refusal ? "This ticket is no longer valid." : "Scan it again to let them in." };
  if (latest !== was) return { ...answer, note: "They count as inside again." };
  return { ...answer, outcome: "still_in", heading: "Still in", note: `${lastSeen(ticket, list.head)}.` };
}

export async function search(list, text) {
  const { head } = list;
  const words = text.split(/\s+/).map((word) => fold(word, head)).filter(Boolean);
  const digest = await list.digest(words.join("").toUpperCase());
  const found = [];
  for (const ticket of words.length ? list.tickets() : []) {
    const isExpected = ["", "test"].includes(ticket.refusal) || (ticket.refusal === "refunded" && ticket.latest);
    const names = `${fold(ticket.holder, head)} ${fold(ticket.buyer, head)}`.trimStart();
    const matches = ticket.reference === digest || ticket.good.includes(digest) || words.every((word) => names.includes(word));
    if (isExpected && matches) found.push([names, ticket]);
  }
  found.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
  return { found: found.slice(0, head.maxFound).map(([, ticket]) => rowOf(ticket, head)), total: found.length, isFromList: true };
}

function rowOf(ticket, head) {
  const notes = [ticket.latest && lastSeen(ticket, head), ticket.holder && ticket.buyer && `Booked by ${ticket.buyer}`];
  return {
    ticket: ticket.id,
    line: ticket.line,
    name: nameOn(ticket) || "No name",
    place: `${ticket.place} · ${ticket.kind}`,
    note: [...notes, ticket.refusal === "refunded" && "Since refunded", ...marksOf(ticket)].filter(Boolean).join(" · "),
    scan: isInside(ticket) ? ticket.latest[3] : null,
  };
}

async function keep(list, line, latest, queued) {
  const { show, door, head } = list;
  try {
    const { staff, showEnds, at: listAt } = head;
    await list.note(line, latest, { ...queued, show, door, staff, showEnds, listAt, at: Date.now() });
  } catch {
    throw new Trouble("refused", "This phone is offline and could not store the scan. It may be out of space.");
  }
}

function passage(head, isIn, key) {
  return [Number(isIn), Math.floor((Date.now() + head.skew) / 1000), `${head.door}, by ${head.staffName}`, key];
}

const nameOn = (ticket) => ticket.holder || ticket.buyer;
const source = (list) => `Decided offline, from a list ${ageOf(list)}.`;

function marksOf({ hasWheelchair, extras }) {
  return [hasWheelchair && "Wheelchair booking", extras && `Extras for the whole booking: ${extras}`].filter(Boolean);
}

export function ageOf({ ageMs }) {
  const minutes = Math.floor(ageMs / 60_000);
  // The phone's clock has been put back.
  if (minutes < -1) return "of unknown age";
  if (minutes < 1) return "under a minute old";
  return minutes < 120 ? `${minutes} minute${minutes > 1 ? "s" : ""} old` : `${Math.floor(minutes / 60)} hours old`;
}

// Making these is slow the first time, so it is done before a guest waits for it.
export function prepare({ timeZone }) {
  const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone, ...options });
  return (clocks ??= { day: format({ day: "numeric", month: "short" }), time: format({ timeStyle: "medium" }) });
}

function lastSeen({ latest: [isIn, seconds, where] }, head) {
  const { day, time } = prepare(head), at = seconds * 1000;
  const date = day.format(at) === day.format(Date.now() + head.skew) ? "" : `on ${day.format(at)} `;
  return `${isIn ? "Came in" : "Went out"} ${date}at ${time.format(at)}, ${where}`;
}

// Without case, accents, spaces or punctuation. Going through capitals turns ß into ss.
function fold(text, { plainLetters }) {
  if (!folded.has(text)) {
    const letters = text.normalize("NFKD").toUpperCase().toLowerCase().replace(/[^\p{L}\p{N}]/gu, "").replaceAll("ς", "σ");
    folded.set(text, letters.replace(/[^a-z]/gu, (letter) => plainLetters[letter] ?? letter));
  }
  return folded.get(text);
}
