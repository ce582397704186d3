// A trigger's form: show what applies, say a schedule back, and take fields from a delivery.
import { byId, element, on } from "./page.js";

const [form, said] = [byId("trigger"), byId("said")];
const TIMING = ["repeat", "minutes", "time", "day", "cron", "time_zone"];
let asked = "";
let target = form.querySelector("[data-takes-path][name^=path]") ?? form.elements.condition;

async function update() {
  const values = new FormData(form);
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, ...wanted] = part.dataset.when.split(" ");
    part.hidden = !wanted.includes(values.get(name));
  }
  const query = String(new URLSearchParams(TIMING.map((name) => [name, values.get(name)])));
  if (!said || query === asked) return;
  asked = query;
  const reply = await fetch(`${said.dataset.address}?${query}`).then((response) => response.json(), () => null);
  if (query !== asked || !reply) return;
  said.replaceChildren(
    element("p", { className: reply.times.length ? "" : "problem" }, reply.words),
    ...reply.times.map((time) => element("p", { className: "hint" }, time)),
  );
}

on("focusin", "[data-takes-path]", (field) => (target = field));

on("click", "[data-path]", (button) => {
  const source = form.elements[target.name.replace(/^path/, "source")];
  if (source !== target) source.value = "payload";
  target.value = button.dataset.path;
  update();
  target.focus();
});

const zone = form.querySelector("[data-guess]");
const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone && [...zone.list.options].some((option) => option.value === own)) zone.value = own;
form.addEventListener("input", update);
update();
