// The held booking's countdown, and ticket types that apply as they are chosen.

const URGENT_SECONDS = 60;

function runCountdown(timer) {
  // Counted from the server's figure, so a wrong clock on this device does not matter.
  const endsAt = Date.now() + Number(timer.dataset.seconds) * 1000;
  const ticking = setInterval(() => {
    const exact = (endsAt - Date.now()) / 1000;
    const left = Math.max(0, Math.round(exact));
    timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    timer.parentElement.classList.toggle("urgent", left <= URGENT_SECONDS);
    if (exact < -1) {
      clearInterval(ticking);
      location.replace(timer.dataset.address);
    }
  }, 250);
}

// The page is fetched rather than loaded, so that what the buyer has typed stays.
async function saveTypes(types, pay) {
  const body = new URLSearchParams(new FormData(types));
  const position = [...types.querySelectorAll("select")].indexOf(document.activeElement);
  const button = pay.querySelector("button");
  for (const control of [button, ...types.querySelectorAll("select")]) control.disabled = true;

  const answer = await fetch(types.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!answer.ok || !page.forms.pay) throw new Error("The change was refused");
  for (const form of [types, pay]) form.elements.revision.value = page.forms.pay.elements.revision.value;
  button.textContent = page.querySelector("#pay button").textContent;
  button.disabled = false;
  types.querySelector(".lines").replaceWith(page.querySelector("#types .lines"));
  types.querySelectorAll("select")[position]?.focus();
}

const timer = document.querySelector("[data-seconds]");
const { types, pay } = document.forms;
runCountdown(timer);
types.querySelector("button")?.remove();
types.addEventListener("change", () => saveTypes(types, pay).catch(() => location.replace(timer.dataset.address)));
