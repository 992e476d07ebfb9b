// The form of the selected block or shape. The plan follows each keystroke.

import { overLimit } from "./actions.js";
import { byId, counted, fill, say } from "./dom.js";
import { canResize, centreOf, centredAt, resizedTo, rotatedTo } from "./geometry.js";
import { countSeats, isBlock, tidy, withItem } from "./hall.js";
import { faultIn, laidOut } from "./rows.js";
import { chosenZone, showZones } from "./zones.js";

export function runItemPanel({ editor, canvas }) {
  const form = byId("item-panel");
  const fields = form.elements;
  const number = (name) => fields[name].valueAsNumber;

  function point(name = "", message = "") {
    for (const field of fields) field.ariaInvalid = field.name && field.name === name ? "true" : null;
    say(byId("item-fault"), message);
    fields[name]?.closest(".pair, label").after(byId("item-fault"));
  }

  function relaid(item, changed) {
    if (changed === "rowStyle") fields.firstRow.value = fields.rowStyle.value === "letters" ? "A" : "1";
    const layout = {
      rows: number("rows"), perRow: number("perRow"), curve: number("curve"), firstSeat: number("firstSeat"),
      rowStyle: fields.rowStyle.value, firstRow: fields.firstRow.value.trim().toUpperCase(),
      skipIO: fields.skipIO.checked, numbering: fields.numbering.value, aisles: fields.aisles.value,
    };
    const invalid = byId("layout").querySelector(":invalid");
    const tooMany = overLimit(editor, countSeats(editor.hall) - item.seats.length + layout.rows * layout.perRow);
    const fault = invalid ? [invalid.name, invalid.validationMessage] : tooMany ? ["rows", tooMany] : faultIn(layout);
    if (fault) return point(...fault);
    const block = laidOut({ ...item, layout });
    return block.seats.length ? block : point("rows", "That leaves only seats which you have removed.");
  }

  function edited(item, { name, value }) {
    switch (name) {
      case "section": return { ...item, section: tidy(value) };
      case "text": return { ...item, text: tidy(value) };
      case "x": case "y": return centredAt(item, { ...centreOf(item), [name]: number(name) });
      case "rotation": return rotatedTo(item, number(name));
      case "width": return resizedTo(item, number(name), item.height);
      case "height": return resizedTo(item, item.width, number(name));
      default: return relaid(item, name);
    }
  }

  form.addEventListener("input", async ({ target }) => {
    const { item } = editor;
    if (target.name === "zone") {
      const { hall, zone } = await chosenZone(editor, target);
      if (zone) editor.edit(withItem(hall, { ...item, zone, seats: item.seats.map((seat) => ({ ...seat, zone })) }));
      return show({ fresh: true });
    }
    if (!target.validity.valid) return point(target.name, target.validationMessage);
    point();
    const next = edited(item, target);
    if (!next) return;
    editor.edit(withItem(editor.hall, next), `${item.id} ${target.name}`);
    canvas.reveal(next);
  });
  form.addEventListener("focusout", () => editor.endGesture());

  function show({ fresh }) {
    const { item } = editor;
    form.hidden = !item;
    if (!item) return;
    const block = isBlock(item);
    const parts = { block, shape: !block, layout: item.layout, fixed: block && !item.layout, size: canResize(item) };
    for (const part of form.querySelectorAll("[data-for]")) part.hidden = !parts[part.dataset.for];
    const shapeName = item.is_stage ? "Stage" : item.kind === "text" ? "Label" : "Shape";
    say(byId("item-title"), block ? `Block of ${counted(item.seats.length, "seat")}` : shapeName);
    if (fresh) point();
    const { section = "", text = "", width = 0, height = 0, rotation } = item;
    const rounded = Object.entries({ ...centreOf(item), width, height, rotation }).map(([name, value]) => [name, Math.round(value)]);
    fill(form, { section, text, ...item.layout, ...Object.fromEntries(rounded) }, { force: fresh });
    if (block) showZones(fields.zone, editor.hall.zones, item.seats);
  }
  editor.onChange(show);
}
