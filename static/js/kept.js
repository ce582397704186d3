// What is typed into a field with `data-keep` outlives a reload and a redrawn card, until its form is sent.

const isBox = (field) => field.type === "checkbox";
const keyOf = (field) =>
  ["kept", field.form.getAttribute("action"), field.form.dataset.scope, field.name, isBox(field) ? field.value : ""].join(" ");

export function keep(field) {
  try {
    sessionStorage.setItem(keyOf(field), isBox(field) ? field.checked : field.value);
  } catch {
    // Storage is full, and the field still holds its text.
  }
}

export function restore(root) {
  for (const field of root.querySelectorAll("[data-keep]")) {
    const kept = sessionStorage.getItem(keyOf(field));
    if (kept !== null && isBox(field)) field.checked = kept === "true";
    else if (kept !== null) field.value = kept;
  }
  root.dispatchEvent(new Event("restored", { bubbles: true }));
}

export function forget(form) {
  for (const field of form.querySelectorAll("[data-keep]")) sessionStorage.removeItem(keyOf(field));
}
