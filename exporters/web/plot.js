// Line charts, on Chart.js. A null is a gap. Curves differ in their points as well as in colour.
import { make, note } from "./dom.js";
import { abridged, percent } from "./format.js";
import { timeTicks } from "./time.js";

export const HUES = ["#2b7de9", "#e07b00", "#14a07a", "#c45ab3", "#8a6fe8", "#a08a00", "#1aa3c4", "#9c6b58"];
const POINTS = /** @type {const} */ (["circle", "rect", "triangle", "rectRot", "star"]);
const TIME_TICK_WIDTH = 90;
const LABEL_GAP = 12;

/** For marks that have no value: each row is a twentieth of the height, from the top. */
const EVENT_SCALE = { type: "linear", axis: "y", display: false, reverse: true, min: -0.6, max: 19.4 };

/** @type {Axis} */
export const SHARE_AXIS = { title: "", format: percent, min: 0, suggestedMax: 0.001, ceiling: 1 };

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** A point between two gaps makes no line, and needs a dot. @param {XY[]} points */
const dots = (points) => points.map((_, index) => ((points[index - 1]?.y ?? points[index + 1]?.y ?? null) === null ? 1.5 : 0));

/** A negative hue is for what belongs to no one line. @param {Line} line */
function dataset({ label, points, hue, minor, tone = "faint", symbol, kind = "curve" }) {
  const own = hue < 0 ? colour(`--${tone}`) : HUES[hue % HUES.length];
  const medians = { pointStyle: POINTS[hue % POINTS.length], pointBackgroundColor: points.map(({ suspect }) => (suspect ? colour("--card") : own)) };
  const dashed = { pointRadius: points.length > 1 ? 0 : 9, pointStyle: "line", borderWidth: 1.5, borderDash: [5, 4] };
  const styles = {
    curve: { ...medians, pointRadius: points.length > 150 ? 0 : 3.5 },
    dots: { ...medians, pointRadius: 5, showLine: false },
    bars: { showLine: false, pointRadius: 9, pointHoverRadius: 9, pointStyle: "line", rotation: 90 },
    trace: { pointRadius: dots(points), borderWidth: 1.5, borderJoinStyle: "round", clip: 3 },
    worst: { pointRadius: 0, borderWidth: 0.5, borderColor: `${own}70`, fill: "-1", backgroundColor: `${own}20`, clip: 3 },
    reference: dashed,
    limit: { ...dashed, borderDash: [2, 3] },
    marks: { showLine: false, pointRadius: 9, pointStyle: "crossRot", pointBorderWidth: 3, borderColor: colour("--bad") },
    level: { ...dashed, stepped: "middle" },
    highlight: { showLine: false, pointRadius: 9, pointHoverRadius: 10, pointStyle: symbol, backgroundColor: "transparent", order: -1 },
    events: { showLine: false, pointRadius: 5, pointHoverRadius: 6, pointStyle: symbol, borderWidth: 0, yAxisID: "events" },
    low: { pointRadius: 0, borderWidth: 0 },
    high: { pointRadius: 0, borderWidth: 0, fill: "-1", backgroundColor: `${own}30` },
  };
  return { label, minor, data: points, borderColor: own, backgroundColor: own, borderWidth: 2, pointHitRadius: 8, clip: false, ...styles[kind] };
}

/** Of a logarithmic axis: powers of ten, or failing those 1, 2 and 5. @param {{ value: number }[]} ticks */
const roundest = (ticks) => ["1", "125"].map((digits) => ticks.filter(({ value }) => digits.includes(value.toExponential(0)[0])))
  .find((some) => some.length > 2) ?? ticks;

/** Those whose labels do not touch. Chart.js would take them to be evenly spaced. @param {number[]} values @param {(value: number) => string} label @param {import("chart.js").Scale} built */
function spaced(values, label, { ctx, type, min, max, width }) {
  const along = type === "logarithmic" ? Math.log : Number;
  const widest = values.reduce((most, value) => Math.max(most, ctx.measureText(label(value)).width), 0);
  const least = (along(max) - along(min)) * (widest + LABEL_GAP) / (width - widest);
  let last = -Infinity;
  return values.filter((value) => {
    const fits = along(value) - last >= least;
    if (fits) last = along(value);
    return fits;
  });
}

/** @param {Axis} axis */
function scale({ title, format, log, time, ticks, rows, min, max, suggestedMax, ceiling = Infinity }) {
  /** @type {Map<number, string>} */
  let labels = new Map();
  const label = (/** @type {number} */ value) => labels.get(value) ?? format(value);
  return {
    type: log ? "logarithmic" : "linear",
    min,
    max,
    suggestedMax,
    reverse: Boolean(rows),
    grace: "3%",
    title: { display: Boolean(title), text: title, color: colour("--faint") },
    grid: { color: colour("--line") },
    ticks: {
      color: colour("--faint"),
      maxRotation: 0,
      maxTicksLimit: rows ?? 6,
      font: { size: rows ? 11 : 12 }, // a name gets at most half of a phone's width
      autoSkip: !ticks && !time,
      autoSkipPadding: log ? 2 : 16,
      callback: label,
    },
    afterBuildTicks(/** @type {import("chart.js").Scale} */ built) {
      built.max = Math.min(built.max, ceiling);
      if (time) labels = new Map(timeTicks(built.min, built.max, Math.max(built.width / TIME_TICK_WIDTH, 3)).map((tick) => [tick.value, tick.label]));
      const given = time ? [...labels.keys()] : ticks ?? (log ? roundest(built.ticks).map(({ value }) => value) : undefined);
      built.ctx.font = `${Chart?.defaults.font.size}px ${Chart?.defaults.font.family}`;
      const values = given && built.isHorizontal() ? spaced(given, label, built) : given;
      built.ticks = values?.map((value) => ({ value })) ?? built.ticks.filter(({ value }) => value <= ceiling);
    },
  };
}

/** Labels that would overprint go on the next line. @param {import("chart.js").Chart} chart @param {Band[]} bands */
function drawBands({ ctx, chartArea: { left, right, top, height }, scales }, bands) {
  const place = (/** @type {number} */ x) => Math.min(Math.max(scales.x.getPixelForValue(x), left), right);
  let written = -Infinity;
  ctx.save();
  ctx.font = "11px system-ui, sans-serif";
  for (const { from, to, tone, labels = [] } of bands.filter((band) => band.to >= scales.x.min && band.from <= scales.x.max)) {
    ctx.fillStyle = colour(`--${tone}`);
    ctx.globalAlpha = 0.1;
    ctx.fillRect(place(from), top, Math.max(place(to) - place(from), 2), height);
    ctx.globalAlpha = 1;
    for (const [index, label] of labels.entries()) {
      const [x, { width }] = [[from, to][index], ctx.measureText(label)];
      if (x < scales.x.min || x > scales.x.max) continue;
      const start = Math.min(Math.max(index ? place(x) + 4 : place(x) - width - 4, left), right - width);
      ctx.fillRect(place(x) - 0.5, top, 1, height);
      ctx.fillText(label, start, top + (start < written ? 24 : 11));
      written = start + width + 4;
    }
  }
  ctx.restore();
}

/** A saved picture would otherwise be transparent. */
const background = {
  id: "background",
  beforeDraw(/** @type {import("chart.js").Chart} */ { ctx, width, height }) {
    ctx.fillStyle = colour("--card");
    ctx.fillRect(0, 0, width, height);
  },
};

/** Where the point under the pointer leads. @param {import("chart.js").ChartEvent} event @param {import("chart.js").Chart} chart */
const hrefAt = (event, chart) => event.native && chart.getElementsAtEventForMode(event.native, "nearest", { intersect: true, axis: "xy" }, false)
  .map(({ datasetIndex, index }) => /** @type {XY} */ (chart.data.datasets[datasetIndex].data[index]).href).find(Boolean);

/** @type {Pick<import("chart.js").ChartOptions, "onClick" | "onHover">} */
const LINKS = {
  onHover(event, _, chart) {
    chart.canvas.style.cursor = hrefAt(event, chart) ? "pointer" : "";
  },
  onClick(event, _, chart) {
    const href = hrefAt(event, chart);
    if (href) location.hash = href;
  },
};

/** @param {import("chart.js").LegendItem} item @param {{ datasets: { minor?: boolean }[] }} data */
const isInLegend = ({ text, datasetIndex = 0 }, { datasets }) => text && !datasets[datasetIndex].minor;

/** @param {Axis} x @param {Axis} y @param {boolean} legend @returns {object} */
function options(x, y, legend) {
  const [place, value] = /** @type {("x" | "y")[]} */ (y.rows ? ["y", "x"] : ["x", "y"]).map((name) => (/** @type {XY} */ point) => ({ x, y })[name].format(point[name] ?? NaN));
  /** @type {(point: XY) => string} */
  const figures = (point) => point.words ?? value(point) + (point.worst === undefined || point.worst === point.y ? "" : `, at worst ${y.format(point.worst)}`);
  return {
    animation: false,
    maintainAspectRatio: false,
    ...LINKS,
    // Many rows are higher than the window.
    scales: { x: { ...scale(x), position: y.rows ? "top" : "bottom" }, y: scale(y), events: EVENT_SCALE },
    interaction: x.time ? { mode: "nearest", axis: "x", intersect: false } : {},
    plugins: {
      legend: {
        display: legend,
        position: y.rows ? "top" : "bottom",
        labels: { color: colour("--text"), usePointStyle: true, boxHeight: 7, filter: isInLegend },
      },
      tooltip: {
        filter: (/** @type {{ dataset: { label: string } }} */ item) => item.dataset.label,
        callbacks: {
          title: (/** @type {{ raw: XY }[]} */ items) => items.slice(0, 1).map(({ raw }) => place(raw)),
          label: (/** @type {{ raw: XY, dataset: { label: string } }} */ item) => `${abridged(item.dataset.label)}: ${figures(item.raw)}`,
        },
      },
    },
  };
}

/**
 * The chart lasts until the signal. A small one has no legend, and leaves that to its view.
 * @param {string} description @param {AbortSignal} signal @param {{ small?: boolean }} [style]
 */
export function plot(description, signal, { small = false } = {}) {
  const canvas = make("canvas", { role: "img", ariaLabel: description });
  if (typeof Chart === "undefined") {
    return { canvas, element: note("Charts need Chart.js 3 on the daemon's host: install libjs-chart.js, or build with ./bootstrap."), draw() {} };
  }
  const element = make("div", { className: small ? "plot small" : "plot" }, canvas);
  /** @type {Parameters<typeof draw> | undefined} */
  let drawn;
  const shading = { id: "bands", beforeDatasetsDraw: () => drawn && drawBands(chart, drawn[3] ?? []) };
  /** @type {import("chart.js").Chart} */
  const chart = new Chart(canvas, { type: "line", data: { datasets: [] }, plugins: [background, shading] });

  function render() {
    if (!drawn) return;
    const [lines, x, y, bands] = drawn;
    // Chart.js would find a new size only at the next frame, and then lay all charts out again in one task.
    chart.resize();
    const hidden = chart.data.datasets.filter((_, index) => !chart.isDatasetVisible(index)).map(({ label }) => label);
    chart.data.datasets = /** @type {never[]} */ (lines.map((line) => ({ ...dataset(line), hidden: hidden.includes(line.label) })));
    chart.options = options(x, y, !small);
    canvas.ariaLabel = [description, ...(bands ?? []).flatMap(({ from, to, labels = [] }) => labels
      .map((label, index) => `${label} ${x.format([from, to][index])}`))].join("; ");
    chart.update();
  }

  /** Costs little if nothing has changed. @param {[lines: Line[], x: Axis, y: Axis, bands?: Band[]]} content */
  function draw(...content) {
    if (JSON.stringify(content) === JSON.stringify(drawn)) return;
    drawn = content;
    render();
  }

  addEventListener("themechange", render, { signal });
  signal.addEventListener("abort", () => chart.destroy());
  return { canvas, element, draw };
}
