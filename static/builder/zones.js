// Choosing a price zone, and the dialog that makes or recolours one.

import { byId, fill } from "./dom.js";
import { nameKey, tidy } from "./hall.js";

// No name can be this, since names are tidied.
const NEW = " new";

export function showZones(select, zones, seats) {
  const shared = seats.every((seat) => seat.zone === seats[0].zone) ? seats[0].zone : "";
  const several = Object.assign(new Option("Several zones", ""), { disabled: true });
  const options = zones.map(({ name }) => new Option(name, name));
  select.replaceChildren(...(shared ? [] : [several]), ...options, new Option("New zone…", NEW));
  select.value = shared;
}

// The chosen zone's name and a hall that has it. There is no name if the dialog was cancelled.
export async function chosenZone(editor, select) {
  if (select.value !== NEW) return { hall: editor.hall, zone: select.value };
  const zone = await askAboutZone(editor);
  return zone ? { hall: { ...editor.hall, zones: [...editor.hall.zones, zone] }, zone: zone.name } : {};
}

export async function editZone(editor, old) {
  const zone = await askAboutZone(editor, old);
  if (!zone) return;
  const moved = (thing) => (thing.zone === old.name ? { ...thing, zone: zone.name } : thing);
  const { hall } = editor;
  editor.edit({
    ...hall,
    zones: hall.zones.map((other) => (other.name === old.name ? zone : other)),
    items: hall.items.map((item) => (item.seats ? { ...moved(item), seats: item.seats.map(moved) } : item)),
  });
}

function askAboutZone({ hall, settings }, old = null) {
  const dialog = byId("zone-dialog");
  const form = dialog.querySelector("form");
  const { title, colour, forSale } = form.elements;
  const unused = settings.palette.find((shade) => !hall.zones.some((zone) => zone.colour === shade));
  const taken = [...hall.zones.filter((zone) => zone.name !== old?.name).map((zone) => zone.name), ...settings.standing];
  byId("zone-title").textContent = old ? "Change zone" : "New zone";
  const values = { title: old?.name ?? "", colour: old?.colour ?? unused ?? settings.palette[0], forSale: old?.for_sale ?? true };
  fill(form, values, { force: true });
  title.setCustomValidity("");
  title.oninput = () => {
    const clash = taken.some((name) => nameKey(name) === nameKey(title.value));
    title.setCustomValidity(clash ? "The venue already has a zone of this name." : "");
  };
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = () => resolve({ name: tidy(title.value), colour: colour.value, for_sale: forSale.checked });
    form.elements.cancel.onclick = () => dialog.close();
    // A close event is queued, and may arrive after the dialog has been opened again.
    dialog.onclose = () => dialog.open || resolve(null);
  });
}
