// What is typed into a field with `data-keep` outlives a reload and a redrawn card, until its form is sent.

const keyOf = (field) => ["kept", field.form.getAttribute("action"), field.form.dataset.scope, field.name].join(" ");

export function keep(field) {
  try {
    sessionStorage.setItem(keyOf(field), field.value);
  } catch {
    // Storage is full, and the field still holds its text.
  }
}

export function restore(root) {
  for (const field of root.querySelectorAll("[data-keep]")) {
    const kept = sessionStorage.getItem(keyOf(field));
    if (kept !== null) field.value = kept;
  }
}

export function forget(form) {
  for (const field of form.querySelectorAll("[data-keep]")) sessionStorage.removeItem(keyOf(field));
}
