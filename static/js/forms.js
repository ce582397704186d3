// A form with `data-post` is sent in the background. A refusal appears inside it, and what was typed stays.
import { forget } from "./kept.js";
import { byId, element, toast } from "./page.js";

const FAILURES = {
  400: "The server refused this as malformed or too large.",
  403: "This page has expired, or you may not do this. Reload it and try again.",
  404: "This no longer exists. Reload the page.",
  413: "This is too large for the server.",
};

/** An action keeps its id until the server has answered, so that it happens once however often it is sent. */
export async function post(address, body) {
  const action = `action ${address} ${JSON.stringify([...(body ?? [])], described)}`;
  const headers = {
    Accept: "application/json",
    "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content,
    "Idempotency-Key": idOf(action),
  };
  const response = await fetch(address, { method: "POST", headers, body }).catch(() => {
    throw new Error("The server cannot be reached. What you typed is kept; try again in a moment.");
  });
  const replayed = response.headers.has("Idempotent-Replayed");
  const undecided = response.status >= 500 || response.headers.has("Retry-After"); // it may have been done, or still be
  if (replayed || !undecided) sessionStorage.removeItem(action);
  if (replayed) toast("This had already arrived, so it was not done again.");
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  throw new Error(reply.detail ?? FAILURES[response.status] ?? "The server failed. Its log names the cause.");
}

const described = (_, value) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);

function idOf(action) {
  const id = sessionStorage.getItem(action) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  try {
    sessionStorage.setItem(action, id);
  } catch {
    // Storage is full. The id still covers the browser's own repeats.
  }
  return id;
}

export function showProblem(place, text) {
  place.querySelector(":scope > .problem")?.remove();
  if (text) place.append(element("p", { className: "problem", role: "alert" }, text));
}

export async function submit(form, button) {
  if (form.ariaBusy === "true") return;
  if (form.dataset.confirm && !(await confirmed(form.dataset.confirm, button.textContent))) return;
  form.ariaBusy = "true";
  showProblem(form, "");
  try {
    const [fields, holdsFiles] = [new FormData(form, button), form.enctype === "multipart/form-data"];
    const send = () => post(form.getAttribute("action"), holdsFiles ? fields : new URLSearchParams(fields));
    let reply = await send();
    while (reply.ask) {
      // The server has done nothing yet, and wants a yes to what it found.
      if (!(await confirmed(reply.ask, reply.verb))) return void (form.ariaBusy = null);
      fields.set("agreed", reply.token);
      reply = await send();
    }
    const { go } = reply;
    forget(form);
    if (go) return location.assign(go); // the form stays busy, so that it cannot be sent twice
    form.dispatchEvent(new Event("posted", { bubbles: true }));
    if ("once" in form.dataset) return; // it stays busy until its card is replaced
  } catch (error) {
    showProblem(form, error.message);
  }
  form.ariaBusy = null;
}

export function confirmed(question, verb, otherwise = "Cancel") {
  const dialog = byId("confirmation");
  byId("confirmation-text").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  dialog.querySelector("[value='']").textContent = otherwise;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
