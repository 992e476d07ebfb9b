import { startCamera } from "./camera.js";
import * as connection from "./connection.js";
import { showNotices } from "./notices.js";
import { signal } from "./sound.js";
import { forgetting } from "./store.js";

// Green must not linger until the next guest steps up. The last scans keep what it said.
const YES_LASTS_MS = 5000;
// A switch that is left on Out would let no one in, so it goes back once no one has left for this long.
const OUT_LASTS_MS = 60_000;
const RECENT_KEPT = 5;
// A list is redrawn after each press, and the second half of a double tap must not land on the new button.
const DOUBLE_TAP_MS = 600;
// A ticket's code, at the end of whatever stood in the field. No one types one as fast as a scanner does.
const CODE_AT_END = /([2-9A-HJ-NP-Z]{4}-?){2}[2-9A-HJ-NP-Z]{4}$/i;
// Another system's barcode has no fixed shape. It is one word with a digit, after a name that was searched for.
const OLD_BARCODE = /^\S{4,}$/;
const CODE_LENGTH = 12, SCANNED_WITHIN_MS = 700;
const NEEDS_A_LOOK = ["undone", "still_in", "reserved", "reference", "full", "not_in", "not_listed", "not_counted"];
const TONES = { admitted: "yes", returned: "yes", out: "out", ...Object.fromEntries(NEEDS_A_LOOK.map((each) => [each, "wait"])) };
const PASSAGES = { admitted: "Came in", returned: "Came back", out: "Went out" };
const READY = { heading: "Ready", note: "Scan a ticket, or type its code." };
const READY_TO_LET_OUT = { heading: "Scanning out", note: "This lets no one in. It switches back after a minute without use." };
const TROUBLES = {
  lost: { heading: "No answer", note: "The connection failed, so nothing is confirmed. Trying again is safe." },
  signed_out: { heading: "Signed out", note: "Nothing was checked. Sign in, then scan again." },
  refused: { heading: "Not checked" },
};

const $ = (selector) => document.querySelector(selector);
const { wasm } = $("#door").dataset;
const panel = $("#answer");
const codeField = $("#typed input");
const nameField = $("#search input");
let fading, lastTry, searching, stopCamera, switchingBack;
let isPressing = false, isLeaving = false, keyTimes = [], searched = "";
let turn = Promise.resolve();

function show(tone, words) {
  clearTimeout(fading);
  Object.assign(panel.dataset, { tone, outcome: words.outcome ?? "" });
  for (const part of panel.querySelectorAll("[data-part]")) part.textContent = words[part.dataset.part] ?? "";
  $("#retry").hidden = words.trouble !== "lost";
  $("#sign-in").hidden = words.trouble !== "signed_out";
  if (tone !== "idle") panel.scrollIntoView({ block: "nearest" });
  if (tone === "yes" || tone === "out") fading = setTimeout(showReady, YES_LASTS_MS);
  signal(tone);
}

const showReady = () => show("idle", isLeaving ? READY_TO_LET_OUT : READY);

function setDirection(leaving) {
  isLeaving = leaving;
  for (const button of $("#direction").children) button.ariaPressed = (button.dataset.direction === "out") === leaving;
  stayOnOut();
  showReady();
  if (nameField.value) searching = search();
}

function stayOnOut() {
  clearTimeout(switchingBack);
  if (isLeaving) switchingBack = setTimeout(() => setDirection(false), OUT_LASTS_MS);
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
      if (answer.outcome === "out") stayOnOut();
      if (nameField.value) searching = search();
    } catch (error) {
      const trouble = error.kind ?? "lost";
      show("wait", { note: error.message, ...TROUBLES[trouble], trouble });
    }
  });
  return turn;
}

// The direction is that of the moment of scanning, however long the scan waits for its turn.
function check(what, leaving = isLeaving) {
  return attempt(() => connection.scan(what, leaving));
}

const checkCode = (code) => check({ code: code.toUpperCase().replace(/[^\p{L}\p{N}]/gu, "") });
const undo = ({ scan, line }) => ["Undo", () => attempt(() => connection.undo(scan, line))];

function actionFor({ ticket, scan, line }) {
  if (isLeaving) return scan ? ["Let out", () => check({ ticket }, true)] : [];
  return scan ? undo({ scan, line }) : ticket ? ["Let in", () => check({ ticket }, false)] : [];
}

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
  const passage = PASSAGES[answer.outcome];
  const who = [answer.name, answer.place, answer.kind].filter(Boolean).join(" · ");
  const row = person([passage ?? answer.heading, who, answer.note], passage ? undo(answer) : []);
  Object.assign(row.dataset, { scan: answer.scan, tone: TONES[answer.outcome] ?? "no" });
  [...list.children].find((each) => connection.isSameScan(each.dataset.scan, answer.scan))?.remove();
  list.prepend(row);
  list.children[RECENT_KEPT]?.remove();
  $("#recent").hidden = false;
}

async function search() {
  const q = nameField.value.trim();
  searched = q;
  let rows = [], note = "";
  try {
    const { found, total, isFromList } = q ? await connection.search(q) : { found: [], total: 0 };
    rows = found.map((f) => person([f.name, f.place, f.note], actionFor(f)));
    if (q && !total) note = "No ticket for this show has that name or reference.";
    if (total > found.length) note = `The first ${found.length} of ${total}. Type more of the name.`;
    if (isFromList) note += " Searched in this phone's list, which has no near matches or unpaid reservations.";
  } catch (error) {
    const notes = { signed_out: "You are signed out. Reload the page.", refused: error.message };
    note = notes[error.kind] ?? "No connection. Try again.";
  }
  if (q !== nameField.value.trim()) return;
  $("#found").replaceChildren(...rows);
  $("#search-note").textContent = note;
}

function showConnection({ total, rooms, warning, mustSignIn, readiness, heading }) {
  // Setting the same text again would have a screen reader say it again.
  const write = (element, text) => element.textContent === text || (element.textContent = text);
  if (total) write($("#total"), total);
  if (total) write($("#rooms"), rooms);
  if (heading) write($("#when"), heading.when);
  if (heading) write($("#caution"), heading.warning);
  write($("#connection span"), warning);
  write($("#readiness"), readiness);
  $("#connection").hidden = !warning;
  $("#connection a").hidden = !mustSignIn;
  showNotices();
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
$("#direction").addEventListener("click", ({ target: { dataset } }) => dataset.direction && setDirection(dataset.direction === "out"));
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

// Someone has logged out in another tab, so no guest's name may stay on the screen.
forgetting.addEventListener("message", () => {
  for (const list of document.querySelectorAll("#recent ul, #found")) list.replaceChildren();
  $("#recent").hidden = true;
  nameField.value = "";
  showReady();
});

connection.start(showConnection);
