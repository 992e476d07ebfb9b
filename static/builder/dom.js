// Small helpers for the page. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function svg(tag, attributes = {}, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  if (text) node.textContent = text;
  return node;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Live regions speak again whenever they are written to.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Shows values in a form, apart from the field that is being typed in.
export function fill(form, values, { force = false } = {}) {
  for (const [name, value] of Object.entries(values)) {
    const field = form.elements[name];
    if (!field) continue;
    if (field.type === "checkbox") field.checked = value;
    else if (force || field !== document.activeElement || field.tagName === "SELECT") field.value = value;
  }
}
