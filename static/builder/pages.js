// The pages around the builder: drawings that pan and zoom, and the upload form.

import { Viewport } from "./viewport.js";

// In pixels. From here on, the seats' own marks take over from the large ones.
const SMALLEST_LEGIBLE_SEAT = 7;

function enliven(svg) {
  const { x, y, width, height } = svg.viewBox.baseVal;
  const bounds = () => ({ x, y, width, height });
  const pitch = Number(svg.dataset.pitch);
  const onChange = () => svg.classList.toggle("near", viewport.scale * pitch > SMALLEST_LEGIBLE_SEAT);
  const viewport = new Viewport(svg, { bounds, pitch, onChange, wheelNeedsKey: true });
  let held = null;
  svg.addEventListener("pointerdown", (event) => {
    held = viewport.pinching ? null : viewport.at(event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => held && viewport.drag(held, event));
  svg.addEventListener("lostpointercapture", () => (held = null));
  svg.addEventListener("dblclick", (event) => viewport.zoom(2.5, viewport.at(event)));
}

async function fetchDrawing(place) {
  const response = await fetch(place.dataset.drawing, { redirect: "error" }).catch(() => null);
  if (!response?.ok) {
    place.textContent = "The drawing could not be loaded. Reload the page to try again.";
    return;
  }
  place.innerHTML = await response.text();
  place.querySelectorAll("svg.plan").forEach(enliven);
}

document.querySelectorAll("svg.plan").forEach(enliven);
document.querySelectorAll("[data-drawing]").forEach(fetchDrawing);

for (const input of document.querySelectorAll("input[data-max-bytes]")) {
  input.addEventListener("change", () => {
    const tooLarge = input.files[0]?.size > Number(input.dataset.maxBytes);
    input.setCustomValidity(tooLarge ? input.dataset.tooLarge : "");
    if (tooLarge) input.reportValidity();
  });
}
