// Keep a running batch's page up to date.
import { announce, byId } from "./page.js";

const INTERVAL_MS = 1000;

async function freshBatch() {
  const response = await fetch(location.href);
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("batch");
}

// The preview is of the file as it was read, so it cannot be approved beside other choices.
byId("choices")?.addEventListener("input", () => {
  for (const button of byId("approval").querySelectorAll("button.primary")) button.disabled = true;
  byId("choices").querySelector("button").classList.add("primary");
});

while ("live" in byId("batch").dataset) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  const fresh = document.hidden ? null : await freshBatch().catch(() => null);
  if (!fresh || byId("batch").querySelector("[aria-busy=true]")) continue;
  const [focused, { scrollTop, scrollLeft }] = [document.activeElement.id, byId("rows")];
  for (const { id } of byId("rows").querySelectorAll("details[open]")) fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  byId("batch").replaceWith(fresh);
  byId("rows").scrollTo(scrollLeft, scrollTop);
  if (focused) byId(focused)?.focus({ preventScroll: true });
  if (!("live" in fresh.dataset)) announce(byId("progress").textContent);
}
