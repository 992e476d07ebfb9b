// The form of the selected seats.

import { byId, counted, fill, say } from "./dom.js";
import { rowKey, seatName, tidy, withSeats } from "./hall.js";
import { chosenZone, showZones } from "./zones.js";

export function runSeatPanel({ editor }) {
  const form = byId("seat-panel");
  const fields = form.elements;

  form.addEventListener("input", async ({ target }) => {
    const set = (values, gesture, hall = editor.hall) => editor.edit(withSeats(hall, editor.seatIds, values), gesture);
    if (target.name === "zone") {
      const { hall, zone } = await chosenZone(editor, target);
      if (zone) set({ zone }, null, hall);
      else show({ fresh: true });
    } else if (target.name === "access") set({ access: target.value });
    else if (target.name === "restricted") set({ restricted_view: target.checked });
    // The plan's own wording would go on showing the old name.
    else if (target.name === "row") set({ row: tidy(target.value), row_label: "" }, "row");
    else if (tidy(target.value)) set({ number: tidy(target.value), seat_label: "" }, "number");
  });

  function show({ fresh }) {
    const { chosen } = editor;
    form.hidden = !chosen.length;
    if (form.hidden) return;
    const [first] = chosen;
    const seats = chosen.map(({ seat }) => seat);
    const all = (test) => chosen.every(test);
    say(byId("seat-title"), chosen.length > 1 ? `${counted(chosen.length, "seat")} selected` : seatName(first.block, first.seat));
    showZones(fields.zone, editor.hall.zones, seats);
    for (const radio of fields.access) radio.checked = all(({ seat }) => seat.access === radio.value);
    fields.restricted.checked = all(({ seat }) => seat.restricted_view);
    fields.restricted.indeterminate = !fields.restricted.checked && seats.some((seat) => seat.restricted_view);
    const oneRow = all(({ block, seat }) => rowKey(block, seat) === rowKey(first.block, first.seat));
    fields.row.closest("label").hidden = !oneRow;
    fields.number.closest("label").hidden = chosen.length > 1;
    fill(form, { row: first.seat.row, number: first.seat.number }, { force: fresh });
    byId("split").hidden = chosen.length === first.block.seats.length || !all(({ block }) => block === first.block);
  }
  editor.onChange(show);
}
