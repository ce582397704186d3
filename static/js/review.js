// Going through a long list of writes: find some, and tick those to leave out.
import { keep } from "./kept.js";
import { announce, on } from "./page.js";

const BOXES = "[name=leave_out]";

on("input", "[data-narrows]", (field) => {
  const words = field.value.toLowerCase().split(/\s+/);
  const rows = [...field.closest(".calls").querySelectorAll("tbody tr")];
  for (const row of rows) {
    const text = [...row.querySelectorAll("td:not(.choice, .muted)")].map((cell) => cell.textContent.toLowerCase()).join("\n");
    row.hidden = !words.every((word) => text.includes(word));
  }
  for (const all of field.closest(".calls").querySelectorAll("[data-ticks-all]")) all.checked = false;
  announce(`${rows.filter((row) => !row.hidden).length} shown`);
});

// In a form, Enter on these would press its first button, which allows the writes.
on("keydown", ".calls input", (_, event) => event.key === "Enter" && event.preventDefault());

on("change", "[data-ticks-all]", (all) => {
  for (const box of all.closest("table").querySelectorAll(`tr:not([hidden]) ${BOXES}`)) {
    box.checked = all.checked;
    keep(box);
  }
});

function count() {
  for (const label of document.querySelectorAll("[data-allowed]")) {
    const [left, total] = [label.closest("form").querySelectorAll(`${BOXES}:checked`).length, label.dataset.allowed];
    label.textContent = left ? ` ${total - left} of ${total}` : "";
  }
}

document.addEventListener("change", count);
document.addEventListener("restored", count);
count();
