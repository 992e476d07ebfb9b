// What is being edited, what is selected, and the way back.

import { duplicatesIn, everySeat } from "./hall.js";

const MAX_UNDO = 200;

export class Editor extends EventTarget {
  past = [];
  future = [];
  // "blocks" moves whole items, and "seats" selects seats.
  mode = "blocks";
  itemId = null;
  seatIds = new Set();
  #gesture = null;

  constructor(hall, settings) {
    super();
    this.settings = settings;
    this.#show(hall);
  }

  get item() {
    return this.hall.items.find(({ id }) => id === this.itemId);
  }

  get chosen() {
    return [...this.seatIds].map((id) => this.seats.get(id));
  }

  // Edits that name the same `gesture`, such as one drag or the typing of one word, are undone together.
  edit(hall, gesture = null) {
    if (!gesture || gesture !== this.#gesture) this.past = [...this.past.slice(1 - MAX_UNDO), this.hall];
    this.#gesture = gesture;
    this.future = [];
    this.#show(hall);
  }

  endGesture() {
    this.#gesture = null;
  }

  undo() {
    this.#travel(this.past, this.future);
  }

  redo() {
    this.#travel(this.future, this.past);
  }

  selectItem(itemId) {
    this.#select({ mode: "blocks", itemId, seatIds: new Set() });
  }

  selectSeats(ids) {
    this.#select({ mode: "seats", itemId: null, seatIds: new Set(ids) });
  }

  // `fresh` tells forms that what they show is out of date even where the cursor is.
  onChange(listener) {
    this.addEventListener("change", ({ detail }) => listener(detail));
    listener({ fresh: true });
  }

  #select(selection) {
    Object.assign(this, selection);
    this.endGesture();
    this.#announce(true);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.hall);
    this.endGesture();
    this.#show(from.pop(), true);
  }

  #show(hall, fresh = false) {
    const before = this.hall?.items ?? [];
    const same = (item, index) => item.seats === before[index].seats && item.section === before[index].section;
    const onlyMoved = this.hall && hall.items.length === before.length && hall.items.every(same);
    this.hall = hall;
    this.#seats = null;
    if (!onlyMoved) {
      this.duplicates = duplicatesIn(hall);
      this.seatIds = new Set([...this.seatIds].filter((id) => this.seats.has(id)));
    }
    this.#announce(fresh);
  }

  #seats = null;

  // Each seat with its block, by the seat's id.
  get seats() {
    return (this.#seats ??= new Map(everySeat(this.hall).map((entry) => [entry.seat.id, entry])));
  }

  #announce(fresh) {
    this.dispatchEvent(new CustomEvent("change", { detail: { fresh } }));
  }
}
