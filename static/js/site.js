// What works on every page.
import { submit } from "./forms.js";
import { keep, restore } from "./kept.js";
import { TOAST_MS, announce, element, isPlainEnter, on } from "./page.js";
import "./review.js";

const COPIED_MS = 1500;

on("submit", "form[data-post]", (form, event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  submit(form, event.submitter);
});

on("submit", "#sign-out", () => sessionStorage.clear());

on("input", "[data-keep]", keep);

on("keydown", "[data-enter-sends]", (field, event) => {
  if (!isPlainEnter(event)) return;
  event.preventDefault();
  field.form.requestSubmit();
});

on("click", "[data-copy]", async (button) => {
  await copy(button.dataset.copy || button.parentElement.querySelector("code").textContent);
  const icon = button.querySelector("use").href;
  icon.baseVal = icon.baseVal.replace("#copy", "#check");
  setTimeout(() => (icon.baseVal = icon.baseVal.replace("#check", "#copy")), COPIED_MS);
  announce("Copied");
});

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    const [focused, field] = [document.activeElement, element("textarea", { className: "unseen", value: text })];
    document.body.append(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    focused.focus();
  }
}

// A page that the Back button revives has a form that was left busy, and a stale sidebar.
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Or else a reload would post the form again.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);
for (const toast of document.querySelectorAll(".toast")) setTimeout(() => toast.remove(), TOAST_MS);
restore(document);
