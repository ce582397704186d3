// The cards of a conversation. The server renders them; here they are swapped in without disturbing the reader.
import { restore } from "./kept.js";
import { announce, byId, element, hasKeyboard, on } from "./page.js";

const NEAR_THE_END = 80; // pixels
const [scroller, thread, toLatest] = ["scroller", "thread", "to-latest"].map(byId);
const unfolded = new Map(); // what the reader has opened or closed, by card and key
let following = !location.hash;
let top = 0; // where the last scroll ended

const keyOf = (details) => `${details.closest("article").id} ${details.dataset.key}`;
const isAtTheEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;

export const busyTurns = () => [...document.querySelectorAll(".turn:is([data-status=queued], [data-status=running])")];

/** The field of the latest card's question, if that asks for words. */
export const awaitedField = () => document.querySelector("article:last-child [data-awaited]");

/** The buttons of the latest card's question, if a typed "yes" or "no" presses them. */
export const typedButtons = () => [...document.querySelectorAll("article:last-child [data-typed]")];

function follow() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
}

export function showCard({ anchor, stamp, created, html }) {
  const card = byId(anchor) ?? insert(anchor, created);
  if (card.dataset.stamp === stamp) return;
  const focused = card.contains(document.activeElement) ? document.activeElement : null;
  const before = { draft: card.querySelector(".draft"), said: card.querySelector(".turn")?.dataset.announce };
  const steps = card.querySelectorAll(".steps > ol > li").length;
  card.dataset.stamp = stamp;
  const results = [...card.querySelectorAll(".result")];
  card.innerHTML = html;
  for (const result of results) card.querySelector(`[data-rows="${result.dataset.rows}"]`)?.replaceWith(result);

  for (const details of card.querySelectorAll("details[data-key]")) {
    details.open = unfolded.get(keyOf(details)) ?? details.open;
  }
  // Once the reply has become a step, its draft is done with.
  if (before.draft && steps === card.querySelectorAll(".steps > ol > li").length) {
    card.querySelector(".draft")?.replaceWith(before.draft);
  }
  restore(card);
  if (focused) refocus(card, focused);
  const said = card.querySelector(".turn").dataset.announce;
  if (said && said !== before.said) {
    announce(said);
    focusQuestion(card);
    showFromItsStart(card.querySelector(":scope:last-child :is(.saved, .answer)"));
  }
}

export function showDraft({ anchor, html }) {
  const draft = byId(anchor)?.querySelector(".draft");
  if (draft) draft.innerHTML = html;
}

function insert(id, created) {
  const card = element("article", { id });
  card.dataset.created = created;
  const later = [...thread.querySelectorAll("article")].find((other) => Number(other.dataset.created) > created);
  return thread.insertBefore(card, later ?? null);
}

function refocus(card, former) {
  if (former.isConnected) return former.focus({ preventScroll: true });
  const key = former.closest("[data-key]")?.dataset.key;
  const keyed = key && card.querySelector(`[data-key="${key}"]`);
  const field = former.matches("[data-keep]") && card.querySelector(`[name="${former.name}"]`);
  const successor = field || (keyed && (keyed.querySelector("summary") ?? keyed)) || (hasKeyboard() && byId("task"));
  if (successor) successor.focus({ preventScroll: true });
}

/** What is taller than the window is read from its start, and not from its end. */
function showFromItsStart(outcome) {
  if (!following || !outcome) return;
  if (thread.getBoundingClientRect().bottom - outcome.getBoundingClientRect().top <= scroller.clientHeight) return;
  following = false;
  outcome.scrollIntoView();
  top = scroller.scrollTop;
}

/** Never onto a button, where an Enter that was meant for the composer would approve something. */
function focusQuestion(card) {
  const active = document.activeElement;
  if (!hasKeyboard() || (active.matches("input, textarea") && active.value)) return;
  (card.querySelector("[data-awaited]") ?? card.querySelector(".question h3"))?.focus({ preventScroll: true });
}

if (thread) {
  on("click", "details[data-key] > summary", ({ parentElement: details }) => {
    unfolded.set(keyOf(details), !details.open);
    following &&= busyTurns().length > 0;
  });
  on("focusin", ".result, .calls", () => (following = false));
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollTop === top) return;
    following = isAtTheEnd() || (following && scroller.scrollTop > top);
    top = scroller.scrollTop;
    toLatest.hidden = following;
  });
  const resized = new ResizeObserver(() => {
    if (following) follow();
    toLatest.hidden = isAtTheEnd();
  });
  resized.observe(thread);
  resized.observe(scroller);
  toLatest.addEventListener("click", follow);
  on("submit", "#composer, article form", (form) => form.matches(".result *, :has([name=rating])") || follow());
  // The next question may appear under the pointer between the two halves of a double click.
  on("click", ".question button", (button, event) => event.detail > 1 && event.preventDefault());
}
