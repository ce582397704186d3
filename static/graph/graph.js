// Pan and zoom a flow's graph, and show the details of the node that is selected.

const ZOOM_STEP = 1.25;
const DRAG_PIXELS = 4;

function addPanAndZoom(root, svg) {
  const view = svg.viewBox.baseVal;
  const whole = { width: view.width, height: view.height };
  const pointAt = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());

  function fit() {
    // A small graph is centred, and not blown up.
    const width = Math.max(whole.width, svg.clientWidth / 1.2);
    const height = Math.max(whole.height, svg.clientHeight / 1.2);
    Object.assign(view, { x: (whole.width - width) / 2, y: (whole.height - height) / 2, width, height });
  }

  function zoom(factor, { x, y } = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
    const [width, height] = [view.width / factor, view.height / factor];
    if (factor > 1 ? width < 60 : width > 20 * whole.width) return;
    Object.assign(view, { x: x - (x - view.x) / factor, y: y - (y - view.y) / factor, width, height });
  }

  const actions = { in: () => zoom(ZOOM_STEP), out: () => zoom(1 / ZOOM_STEP), fit };
  for (const button of root.querySelectorAll("[data-zoom]")) button.addEventListener("click", actions[button.dataset.zoom]);

  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
    event.preventDefault();
    zoom(event.deltaY < 0 ? ZOOM_STEP : 1 / ZOOM_STEP, pointAt(event));
  }, { passive: false });

  let grip = null;
  svg.addEventListener("pointerdown", (event) => (grip = { point: pointAt(event), event }));
  for (const ending of ["pointerup", "pointercancel"]) addEventListener(ending, () => (grip = null));
  svg.addEventListener("pointermove", (event) => {
    if (!grip || Math.hypot(event.clientX - grip.event.clientX, event.clientY - grip.event.clientY) < DRAG_PIXELS) return;
    svg.setPointerCapture(event.pointerId); // only now, or a click would not reach its node
    const point = pointAt(event);
    view.x += grip.point.x - point.x;
    view.y += grip.point.y - point.y;
  });
  fit();
}

function addSelection(root, svg) {
  const panels = [...root.querySelectorAll("[data-node]")];
  const nodes = [...svg.querySelectorAll(".node")];

  function select(chosen) {
    for (const node of nodes) node.classList.toggle("selected", node === chosen);
    for (const panel of panels) panel.hidden = panel.dataset.node !== chosen.id;
  }

  for (const node of nodes) {
    node.setAttribute("role", "button");
    node.setAttribute("tabindex", "0");
    node.setAttribute("aria-label", panels.find((panel) => panel.dataset.node === node.id).dataset.name);
    node.addEventListener("click", () => select(node));
    node.addEventListener("focus", () => select(node));
  }
}

for (const root of document.querySelectorAll(".flow-graph")) {
  const svg = root.querySelector("svg");
  for (const title of svg.querySelectorAll("title")) title.remove(); // Graphviz's own ids, which would show as tips
  svg.setAttribute("role", "group");
  svg.setAttribute("aria-label", "The flow's graph");
  addPanAndZoom(root, svg);
  addSelection(root, svg);
}
