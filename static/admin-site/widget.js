// The widget's page: the snippet and its preview follow the form, and a button copies the snippet.

const form = document.querySelector("#choices");
let latest;

function offerCopy() {
  const [snippet, button, status] = ["snippet", "copy", "copied"].map((id) => document.getElementById(id));
  if (!button) return;
  button.hidden = false;
  button.addEventListener("click", async () => {
    snippet.select();
    try {
      await navigator.clipboard.writeText(snippet.value);
      status.textContent = status.dataset.done;
    } catch {
      // Without HTTPS there is no clipboard.
      status.textContent = status.dataset.failed;
    }
  });
}

async function follow(event) {
  event.preventDefault();
  if (!form.reportValidity()) return;
  const address = (latest = `?${new URLSearchParams(new FormData(form))}`);
  const html = await fetch(address).then((response) => response.text()).catch(() => "");
  if (address !== latest) return;
  const result = new DOMParser().parseFromString(html, "text/html").querySelector("#result:has(#snippet)");
  // The whole page says what is wrong, such as a login that has expired.
  if (!result || form.querySelector(".errorlist")) return location.assign(address);
  document.querySelector("#result").replaceWith(result);
  history.replaceState(null, "", address);
  offerCopy();
}

// Not "change": a number's comes only as the pointer presses Copy, which would then copy the old snippet.
form.addEventListener("input", follow);
form.addEventListener("submit", follow);
offerCopy();
