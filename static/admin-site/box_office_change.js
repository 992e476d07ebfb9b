// Works out the change at a till.

const form = document.forms.till;
const { given } = form.elements;

export function showChange() {
  const { amount, currency, decimals } = document.getElementById("due").dataset;
  const left = Number(given.value.replace(",", ".")) - Number(amount);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const money = new Intl.NumberFormat("en", { style: "currency", currency, ...digits }).format(Math.abs(left));
  const known = given.value.trim() && Number.isFinite(left);
  form.querySelector("output").value = known ? `${left < 0 ? "Short by" : "Change"} ${money}` : "";
}

showChange();
given.addEventListener("input", showChange);
given.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.querySelector("[value=cash]").focus();
});
