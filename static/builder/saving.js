// Hands the hall in for its preview, and sees to it that no work is lost on the way.

import { byId } from "./dom.js";
import { planFrom } from "./exchange.js";
import { countSeats } from "./hall.js";

const KEY = "plan-builder";

// The server keeps the seats of a plan in preview. This tab also remembers its blocks.
export function rememberedHall(proposal) {
  try {
    const kept = JSON.parse(sessionStorage.getItem(KEY));
    return proposal && kept?.proposal === proposal ? kept.hall : null;
  } catch {
    return null;
  }
}

function remember(proposal, hall) {
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ proposal, hall }));
  } catch {
    // Storage is full or off. The server's copy does, with one block for each section.
  }
}

async function send(form, hall) {
  const body = new FormData(form);
  body.set("file", new Blob([JSON.stringify(planFrom(hall))]), "plan.json");
  // Signing in again in another tab changes the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  if (token) body.set("csrfmiddlewaretoken", token);
  const response = await fetch(location.pathname, { method: "POST", body }).catch(() => null);
  if (response?.redirected || response?.status === 403) {
    return { error: "You are signed out, or may no longer change this venue. Sign in from another tab, then try again." };
  }
  const answer = await response?.json().catch(() => null);
  return answer ?? { error: "The site did not answer. Try again in a moment." };
}

export function runSaving({ editor, complain }) {
  const form = byId("save");
  const button = form.querySelector("button");
  const opened = editor.hall;
  let leavingForPreview = false;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { hall } = editor;
    if (!countSeats(hall)) return complain("Add a block of rows first.");
    if (editor.duplicates.length) return complain("Each seat needs a name of its own before the plan can be saved.");
    button.disabled = true;
    const { error, proposal, url } = await send(form, hall);
    button.disabled = false;
    if (error) return complain(`${error} Your work is still here.`);
    remember(proposal, hall);
    // So that the browser's Back button returns to this work.
    history.replaceState(null, "", `?proposal=${proposal}`);
    leavingForPreview = editor.hall === hall;
    location.assign(url);
  });

  window.addEventListener("pageshow", () => (leavingForPreview = false));
  window.addEventListener("beforeunload", (event) => {
    const unsaved = editor.hall !== opened || editor.settings.proposal;
    if (unsaved && !leavingForPreview) event.preventDefault();
  });
}
