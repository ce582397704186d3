// A classic script, so that the chosen theme holds before the first paint. The admin keeps its own under the same key.
{
  const root = document.documentElement;
  try {
    root.dataset.theme = localStorage.getItem("theme") ?? "auto";
  } catch {
    root.dataset.theme = "auto";
  }

  addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const wanted = (root.dataset.theme === "auto" ? system : root.dataset.theme) === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === system ? "auto" : wanted;
    localStorage.setItem("theme", root.dataset.theme);
  });
}
