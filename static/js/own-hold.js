// Keeps the show page true about the buyer's own hold, which may run out, or end or change in another window.

const LOOK_MS = 3000;

const notice = document.getElementById("own-hold");
let endsAt = Date.now() + notice.dataset.seconds * 1000;
const tellTheMap = (places) => document.dispatchEvent(new CustomEvent("ownplaces", { detail: places }));
const lookLater = () => setTimeout(look, Math.min(LOOK_MS, endsAt - Date.now()));

async function look() {
  try {
    if (!document.hidden) {
      const answer = await fetch(notice.dataset.hold, { signal: AbortSignal.timeout(LOOK_MS) });
      const { seconds, places } = await answer.json();
      endsAt = Date.now() + seconds * 1000;
      tellTheMap(places);
    }
  } catch {
    // Offline for now. The last known deadline stands.
  }
  if (Date.now() < endsAt) return lookLater();
  tellTheMap([]);
  notice.replaceChildren(notice.querySelector("template").content);
}

lookLater();
