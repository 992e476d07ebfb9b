import { startCamera } from "./camera.js";
import { ask, scan } from "./server.js";
import { signal } from "./sound.js";

// Green must not linger until the next guest steps up. The last scans keep what it said.
const YES_LASTS_MS = 5000;
const COUNT_EVERY_MS = 5000;
const RECENT_KEPT = 5;
// A list is redrawn after each press, and the second half of a double tap must not land on the new button.
const DOUBLE_TAP_MS = 600;
// A ticket's code, at the end of whatever stood in the field. No one types one as fast as a scanner does.
const CODE_AT_END = /([2-9A-HJ-NP-Z]{4}-?){2}[2-9A-HJ-NP-Z]{4}$/i;
// Another system's barcode has no fixed shape. It is one word with a digit, after a name that was searched for.
const OLD_BARCODE = /^\S{4,}$/;
const CODE_LENGTH = 12, SCANNED_WITHIN_MS = 700;
const TONES = { admitted: "yes", undone: "wait", still_in: "wait", reserved: "wait", reference: "wait", full: "wait" };
const READY = { heading: "Ready", note: "Scan a ticket, or type its code." };
const TROUBLES = {
  lost: { heading: "No answer", note: "The connection failed, so nothing is confirmed. Trying again is safe." },
  signed_out: { heading: "Signed out", note: "Nothing was checked. Sign in, then scan again." },
  refused: { heading: "Not checked" },
};

const $ = (selector) => document.querySelector(selector);
const { door, wasm } = $("#door").dataset;
const panel = $("#answer");
const codeField = $("#typed input");
const nameField = $("#search input");
let fading, lastTry, searching, stopCamera;
let isPressing = false, keyTimes = [], searched = "";
let turn = Promise.resolve();

function show(tone, words) {
  clearTimeout(fading);
  panel.dataset.tone = tone;
  for (const part of panel.querySelectorAll("[data-part]")) part.textContent = words[part.dataset.part] ?? "";
  $("#retry").hidden = words.trouble !== "lost";
  $("#sign-in").hidden = words.trouble !== "signed_out";
  if (tone !== "idle") panel.scrollIntoView({ block: "nearest" });
  if (tone === "yes") fading = setTimeout(() => show("idle", READY), YES_LASTS_MS);
  signal(tone);
}

// One question at a time, so that answers come in the order of the guests.
function attempt(question) {
  turn = turn.then(async () => {
    lastTry = question;
    show("busy", { heading: "Checking…" });
    try {
      const answer = await question();
      show(TONES[answer.outcome] ?? "no", answer);
      remember(answer);
      refreshCount();
      if (nameField.value) searching = search();
    } catch (error) {
      const trouble = error.kind ?? "lost";
      show("wait", { note: error.message, ...TROUBLES[trouble], trouble });
    }
  });
  return turn;
}

const checkCode = (code) => attempt(() => scan({ code: code.toUpperCase().replace(/[\s-]/g, "") }, door));
const letIn = (ticket) => ["Let in", () => attempt(() => scan({ ticket }, door))];
const undo = (id) => ["Undo", () => attempt(() => ask("undo", { scan: id }))];

function person(texts, [label, action] = []) {
  const row = $("#person").content.firstElementChild.cloneNode(true);
  row.querySelectorAll("b, small").forEach((part, index) => (part.textContent = texts[index] ?? ""));
  const button = Object.assign(row.querySelector("button"), { textContent: label, hidden: !action, disabled: isPressing });
  button.addEventListener("click", (event) => event.detail > 1 || press(action));
  return row;
}

async function press(action) {
  // A disabled button that has the focus can swallow the scanner's keys.
  if (document.activeElement.matches("button")) document.activeElement.blur();
  setPressing(true);
  await Promise.all([action(), new Promise((resolve) => setTimeout(resolve, DOUBLE_TAP_MS))]);
  await searching;
  setPressing(false);
}

function setPressing(on) {
  isPressing = on;
  for (const button of document.querySelectorAll(".people button")) button.disabled = on;
}

function remember(answer) {
  const list = $("#recent ul");
  const admitted = answer.outcome === "admitted";
  const who = [answer.name, answer.place, answer.kind].filter(Boolean).join(" · ");
  const row = person([admitted ? "Came in" : answer.heading, who, answer.note], admitted ? undo(answer.scan) : []);
  Object.assign(row.dataset, { scan: answer.scan, outcome: answer.outcome });
  list.querySelector(`[data-scan="${row.dataset.scan}"]`)?.remove();
  list.prepend(row);
  list.children[RECENT_KEPT]?.remove();
  $("#recent").hidden = false;
}

async function search() {
  const q = nameField.value.trim();
  searched = q;
  let rows = [], note = "";
  try {
    const { found, total } = q ? await ask("search", { q }) : { found: [], total: 0 };
    rows = found.map((f) => person([f.name, f.place, f.note], f.scan ? undo(f.scan) : f.ticket ? letIn(f.ticket) : []));
    if (q && !total) note = "No ticket for this show has that name or reference.";
    if (total > found.length) note = `The first ${found.length} of ${total}. Type more of the name.`;
  } catch (error) {
    const notes = { signed_out: "You are signed out. Reload the page.", refused: error.message };
    note = notes[error.kind] ?? "No connection. Try again.";
  }
  if (q !== nameField.value.trim()) return;
  $("#found").replaceChildren(...rows);
  $("#search-note").textContent = note;
}

async function refreshCount() {
  try {
    const { total, rooms } = await ask("count");
    $("#total").textContent = total;
    $("#rooms").textContent = rooms;
  } catch (error) {
    $("#total").textContent = error.kind === "signed_out" ? "Signed out" : "Offline";
    $("#rooms").textContent = "";
  }
}

function showCamera(on) {
  $("video").hidden = !on;
  $("#camera").textContent = on ? "Stop" : "Scan with the camera";
  if (on) return;
  stopCamera?.();
  stopCamera = null;
}

$("#camera").addEventListener("click", async ({ target: button }) => {
  if (stopCamera) return showCamera(false);
  const problem = $("#camera-problem");
  problem.hidden = button.disabled = true;
  try {
    showCamera(true);
    stopCamera = await startCamera($("video"), wasm, checkCode, () => showCamera(false));
  } catch (error) {
    showCamera(false);
    const why = error.name === "NotAllowedError" ? "Allow it in the browser's settings." : error.message;
    Object.assign(problem, { hidden: false, textContent: `The camera did not start. ${why}` });
  }
  button.disabled = false;
});

$("#typed").addEventListener("submit", (event) => {
  event.preventDefault();
  checkCode(codeField.value);
  codeField.value = "";
});
$("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  const code = takeScannedCode(event.timeStamp);
  if (code) checkCode(code);
  else search();
});
nameField.addEventListener("keydown", ({ key, timeStamp }) => {
  if (key.length === 1) keyTimes = [...keyTimes, timeStamp].slice(-CODE_LENGTH);
});
nameField.addEventListener("input", () => nameField.value || search());
$("#retry").addEventListener("click", (event) => event.detail > 1 || attempt(lastTry));

// After a search the name's field has the focus, so a hand scanner types there. The name is left as it was.
function takeScannedCode(now) {
  const end = nameField.selectionEnd;
  const typed = nameField.value.slice(0, end);
  const added = searched && typed.startsWith(searched) ? typed.slice(searched.length).trimStart() : "";
  const isOld = OLD_BARCODE.test(added) && /\d/.test(added.replace(CODE_AT_END, ""));
  const [code] = isOld ? [added] : (typed.match(CODE_AT_END) ?? [""]);
  const cameAtOnce = now - keyTimes.at(-CODE_LENGTH) < SCANNED_WITHIN_MS && code === code.toUpperCase();
  if (!code || !(/\d/.test(code) || cameAtOnce)) return "";
  nameField.setRangeText("", end - code.length, end, "end");
  if (!nameField.value) search();
  return code;
}

// A hand scanner is a keyboard. Its keys go to the code, and its Enter must never press a focused Undo.
addEventListener("keydown", (event) => {
  const isText = /^[\w-]$/.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (isText && event.target !== nameField) codeField.focus({ preventScroll: true });
});

setInterval(() => document.hidden || refreshCount(), COUNT_EVERY_MS);
