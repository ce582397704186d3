// The box that tasks are typed into.
import { post, showProblem } from "./forms.js";
import { keep, restore } from "./kept.js";
import { announce, byId, element, hasKeyboard, isPlainEnter, on } from "./page.js";
import { suggestWhileTyping } from "./suggestions.js";
import { awaitedField, busyTurns, typedButtons } from "./thread.js";
import { takeFiles, upload } from "./uploads.js";

const STILL_BUSY = "The last task is still running. Wait for it, stop it, or start a new chat.";
const YES_OR_NO = "Yes, no, or another task";
const [form, field, send, stop, attached] = ["composer", "task", "send", "stop", "attached"].map(byId);
const invitation = field?.placeholder;
let slots = []; // of the pattern that was put into the field
let sent = "";

export function refreshComposer() {
  if (!form) return;
  const busy = busyTurns().length > 0;
  if (document.activeElement === (busy ? send : stop) && hasKeyboard()) field.focus();
  send.hidden = busy;
  stop.hidden = !busy;
  send.disabled = !field.value.trim();
  field.placeholder = awaitedField()?.dataset.awaited ?? (typedButtons().length ? YES_OR_NO : invitation);
  if (!busy && form.querySelector(".problem")?.textContent === STILL_BUSY) showProblem(form, "");
}

function write(text) {
  field.value = text;
  keep(field);
  refreshComposer();
}

function fill(text, slotsInIt = []) {
  write(text);
  slots = slotsInIt;
  field.focus();
  selectSlot();
}

const fillPattern = (pattern) => fill(pattern, pattern.match(/\{\w+\}/g) ?? []);

/** Select the first slot that has no value yet, and say whether there is one. */
function selectSlot() {
  const slot = slots.find((each) => field.value.includes(each));
  if (slot) field.setSelectionRange(field.value.indexOf(slot), field.value.indexOf(slot) + slot.length);
  return Boolean(slot);
}

function onKey(event) {
  if (event.defaultPrevented) return;
  if (isPlainEnter(event)) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Tab" && !event.shiftKey && field.selectionStart === field.selectionEnd && selectSlot()) {
    event.preventDefault();
  }
}

function onSubmit(event) {
  const [awaited, word] = [awaitedField(), field.value.trim().toLowerCase().replace(/[.!]$/, "")];
  const named = typedButtons().find((button) => button.dataset.typed.split(" ").includes(word));
  if (!field.value.trim() || selectSlot()) {
    field.focus();
  } else if (busyTurns().length) {
    showProblem(form, STILL_BUSY);
  } else if (named) {
    write("");
    named.click();
  } else if (awaited) {
    awaited.value = [awaited.value.trim(), field.value].filter(Boolean).join("\n");
    keep(awaited);
    write("");
    awaited.form.requestSubmit();
  } else {
    sent = field.value;
    return;
  }
  event.preventDefault();
}

function onPosted() {
  write(field.value.startsWith(sent) ? field.value.slice(sent.length) : field.value); // typing may have gone on
  slots = [];
  attached.replaceChildren();
}

async function stopAll() {
  for (const turn of busyTurns()) await post(turn.dataset.stop).catch((error) => showProblem(form, error.message));
}

async function attach(file) {
  const chip = attached.appendChild(element("li", { className: "badge" }, `Uploading ${file.name}…`));
  let name;
  try {
    name = await upload(file);
  } catch (error) {
    chip.remove();
    return showProblem(form, error.message);
  }
  Object.assign(chip, { className: "badge good", textContent: `${name} is in your files` });
  announce(chip.textContent);
  if (!field.value.includes(name)) fill(`${field.value.trimEnd()} ${name} `.trimStart(), slots);
}

if (form) {
  suggestWhileTyping(field, fillPattern, () => !slots.length && !awaitedField());
  field.addEventListener("keydown", onKey);
  field.addEventListener("input", () => {
    if (!field.value) slots = [];
    refreshComposer();
  });
  form.addEventListener("submit", onSubmit);
  form.addEventListener("posted", onPosted);
  stop.addEventListener("click", stopAll);
  on("click", "[data-fill]", (button) => fill(button.dataset.fill));
  on("click", "[data-pattern]", (button) => fillPattern(button.dataset.pattern));
  takeFiles(form, (files) => {
    showProblem(form, "");
    files.forEach(attach);
  });
  restore(form);
  refreshComposer();
  if (hasKeyboard()) (awaitedField() ?? field).focus({ preventScroll: true });
}
