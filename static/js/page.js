// Small things that every module needs.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Listen on the document, since cards come and go. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

export function announce(text) {
  byId("announcer").textContent = text;
}

export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

export const isPlainEnter = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && hasKeyboard();

export const TOAST_MS = 8000;

export function toast(text) {
  const shown = document.querySelector("main").appendChild(element("p", { className: "toast", role: "status" }, text));
  setTimeout(() => shown.remove(), TOAST_MS);
}
