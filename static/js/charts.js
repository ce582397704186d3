// Draw a chart with Chart.js, which is fetched when the first one is shown. A canvas has to be told of a new theme.

const DAY_MS = 86_400_000;
const LONGEST_TICK = 18;
const MARKED_POINTS = 60;
const charts = new Map(); // by canvas

export async function drawChart(canvas) {
  await import(canvas.dataset.library);
  for (const [each, chart] of charts) {
    if (!each.isConnected && charts.delete(each)) chart.destroy();
  }
  if (canvas.isConnected && !charts.has(canvas)) charts.set(canvas, new Chart(canvas, configuration(canvas)));
}

function configuration(canvas) {
  const { kind, title, points, days } = JSON.parse(canvas.dataset.chart);
  const { color, accentColor, borderTopColor, fontFamily } = getComputedStyle(canvas);
  const axis = (ticks) => ({ ticks: { color, font: { family: fontFamily }, ...ticks }, border: { color: borderTopColor } });
  const withHours = days?.some((day) => day % 1) && days.at(-1) - days[0] < 4;
  const dated = (day) => new Date(day * DAY_MS).toISOString().replace("T", " ").slice(withHours ? 5 : 0, withHours ? 16 : 10);
  const named = (index) => points[index][0].replace(new RegExp(`^(.{${LONGEST_TICK}})..+`, "su"), "$1…");
  const timeTicks = { callback: dated, precision: withHours ? 3 : 0, maxTicksLimit: 7, includeBounds: false };
  const overTime = { type: "linear", min: days?.[0], max: days?.at(-1), ...axis(timeTicks) };
  const data = points.map(([, y], index) => (days ? { x: days[index], y } : y));
  const look = { backgroundColor: accentColor, borderColor: accentColor, maxBarThickness: 64, clip: 6 };
  return {
    type: kind,
    data: {
      labels: days ? undefined : points.map(([label]) => label),
      datasets: [{ data, ...look, borderWidth: kind === "line" ? 2 : 0, pointRadius: points.length > MARKED_POINTS ? 0 : 3 }],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", axis: "x", intersect: false },
      plugins: {
        legend: { display: false },
        tooltip: { displayColors: false, callbacks: { title: ([{ dataIndex }]) => points[dataIndex][0] } },
      },
      scales: {
        x: { ...(days ? overTime : axis({ callback: named })), grid: { display: false } },
        y: { ...axis(), grid: { color: borderTopColor }, title: { display: true, text: title, color } },
      },
    },
  };
}

function drawAgain() {
  for (const [canvas, chart] of charts) {
    chart.destroy();
    charts.delete(canvas);
    drawChart(canvas);
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAgain);
new MutationObserver(drawAgain).observe(document.documentElement, { attributeFilter: ["data-theme"] });
