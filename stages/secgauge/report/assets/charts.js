const COLOURS = ["#2f6fdb", "#d9730d", "#1f9d6b", "#b04fc4", "#c9403b", "#77808f"];

function scale(values, from, to) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min(0, ...known), Math.max(1e-9, ...known)];
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 2.5, 5, 10].find((times) => times * unit >= rough - 1e-12);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step - 1e-9)];
  const place = (value) => from + ((value / step - first) / (last - first || 1)) * (to - from);
  place.ticks = Array.from({ length: last - first + 1 }, (_, n) => +((first + n) * step).toFixed(9));
  return place;
}

const label = (x, y, text, anchor = "middle", more = {}) =>
  svg("text", { x, y, "text-anchor": anchor, ...more }, String(text));

const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

const canvas = (chart, width, height, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": chart.title }, ...children);

function xAxis(chart, x, bottom, middle) {
  const ticks = x.ticks.flatMap((tick) => [
    line(x(tick), 8, x(tick), bottom, tick === 0 ? "zero" : "grid"),
    label(x(tick), bottom + 16, tick),
  ]);
  return [...ticks, label(middle, bottom + 34, chart.x.replaceAll("_", " "))];
}

function ranges(chart, muted = 0) {
  const { points } = chart;
  const left = Math.min(200, 16 + 7.8 * Math.max(...points.map((point) => point.series.length)));
  const x = scale(points.flatMap((point) => [point.x, point.low, point.high]), left + 8, 400);
  const bottom = 12 + 24 * points.length;
  const rows = points.map((point, row) => {
    const y = 22 + 24 * row;
    return svg(
      "g",
      { class: row < points.length - muted ? "mark" : "mark muted" },
      svg("title", {}, `${point.series}: ${show(point.x)} (${show(point.low)} to ${show(point.high)})`),
      label(left - 4, y + 4, point.series.slice(0, 28), "end"),
      point.low == null ? null : line(x(point.low), y, x(point.high), y, "range"),
      point.x == null ? null : svg("circle", { cx: x(point.x), cy: y, r: 4.5 }),
    );
  });
  return canvas(chart, 420, bottom + 42, xAxis(chart, x, bottom, (left + 400) / 2), rows);
}

function curves(chart) {
  const x = scale([1, ...chart.points.map((point) => point.x)], 52, 400);
  const y = scale([1, ...chart.points.map((point) => point.y)], 220, 12);
  const names = [...new Set(chart.points.map((point) => point.series))];
  const colour = (number) => COLOURS[number % COLOURS.length];
  const lines = names.flatMap((name, number) => {
    const own = chart.points.filter((point) => point.series === name && point.y != null);
    const points = own.map((point) => `${x(point.x)},${y(point.y)}`).join(" ");
    // A line needs two points.
    const dot = own.length === 1 && { cx: x(own[0].x), cy: y(own[0].y), r: 4, fill: colour(number) };
    return dot ? svg("circle", dot) : svg("polyline", { points, stroke: colour(number) });
  });
  const ticks = y.ticks.flatMap((tick) => [
    line(52, y(tick), 400, y(tick), "grid"),
    label(46, y(tick) + 4, tick, "end"),
  ]);
  const title = label(-116, 12, chart.y, "middle", { transform: "rotate(-90)" });
  const legend = names.map((name, number) => el("span", { style: `color:${colour(number)}` }, `● ${name}`));
  return [
    canvas(chart, 420, 262, xAxis(chart, x, 220, 226), ticks, title, lines),
    names.length > 1 ? el("p", { class: "legend" }, legend) : null,
  ];
}

function matrix(chart) {
  const distinct = (key) => [...new Set(chart.points.map((point) => point[key]))];
  const most = Math.max(1, ...chart.points.map((point) => point.y));
  const cell = (point) =>
    el("span", { class: "heat", style: `--share:${(0.6 * point.y) / most}` }, show(point.y));
  const rows = distinct("series").map((name) => [
    name,
    ...chart.points.filter((point) => point.series === name).map(cell),
  ]);
  const axes = el("p", { class: "legend" }, `Rows: ${chart.y}. Columns: ${chart.x}.`);
  return [table({ header: ["", ...distinct("x")], rows }), axes];
}

const figure = (chart, ...more) =>
  el(
    "figure",
    { class: chart.shape },
    el("figcaption", {}, chart.title.replaceAll("_", " ")),
    { ranges, curves, matrix }[chart.shape](chart, ...more),
  );
