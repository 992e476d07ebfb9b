// What staff have beyond the buyers' seat map: who has a seat, choosing a run of seats, and live states.

const POLL_MS = 3000;

const form = document.forms.seats;
const map = form.querySelector(".map");
const seats = [...map.querySelectorAll("input")];
const card = document.getElementById("occupant");
const isOwned = (seat) => ["held", "sold"].includes(seat.dataset.state);
const changed = (seat) => seat.dispatchEvent(new Event("change", { bubbles: true }));

function setState(seat, state) {
  seat.dataset.state = state;
  seat.setAttribute("aria-description", state);
}

// Taken seats are disabled for browsers with no scripts. Here they answer with who has them.
for (const seat of seats) {
  seat.disabled = false;
  setState(seat, seat.dataset.state);
}
if (!map.querySelector("[tabindex='0']")) seats[0].tabIndex = 0;

// Going Back, the browser ticks again what was ticked, even seats that have since been sold.
addEventListener("pageshow", () => {
  for (const seat of seats.filter((each) => each.checked && isOwned(each))) {
    seat.checked = false;
    changed(seat);
  }
});

let asked;

async function showOccupant(seat) {
  asked?.classList.remove("asked");
  asked = seat;
  card.replaceChildren();
  if (!seat) return;
  seat.classList.add("asked");
  try {
    const answer = await fetch(`${form.dataset.occupant}${seat.value}/`, { redirect: "error" });
    if (!answer.ok) throw new Error(answer.statusText);
    const html = await answer.text();
    if (asked === seat) card.innerHTML = html;
  } catch {
    warn("The seat could not be looked up. Reload the page.");
  }
}

function warn(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice problem", role: "alert" });
  notice.textContent = text;
  document.getElementById("messages").replaceChildren(notice);
}

let lastChosen;

map.addEventListener("click", (event) => {
  const seat = event.target;
  if (event.defaultPrevented || !seat.matches("input")) return;
  showOccupant(seat.dataset.state === "free" ? null : seat);
  if (isOwned(seat)) return event.preventDefault();
  if (event.shiftKey && lastChosen && seat.checked) {
    const [from, to] = [seats.indexOf(lastChosen), seats.indexOf(seat)].sort((a, b) => a - b);
    const room = form.dataset.most - form.querySelectorAll("[name=seat]:checked").length;
    const between = seats.slice(from, to).filter((each) => !each.checked && each.dataset.state === seat.dataset.state);
    for (const each of between.slice(0, Math.max(room, 0))) each.checked = true;
  }
  lastChosen = seat;
});
card.addEventListener("click", ({ target }) => target.matches(".close") && showOccupant(null));
addEventListener("keydown", ({ key }) => key === "Escape" && showOccupant(null));

// While our own request is on its way, the seats that have just been taken are probably ours.
let quietUntil = 0;
form.addEventListener("submit", (event) => event.defaultPrevented || (quietUntil = Date.now() + 3 * POLL_MS));

function showStates(news) {
  const lost = [];
  for (const seat of seats) {
    const state = news.seats[seat.value] ?? "free";
    if ("own" in seat.dataset || state === seat.dataset.state) continue;
    setState(seat, state);
    if (seat.checked && state !== "free") lost.push(seat);
  }
  for (const seat of lost) {
    seat.checked = false;
    changed(seat);
  }
  if (lost.length) warn(`Just taken: ${lost.map((seat) => seat.getAttribute("aria-label")).join("; ")}.`);
  for (const [name, count] of Object.entries(news.figures)) {
    document.getElementById(`count-${name}`)?.replaceChildren(count.toLocaleString("en"));
  }
}

async function poll() {
  try {
    if (document.hidden) return;
    const news = await (await fetch(form.dataset.states, { redirect: "error" })).json();
    if (Date.now() > quietUntil) showStates(news);
  } catch {
    // Offline for now. The map keeps its last state, and every action checks the seats anyway.
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

setTimeout(poll, POLL_MS);
