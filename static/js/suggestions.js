// Saved flows that fit what is being typed, as a list that the arrow keys move through.
import { announce, byId, element } from "./page.js";

const PAUSE_MS = 150;
const LENGTHS = [2, 300];

export function suggestWhileTyping(field, choose, isWanted) {
  const list = byId("suggestions");
  let timer;
  let latest = 0;
  let active = -1;

  function show(suggestions) {
    list.replaceChildren(...suggestions.map(option));
    list.hidden = !suggestions.length;
    mark(-1);
    if (suggestions.length) announce(`Saved flows that fit: ${suggestions.length}. The arrow keys choose one.`);
  }

  function close() {
    clearTimeout(timer);
    latest += 1;
    show([]);
  }

  function mark(index) {
    active = index;
    [...list.children].forEach((item, position) => (item.ariaSelected = String(position === index)));
    if (index < 0) field.removeAttribute("aria-activedescendant");
    else field.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function take(item) {
    close();
    choose(item.dataset.choice);
  }

  async function ask() {
    const number = ++latest;
    const address = `${list.dataset.source}?${new URLSearchParams({ typed: field.value })}`;
    const reply = await fetch(address).then((response) => response.json()).catch(() => null);
    if (number === latest) show(reply?.suggestions ?? []);
  }

  field.addEventListener("input", () => {
    const { length } = field.value.trim();
    if (length < LENGTHS[0] || length > LENGTHS[1] || !isWanted()) return close();
    clearTimeout(timer);
    timer = setTimeout(ask, PAUSE_MS);
  });
  field.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const count = list.children.length;
    if (event.key === "ArrowDown") mark((active + 1) % count);
    else if (event.key === "ArrowUp") mark((Math.max(active, 0) + count - 1) % count);
    else if (event.key === "Escape") close();
    else if (["Enter", "Tab"].includes(event.key) && active >= 0) take(list.children[active]);
    else return;
    event.preventDefault();
  });
  field.addEventListener("blur", close);
  field.form.addEventListener("submit", close);
  list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // the field keeps the focus
    const item = event.target.closest("li");
    if (item) take(item);
  });
}

function option({ flow, pattern }, index) {
  const pieces = pattern.split(/(\{\w+\})/).map((piece, position) => (position % 2 ? element("var", {}, piece) : piece));
  const parts = [element("span", {}, ...pieces), element("span", { className: "hint" }, flow)];
  const item = element("li", { id: `suggestion-${index}`, role: "option" }, ...parts);
  item.dataset.choice = pattern;
  return item;
}
