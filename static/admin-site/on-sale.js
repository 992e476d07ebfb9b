// Keeps the live sale's figures fresh. It replaces only parts that changed, and never a form.

const seconds = Number(document.getElementById("live").dataset.seconds);
const stale = document.getElementById("stale");
const PATIENCE_MS = 20_000;

async function update() {
  const answer = await fetch("?figures", { redirect: "error", signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of page.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (!shown.isEqualNode(part)) shown.replaceWith(part);
  }
}

async function keepFresh() {
  // A tab that no one is looking at costs the site nothing.
  if (!document.hidden) stale.hidden = await update().then(() => true, () => false);
  setTimeout(keepFresh, seconds * 1000);
}

setTimeout(keepFresh, seconds * 1000);
