// For a buyer who came from a widget. The page is the same for everyone, so the address comes from a cookie.

const address = decodeURIComponent(document.cookie.match(/(?:^|; )back=([^;]+)/)?.[1] ?? "");
// Checked again here: a website may have left the list, and a neighbouring host can set our cookies.
const link = [...document.querySelectorAll(".way-back a")].find((each) =>
  each.dataset.roots.split(" ").some((root) => address.startsWith(root)),
);
if (link) {
  link.href = address;
  link.hidden = link.closest(".way-back").hidden = false;
}
