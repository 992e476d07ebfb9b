// Every request ends as an answer from our server, or as a Trouble. Nothing else is believed.

const TIMEOUT_MS = 5000;
// Any later it is no retry, and may be someone else with a copy of the ticket.
const RETRY_WITHIN_MS = 120_000;
const { csrf } = document.querySelector("#door").dataset;

export class Trouble extends Error {
  constructor(kind, message = "") {
    super(message);
    this.kind = kind;
  }
}

export async function ask(route, values) {
  const post = values && { method: "POST", body: new URLSearchParams(values), headers: { "X-CSRFToken": csrf } };
  let response, body;
  try {
    response = await fetch(`${route}/`, { ...post, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) });
    body = await response.json();
  } catch {
    // An expired login is a redirect. A refused form token, or a lost permission, is a 403.
    const signedOut = response?.type === "opaqueredirect" || response?.status === 403;
    throw new Trouble(signedOut ? "signed_out" : "lost");
  }
  if (response.ok) return body;
  throw response.status < 500 && body?.problem ? new Trouble("refused", body.problem) : new Trouble("lost");
}

// A scan keeps its key until its answer has been seen, even across a reload or a new login. If the server
// admitted it and the answer was lost, the next try then says "Come in" and not "Already used".
export async function scan(what, door) {
  const name = `scan ${location.pathname} ${what.ticket ? `#${what.ticket}` : what.code}`;
  const unanswered = JSON.parse(sessionStorage.getItem(name));
  const key = Date.now() - unanswered?.at < RETRY_WITHIN_MS ? unanswered.key : newKey();
  sessionStorage.setItem(name, JSON.stringify({ key, at: Date.now() }));
  const answer = await ask("scan", { ...what, door, key });
  if (answer?.key !== key) throw new Trouble("lost");
  sessionStorage.removeItem(name);
  return answer;
}

function newKey() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");
}
