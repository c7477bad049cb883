// A sweep's cells as lines against one setting: a line for each combination of the others.

/** @typedef {"size" | "rate"} Setting */

/** @param {Cell} cell */
export const mainMeasure = (cell) => cell.measure ?? (cell.measures.lossfree_bps ? "lossfree_bps" : "throughput_bps");

/** @param {Cell} cell */
export const isTimed = (cell) => mainMeasure(cell) === "latency_seconds";

/** @param {Cell} cell */
export const mainValue = (cell) => cell.measures[mainMeasure(cell)];

/** @param {Cell} cell */
export const finding = (cell) => cell.comparison?.measures?.[mainMeasure(cell)];

/** @param {Identity} cell @param {Setting} setting */
const lineName = (cell, setting) => [cell.path, ...cell.cell.split(" ").filter((word) => !word.startsWith(`${setting}=`))].join(" ");

/** An invalid number is no measurement of the link, and is not drawn. @param {Sweep} sweep @param {Setting} setting */
function groups(sweep, setting) {
  /** @type {Map<string, Cell[]>} */
  const byName = new Map();
  for (const cell of sweep.cells.filter((each) => each.status !== "invalid" && mainValue(each))) {
    byName.set(lineName(cell, setting), [...byName.get(lineName(cell, setting)) ?? [], cell]);
  }
  return byName;
}

/** @param {Cell[]} cells @param {(cell: Cell) => number | undefined} x @param {(cell: Cell) => number | undefined} y */
const pointsOf = (cells, x, y) => cells.map((cell) => ({ x: x(cell) ?? NaN, y: y(cell) ?? NaN, suspect: cell.status === "suspect" }))
  .filter((point) => Number.isFinite(point.x + point.y)).sort((a, b) => a.x - b.x);

/** @param {Cell} cell */
const sizeOf = (cell) => Number(cell.settings.size);

/** @param {Cliff} cliff @param {Cell} cell */
export const isFootOf = (cliff, cell) => cliff.to_size === sizeOf(cell)
  && [cliff.path, cliff.cell].filter(Boolean).join(" ") === lineName(cell, "size");

/** A virtual device claims a speed too, so only ports of cells that crossed count. @param {Sweep} sweep */
function lineRates(sweep) {
  const used = sweep.cells.filter((cell) => cell.wire === "crossed").flatMap((cell) => cell.trials[0].ports ?? []);
  const ports = (sweep.host.ports ?? []).filter((port) => used.some((each) => each.host === port.host
    && each.device === port.device && each.netns === port.netns));
  return [...new Set(ports.flatMap((port) => port.speed_bps ?? []))];
}

/** The words that all imported lines share would fill the legend. @param {string[]} names */
function shortener(names) {
  const words = names.map((name) => name.split(" "));
  const isCommon = (/** @type {string} */ word) => !word.startsWith("benchmark=") && words.every((each) => each.includes(word));
  return (/** @type {string} */ name) => (name.includes(" benchmark=")
    ? name.split(" ").filter((word) => !isCommon(word)).join(" ").replace("benchmark=", "") : name);
}

/** @param {Sweep} sweep @param {Sweep | undefined} other @returns {Line[]} */
export function sizeCurves(sweep, other) {
  const own = groups(sweep, "size");
  const short = shortener([...own.keys()]);
  const others = other ? groups(other, "size") : undefined;
  const cliffs = sweep.cells.filter((cell) => sweep.cliffs.some((cliff) => isFootOf(cliff, cell)));
  /** @type {Line[]} */
  const lines = [...own].flatMap(([label, cells], hue) => [
    { label: short(label), hue, points: pointsOf(cells, sizeOf, (cell) => mainValue(cell)?.value) },
    { label: "", hue, kind: "low", points: pointsOf(cells, sizeOf, (cell) => mainValue(cell)?.min) },
    { label: "", hue, kind: "high", points: pointsOf(cells, sizeOf, (cell) => mainValue(cell)?.max) },
    others
      ? { label: `${short(label)}, other sweep`, hue, kind: "reference", points: pointsOf(others.get(label) ?? [], sizeOf, (cell) => mainValue(cell)?.value) }
      : { label: `${short(label)}, baseline`, hue, kind: "reference", points: pointsOf(cells, sizeOf, (cell) => finding(cell)?.baseline) },
  ]);
  for (const speed of lineRates(sweep)) {
    lines.push({ label: "line rate", hue: -1, kind: "reference", points: pointsOf(sweep.cells, sizeOf, () => speed) });
  }
  lines.push({ label: "cliff", hue: -1, kind: "marks", points: pointsOf(cliffs, sizeOf, (cell) => mainValue(cell)?.value) });
  return lines.filter((line) => line.points.length);
}

/** Only where several rates were tried. @param {Sweep} sweep @returns {Line[]} */
export function dropCurves(sweep) {
  return [...groups(sweep, "rate")].filter(([, cells]) => cells.length > 1).map(([label, cells], hue) => ({
    label,
    hue,
    points: pointsOf(cells, (cell) => cell.measures.offered_bps?.value, (cell) => cell.measures.loss_ratio?.value),
  }));
}
