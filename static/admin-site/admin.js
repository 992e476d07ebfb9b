// Conveniences only: every form works without them.

const USUAL_MINUTES = 120;

// A preview or a refusal is the answer to a form. Coming Back to it must not ask to send that again.
history.replaceState(null, "", location.href);

// A new venue is most likely where its staff are.
const zone = document.querySelector("select#id_timezone");
if (zone && !zone.value) {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if ([...zone.options].some((option) => option.value === here)) zone.value = here;
}

// The end follows the start, so that a show keeps its length. The sums are on the wall clock.
const starts = document.querySelector("input#id_starts_at");
const ends = document.querySelector("input#id_ends_at");
if (starts && ends) {
  const length = () => ends.valueAsNumber - starts.valueAsNumber;
  let kept = length() > 0 ? length() : USUAL_MINUTES * 60_000;
  ends.addEventListener("change", () => {
    if (length() > 0) kept = length();
  });
  starts.addEventListener("change", () => {
    if (starts.value) ends.valueAsNumber = starts.valueAsNumber + kept;
  });
}

// Logging in, or changing how one does, replaces the session. A browser that sends such a form twice drops
// the first answer, and the new cookie with it, so the server cannot give that answer again.
const DOUBLE_CLICK_MS = 3000;
for (const form of document.querySelectorAll("form:has([type=password], [autocomplete=one-time-code])")) {
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sentAt < DOUBLE_CLICK_MS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
}

// One box ticks or clears a whole column.
for (const all of document.querySelectorAll("[data-ticks]")) {
  all.hidden = false;
  all.addEventListener("change", () => {
    for (const box of document.querySelectorAll(`[name=${all.dataset.ticks}]:enabled`)) box.checked = all.checked;
  });
}
