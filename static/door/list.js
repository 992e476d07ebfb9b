// One show's list, in memory and in the store. `bookings/door/phone_list.py` writes its rows.

import { ask, newKey, Trouble } from "./server.js";
import * as store from "./store.js";

// Bookings are stored in small groups: one record each is slow to load, and one for all is slow to change.
const BOOKINGS_PER_CHUNK = 16;
// As `DIGEST_BYTES` there.
const DIGEST_BYTES = 6;
const PAGE_TIMEOUT_MS = 60_000;
const TICKETS = 5, LINE = 1, LATEST = 9;

const chunkOf = (bookingId) => Math.floor(bookingId / BOOKINGS_PER_CHUNK);

function ticketsOf([, buyer, reference, hasWheelchair, extras, tickets]) {
  return tickets.map(([id, line, holder, place, area, kind, refusal, good, lost, latest]) => (
    { id, line, holder, place, area, kind, refusal, good, lost, latest, buyer, reference, hasWheelchair, extras }
  ));
}

export class List {
  head = null;
  #bookings = new Map();
  // These lead to bookings' ids. They only grow: what they find is checked against the booking itself.
  #byDigest = new Map();
  #byTicket = new Map();
  #byLine = new Map();
  // A refresh that has more pages to fetch.
  #round = null;
  // By line: passages that the page on its way may be too old to know of.
  #noted = new Map();
  #isClosed = false;

  constructor(show, door) {
    Object.assign(this, { show, door });
  }

  async load() {
    const head = await store.read("heads", (heads) => heads.get(this.show));
    const chunks = await store.read("chunks", (all) => all.getAll(store.chunksOf(this.show)));
    for (const chunk of chunks) for (const booking of JSON.parse(chunk)) this.#index(booking);
    this.head = head;
    return this;
  }

  // Another tab has taken over, or the list is being removed. It must not be stored again.
  close() {
    this.#isClosed = true;
  }

  // Only a whole list has a cursor, and its head says which places belong to this door.
  get isUsable() {
    return Boolean(this.head?.cursor) && this.head.door === this.door && !store.isOver(this.head) && !this.#isClosed;
  }

  get ageMs() {
    return Date.now() + this.head.skew - this.head.at;
  }

  async digest(code) {
    const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${this.head.salt}:${code}`));
    return btoa(String.fromCharCode(...new Uint8Array(hash, 0, DIGEST_BYTES)));
  }

  // A season ticket's code is on each ticket that its night has had. The newest counts.
  withDigest(digest) {
    const tickets = (this.#byDigest.get(digest) ?? []).flatMap((id) => this.#ticketsIn(id));
    return tickets.filter((each) => each.good.includes(digest) || each.lost.includes(digest)).sort((a, b) => b.id - a.id)[0];
  }

  withId(id) {
    return this.#ticketsIn(this.#byTicket.get(id)).find((each) => each.id === id);
  }

  onLine(line) {
    return this.#ticketsIn(this.#byLine.get(line)).findLast((each) => each.line === line);
  }

  *tickets() {
    for (const booking of this.#bookings.values()) yield* ticketsOf(booking);
  }

  // Note how a line's holder last passed, and queue the scan if there is one. Both are stored, or neither.
  async note(line, latest, queued) {
    const before = this.onLine(line);
    if (before) this.#setLatest(line, latest);
    if (line) this.#noted.set(line, latest);
    try {
      await store.write(["queue", "chunks"], (queue, chunks) => {
        if (queued) queue.add(queued);
        if (before) this.#store(chunks, [this.#byLine.get(line)]);
      });
    } catch (error) {
      if (before) this.#setLatest(line, before.latest);
      this.#noted.delete(line);
      throw error;
    }
  }

  // Fetch one page of changes. Returns "more" or "done", or the server's reason for giving no list.
  async refresh() {
    // The server's rows would take back what this phone has done and not yet sent.
    this.#noted.clear();
    if (await store.read("queue", (queue) => queue.index("show").count(this.show))) return "done";
    const salt = this.head?.salt ?? newKey();
    const cursor = this.#round?.cursor ?? this.head?.cursor ?? "";
    const page = await ask(this.show, "guests", { door: this.door, salt, cursor }, PAGE_TIMEOUT_MS);
    if (page?.none) return page.none;
    if (!page?.bookings) throw new Trouble("lost");
    try {
      await this.#take(page, salt);
    } catch (error) {
      // Or a later page would store a cursor that passes over this one.
      this.#round = null;
      throw error;
    }
    return page.isLast ? "done" : "more";
  }

  async #take({ head, cursor, isStart, isLast, bookings, passages }, salt) {
    if (isStart || !this.#round) this.#round = { at: head.at, unseen: new Set(isStart ? this.#bookings.keys() : []) };
    const { at, unseen } = Object.assign(this.#round, { cursor });
    const changed = bookings.map(([id]) => id);
    for (const booking of bookings) this.#index(booking);
    for (const [id, byLine] of Object.entries(passages)) {
      for (const row of this.#bookings.get(Number(id))?.[TICKETS] ?? []) row[LATEST] = byLine[row[LINE]] ?? null;
      changed.push(Number(id));
    }
    for (const [line, latest] of this.#noted) this.#setLatest(line, latest);
    for (const id of changed) unseen.delete(id);
    for (const id of isLast ? unseen : []) if (this.#bookings.delete(id)) changed.push(id);
    // The list is as old as the first page of its last complete round.
    const complete = isLast ? { at, cursor } : { at: this.head?.at, cursor: this.head?.cursor };
    const next = { ...head, ...complete, salt, show: this.show, skew: head.now - Date.now() };
    await store.write(["heads", "chunks"], (heads, chunks) => {
      if (!this.#isClosed) heads.put(next);
      this.#store(chunks, changed);
    });
    this.head = next;
    if (isLast) this.#round = null;
  }

  #ticketsIn(bookingId) {
    const booking = this.#bookings.get(bookingId);
    return booking ? ticketsOf(booking) : [];
  }

  #index(booking) {
    const [bookingId] = booking;
    this.#bookings.set(bookingId, booking);
    for (const { id, line, good, lost } of ticketsOf(booking)) {
      this.#byTicket.set(id, bookingId);
      this.#byLine.set(line, bookingId);
      for (const digest of [...good, ...lost]) {
        const known = this.#byDigest.get(digest) ?? [];
        if (!known.includes(bookingId)) this.#byDigest.set(digest, [...known, bookingId]);
      }
    }
  }

  #setLatest(line, latest) {
    for (const row of this.#bookings.get(this.#byLine.get(line))?.[TICKETS] ?? []) if (row[LINE] === line) row[LATEST] = latest;
  }

  #store(chunks, bookingIds) {
    for (const chunk of this.#isClosed ? [] : new Set(bookingIds.map(chunkOf))) {
      const all = Array.from({ length: BOOKINGS_PER_CHUNK }, (_, n) => this.#bookings.get(chunk * BOOKINGS_PER_CHUNK + n));
      chunks.put(JSON.stringify(all.filter(Boolean)), [this.show, chunk]);
    }
  }
}
