// On a zoomed seat map, names the section and each row whose own label is out of sight.

// In screen pixels: the height of a row's sign.
const SIGN = 18;

// Returns the function that draws the signs for the map's present position, or takes them away.
export function makeSigns(viewport, sheet, seats) {
  let next = 0;
  const rows = JSON.parse(sheet.querySelector("svg").dataset.rows).map(([section, name, size]) => {
    const spots = seats.slice(next, (next += size)).map((seat) => ({ x: seat.offsetLeft, y: seat.offsetTop }));
    return { section, name, spots: spots.sort((one, other) => one.x - other.x) };
  });
  const hasSections = new Set(rows.map((row) => row.section)).size > 1;
  const signs = Object.assign(document.createElement("div"), { className: "signs", ariaHidden: "true" });
  viewport.append(signs);

  function addSign(tag, textContent) {
    return signs.appendChild(Object.assign(document.createElement(tag), { textContent }));
  }

  return (isWanted) => {
    signs.replaceChildren();
    if (!isWanted) return;
    const [inner, outer] = [sheet.getBoundingClientRect(), viewport.getBoundingClientRect()];
    const scale = inner.width / sheet.offsetWidth;
    // A row's own label is a little more than a seat to the left of its first.
    const roomForLabel = 1.6 * seats[0].offsetWidth * scale;
    const onScreen = ({ x, y }) => ({ x: inner.left - outer.left + x * scale, y: inner.top - outer.top + y * scale });
    const isInSight = ({ x, y }) => x > 0 && x < outer.width && y > 0 && y < outer.height;
    const inSight = rows
      .map((row) => ({ ...row, startsAt: onScreen(row.spots[0]).x, seen: row.spots.map(onScreen).filter(isInSight) }))
      .filter((row) => row.seen.length)
      .sort((one, other) => one.seen[0].x - other.seen[0].x);

    const heights = [];
    for (const { name, startsAt, seen: [{ y }] } of inSight) {
      if (!name || startsAt > roomForLabel || heights.some((other) => Math.abs(other - y) < SIGN)) continue;
      heights.push(y);
      addSign("span", name).style.top = `${y}px`;
    }
    const sections = new Set(inSight.sort((one, other) => one.seen[0].y - other.seen[0].y).map((row) => row.section));
    if (hasSections && sections.size) addSign("b", [...sections].join(" · "));
  };
}
