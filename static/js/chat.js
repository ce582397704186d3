// The chat page: its cards, its composer and the local model's state.
import { refreshComposer } from "./composer.js";
import { byId, on } from "./page.js";
import { showResults } from "./results.js";
import { listen } from "./socket.js";
import { busyTurns, showCard, showDraft } from "./thread.js";

const MODEL_POLL_MS = 1000;
const title = document.title;

function receive({ cards, draft }) {
  if (draft) return showDraft(draft);
  const wasBusy = busyTurns().length > 0;
  cards.forEach(showCard);
  showResults();
  if (document.hidden && wasBusy && !busyTurns().length) document.title = `● ${title}`;
  refreshComposer();
  const dot = document.querySelector(".recent [aria-current] .dot");
  if (dot) dot.hidden = !document.querySelector(".question");
}

async function followModel(place) {
  while (place.querySelector("[data-preparing]")) {
    await new Promise((resolve) => setTimeout(resolve, MODEL_POLL_MS));
    const response = await fetch(place.dataset.source).catch(() => null);
    if (response?.redirected) return; // signed out
    if (response?.ok) place.innerHTML = await response.text();
  }
}

if (byId("thread")) on("posted", "form", listen(receive));
document.addEventListener("visibilitychange", () => (document.title = title));
showResults();
followModel(byId("model"));
byId("model").classList.toggle("unexplained", !localStorage.getItem("model explained"));
on("click", "[data-understood]", () => {
  localStorage.setItem("model explained", "yes");
  byId("model").classList.remove("unexplained");
  document.querySelector("#composer textarea")?.focus();
});
