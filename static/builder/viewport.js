// Pans and zooms an SVG through its viewBox: by wheel, pinch and buttons.

const STEP = 1.5;
// In pixels for the distance between two seats.
const LARGEST_SEAT = 90;
const LARGEST_FITTED_SEAT = 34;

export class Viewport {
  #touches = new Map();
  #fitted = true;

  // `bounds` gives the box around all that is drawn.
  constructor(svg, { bounds, pitch, onChange = () => {}, wheelNeedsKey = false }) {
    Object.assign(this, { svg, bounds, pitch, onChange, x: 0, y: 0, scale: 1 });
    const buttons = svg.parentElement.querySelector(".zoom");
    buttons.hidden = false;
    buttons.addEventListener("click", ({ target }) => {
      if (target.dataset.zoom === "fit") this.fit();
      else if (target.dataset.zoom) this.step(target.dataset.zoom === "in" ? 1 : -1);
    });
    svg.addEventListener("wheel", (event) => {
      if (wheelNeedsKey && !event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const pixels = Math.max(-60, Math.min(60, event.deltaY * (event.deltaMode ? 20 : 1)));
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.008 : 0.004)), this.at(event));
    }, { passive: false });
    svg.addEventListener("pointerdown", (event) => {
      if (event.pointerType === "touch") this.#touches.set(event.pointerId, event);
    });
    svg.addEventListener("pointermove", (event) => this.#pinch(event));
    for (const end of ["pointerup", "pointercancel"]) {
      window.addEventListener(end, (event) => this.#touches.delete(event.pointerId));
    }
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.#apply())).observe(svg);
  }

  get pinching() {
    return this.#touches.size > 1;
  }

  // The point of the plan that is under the pointer.
  at({ clientX, clientY }) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    return {
      x: this.x + (clientX - left - width / 2) / this.scale,
      y: this.y + (clientY - top - height / 2) / this.scale,
    };
  }

  fit() {
    const { x, y, width, height } = this.bounds();
    Object.assign(this, { x: x + width / 2, y: y + height / 2, scale: this.#fittingScale() });
    this.#apply();
    this.#fitted = true;
  }

  shows({ x, y, width = 0, height = 0 }) {
    const box = this.svg.viewBox.baseVal;
    return x >= box.x && y >= box.y && x + width <= box.x + box.width && y + height <= box.y + box.height;
  }

  centre({ x, y }) {
    Object.assign(this, { x, y });
    this.#apply();
  }

  step(direction) {
    this.zoom(STEP ** direction, this);
  }

  zoom(factor, { x, y }) {
    const scale = Math.max(this.#fittingScale() / 3, Math.min(LARGEST_SEAT / this.pitch, this.scale * factor));
    const kept = this.scale / scale;
    this.scale = scale;
    this.centre({ x: x + (this.x - x) * kept, y: y + (this.y - y) * kept });
  }

  // Moves the view so that `point` of the plan is under the pointer.
  drag(point, event) {
    const now = this.at(event);
    this.centre({ x: this.x + point.x - now.x, y: this.y + point.y - now.y });
  }

  #fittingScale() {
    const { width, height } = this.bounds();
    const room = this.svg.getBoundingClientRect();
    return Math.min(room.width / width, room.height / height, LARGEST_FITTED_SEAT / this.pitch) || 1;
  }

  #pinch(event) {
    const before = this.#touches.get(event.pointerId);
    if (!before) return;
    this.#touches.set(event.pointerId, event);
    const other = [...this.#touches.values()].find((touch) => touch !== event);
    if (!other) return;
    const apart = (touch) => Math.hypot(touch.clientX - other.clientX, touch.clientY - other.clientY) || 1;
    const held = this.at(before);
    this.zoom(apart(event) / apart(before), held);
    this.drag(held, event);
  }

  #apply() {
    const room = this.svg.getBoundingClientRect();
    const [width, height] = [room.width / this.scale, room.height / this.scale];
    this.svg.setAttribute("viewBox", `${this.x - width / 2} ${this.y - height / 2} ${width} ${height}`);
    this.#fitted = false;
    this.onChange();
  }
}
