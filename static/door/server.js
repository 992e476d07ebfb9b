// Every request ends as an answer from our server, or as a Trouble. Nothing else is believed.

const TIMEOUT_MS = 5000;

export class Trouble extends Error {
  constructor(kind, message = "") {
    super(message);
    this.kind = kind;
  }
}

export async function ask(show, route, values, timeoutMs = TIMEOUT_MS) {
  // Read each time, as a new login changes it.
  const headers = { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "" };
  const post = values && { method: "POST", headers, body: new URLSearchParams(values) };
  const address = `${document.body.dataset.doors}${show}/${route}/`;
  let response, body;
  try {
    response = await fetch(address, { ...post, redirect: "manual", signal: AbortSignal.timeout(timeoutMs) });
    body = await response.json();
  } catch {
    // An expired login is a redirect. A refused form token, or a lost permission, is a 403.
    const signedOut = response?.type === "opaqueredirect" || response?.status === 403;
    throw new Trouble(signedOut ? "signed_out" : "lost");
  }
  if (response.ok) return body;
  throw response.status < 500 && body?.problem ? new Trouble("refused", body.problem) : new Trouble("lost");
}

export function newKey() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");
}
