// The basket's countdown, and a total that follows the ticket types. The form works without any of this.

import { countDown } from "./countdown.js";

const URGENT_SECONDS = 60;

const { pay } = document.forms;
const timer = document.querySelector("[data-seconds]");

if (timer) {
  countDown(timer, (left) => {
    timer.parentElement.classList.toggle("urgent", left <= URGENT_SECONDS);
    if (left < -1) location.reload();
    return left < -1;
  });
}

const { currency, decimals } = pay.dataset;
const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
const money = new Intl.NumberFormat(document.documentElement.lang, { style: "currency", currency, ...digits });
const dearer = (select) => select.selectedOptions[0].dataset.minor - select.querySelector("[selected]").dataset.minor;

// Each sum changes by the types that are chosen within the part of the page that it is the sum of.
function showSums() {
  for (const sum of pay.querySelectorAll("[data-sum]")) {
    const selects = [...sum.closest("[data-part]").querySelectorAll("select[name^=type_]")];
    const minor = selects.reduce((total, select) => total + dearer(select), Number(sum.dataset.sum));
    if (selects.length) sum.textContent = money.format(minor / 10 ** decimals);
  }
}

// What a gift card then pays is for the site to say, so the button stays.
if (!("hasGiftCards" in pay.dataset)) {
  for (const button of pay.querySelectorAll("[data-update]")) button.remove();
  pay.addEventListener("change", ({ target }) => target.tagName === "SELECT" && showSums());
  if ([...pay.querySelectorAll("select[name^=type_]")].some(dearer)) showSums();
}
