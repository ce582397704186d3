// A result's table. The server holds its rows, and sorts, filters and pages them.
import { drawChart } from "./charts.js";
import { post, showProblem } from "./forms.js";
import { announce, element, on } from "./page.js";

const TYPING_MS = 200;
const queries = new WeakMap(); // for each result, what was last asked for
let choosing = Promise.resolve(); // choices of a chart are stored in the order in which they were made
let typing;

export const showResults = () => document.querySelectorAll("canvas[data-chart]").forEach(drawChart);

async function change(control, changes, chart) {
  const result = control.closest(".result");
  const query = { ...queries.get(result), page: 1, ...changes };
  queries.set(result, query);
  result.ariaBusy = "true";
  try {
    if (chart) choosing = choosing.catch(() => {}).then(() => post(`${result.dataset.rows}chart/`, new URLSearchParams(chart)));
    await (chart ? choosing : choosing.catch(() => {}));
    const html = await rows(`${result.dataset.rows}?${new URLSearchParams(query)}`);
    if (queries.get(result) !== query) return; // a later change is under way
    redraw(result, element("template", { innerHTML: html }).content);
    showProblem(result, "");
  } catch (error) {
    showProblem(result, error.message);
  }
  result.ariaBusy = null;
}

async function rows(address) {
  const response = await fetch(address, { headers: { Accept: "application/json" } }).catch(() => {
    throw new Error("The server cannot be reached. Try again in a moment.");
  });
  if (response.ok && !response.redirected) return response.text();
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.detail ?? "This result cannot be read any more. Reload the page.");
}

function redraw(result, fresh) {
  const place = result.contains(document.activeElement) && document.activeElement.dataset.place;
  const left = result.querySelector(".scrolls")?.scrollLeft;
  for (const piece of result.querySelectorAll("[data-redrawn]")) {
    piece.replaceWith(fresh.querySelector(`[data-redrawn=${piece.dataset.redrawn}]`));
  }
  result.querySelector(".scrolls")?.scrollTo({ left });
  if (place) result.querySelector(`[data-place="${place}"]`)?.focus({ preventScroll: true });
  announce(result.querySelector("[data-count]")?.textContent ?? "");
  showResults();
}

function chooseChart(control, kind) {
  const axes = [...control.closest(".result").querySelectorAll(".chart select")].map(({ name, value }) => [name, value]);
  change(control, {}, { ...Object.fromEntries(axes), kind });
}

on("click", ".result button:is([name=sort], [name=page][value])", (button) => change(button, { [button.name]: button.value }));
on("change", ".result :is([name=in], input[name=page])", (field) => change(field, { [field.name]: field.value }));
on("input", ".result [name=q]", (field) => {
  clearTimeout(typing);
  typing = setTimeout(() => change(field, { q: field.value }), TYPING_MS);
});
on("click", ".result [name=kind]", (button) => {
  for (const each of button.parentElement.children) each.ariaPressed = String(each === button);
  chooseChart(button, button.value);
});
on("change", ".chart select", (field) => chooseChart(field, field.closest(".result").querySelector("[aria-pressed=true]").value));
