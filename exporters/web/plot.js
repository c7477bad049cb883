// Line charts, on Chart.js. Lines differ in their dashes and points as well as in colour.
import { make, note } from "./dom.js";

const HUES = ["#2b7de9", "#e07b00", "#14a07a", "#c45ab3", "#8a6fe8", "#a08a00"];
const POINTS = /** @type {const} */ (["circle", "rect", "triangle", "rectRot", "star"]);
const DASHES = [[], [8, 3], [2, 3], [10, 3, 2, 3]];

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** A negative hue is for what belongs to no one line. @param {Line} line */
function dataset({ label, points, hue, kind = "curve" }) {
  const own = hue < 0 ? colour("--faint") : HUES[hue % HUES.length];
  const styles = {
    curve: { pointRadius: points.length > 150 ? 0 : 3.5, pointStyle: POINTS[hue % POINTS.length], pointBackgroundColor: points.map(({ suspect }) => (suspect ? colour("--card") : own)) },
    trace: { pointRadius: 0, borderDash: DASHES[hue % DASHES.length], pointStyle: "line" },
    reference: { pointRadius: points.length > 1 ? 0 : 9, pointStyle: "line", borderWidth: 1.5, borderDash: [5, 4] },
    marks: { showLine: false, pointRadius: 9, pointStyle: "crossRot", pointBorderWidth: 3, borderColor: colour("--bad") },
    low: { pointRadius: 0, borderWidth: 0 },
    high: { pointRadius: 0, borderWidth: 0, fill: "-1", backgroundColor: `${own}30` },
  };
  return { label, data: points, borderColor: own, backgroundColor: own, borderWidth: 2, pointHitRadius: 8, clip: false, ...styles[kind] };
}

/** @param {Axis} axis */
function scale({ title, format, log, ticks, min, max, suggestedMax }) {
  return {
    type: log ? "logarithmic" : "linear",
    min,
    max,
    suggestedMax,
    grace: "3%",
    title: { display: Boolean(title), text: title, color: colour("--faint") },
    grid: { color: colour("--line") },
    ticks: { color: colour("--faint"), maxRotation: 0, maxTicksLimit: ticks ? 20 : 6, autoSkipPadding: 16, callback: format },
    afterBuildTicks: (/** @type {{ ticks: { value: number }[] }} */ built) => {
      if (ticks) built.ticks = ticks.map((value) => ({ value }));
    },
  };
}

/** A saved picture would otherwise be transparent. */
const background = {
  id: "background",
  beforeDraw(/** @type {import("chart.js").Chart} */ { ctx, width, height }) {
    ctx.fillStyle = colour("--card");
    ctx.fillRect(0, 0, width, height);
  },
};

/** @param {Axis} x @param {Axis} y @param {boolean} traces @returns {object} */
function options(x, y, traces) {
  return {
    animation: false,
    maintainAspectRatio: false,
    scales: { x: scale(x), y: scale(y) },
    plugins: {
      legend: {
        position: "bottom",
        labels: { color: colour("--text"), usePointStyle: !traces, boxHeight: traces ? 0 : 7, boxWidth: 26, filter: (/** @type {{ text: string }} */ item) => item.text },
      },
      tooltip: {
        filter: (/** @type {{ dataset: { label: string } }} */ item) => item.dataset.label,
        callbacks: {
          title: (/** @type {{ raw: XY }[]} */ items) => items.slice(0, 1).map(({ raw }) => x.format(raw.x)),
          label: (/** @type {{ raw: XY, dataset: { label: string } }} */ item) => `${item.dataset.label}: ${y.format(item.raw.y ?? NaN)}`,
        },
      },
    },
  };
}

/** The chart lasts until the signal. @param {string} description @param {AbortSignal} signal */
export function plot(description, signal, className = "plot") {
  const canvas = make("canvas", { role: "img", ariaLabel: description });
  if (typeof Chart === "undefined") {
    return { canvas, element: note("Charts need Chart.js on the daemon's host: libjs-chart.js on Debian."), draw() {} };
  }
  const element = make("div", { className }, canvas);
  const chart = new Chart(canvas, { type: "line", data: { datasets: [] }, plugins: [background] });
  signal.addEventListener("abort", () => chart.destroy());
  return {
    canvas,
    element,
    /** @param {Line[]} lines @param {Axis} x @param {Axis} y */
    draw(lines, x, y) {
      const hidden = chart.data.datasets.filter((_, index) => !chart.isDatasetVisible(index)).map(({ label }) => label);
      chart.data.datasets = /** @type {never[]} */ (lines.map((line) => ({ ...dataset(line), hidden: hidden.includes(line.label) })));
      chart.options = options(x, y, lines[0]?.kind === "trace");
      chart.update();
    },
  };
}
