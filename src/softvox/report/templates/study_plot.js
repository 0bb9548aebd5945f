const COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a4fc9", "#8c6d31", "#4a5363", "#a0b000"];
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 850, 12, 396];
const [plot, legend, measureChoice, groupingChoice, relative, every, unplotted] =
  ["plot", "legend", "measure", "grouping", "relative", "every", "unplotted"].map(id => document.getElementById(id));
const icv = unpack(data.measures.find(measure => measure.name === "ICV") ?? {values: ""});
const hasAges = data.ages.some(age => age !== null);

function unpack({values, step}) {
  const counts = new Int16Array(Uint8Array.from(atob(values), letter => letter.charCodeAt(0)).buffer);
  return Array.from(counts, count => count === -32768 ? null : count * step);
}

function add(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS(plot.namespaceURI, tag));
  for (const name in attributes) shape.setAttribute(name, attributes[name]);
  shape.textContent = text;
  return shape;
}

// From values to pixels, with round ticks.
function scale(values, from, to) {
  let low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const margin = 0.05 * (high - low) || 0.05 * Math.abs(high) || 1;
  [low, high] = [low - margin, high + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 8)), ticks = [];
  const step = [1, 2, 5, 10].map(each => each * power).find(each => (high - low) / each <= 8);
  for (let count = Math.ceil(low / step); count * step <= high; count++) ticks.push(Number((count * step).toPrecision(8)));
  return Object.assign(value => from + (value - low) / (high - low) * (to - from), {ticks, ends: [low, high]});
}

// The part of a curve between two ages.
function within(ages, values, [from, to]) {
  const [low, high] = [Math.max(from, ages[0]), Math.min(to, ages.at(-1))];
  return low > high ? [] : [low, ...ages.filter(age => age > low && age < high), high].map(age => {
    const i = Math.max(1, ages.findIndex(each => each >= age));
    return {x: age, y: values[i - 1] + (values[i] - values[i - 1]) * (age - ages[i - 1]) / (ages[i] - ages[i - 1])};
  });
}

function addTrend(parent, points, color, x, y) {
  const mean = read => points.reduce((sum, point) => sum + read(point), 0) / points.length;
  const [middle, level] = [mean(point => point.x), mean(point => point.y)];
  const slope = mean(point => (point.x - middle) * (point.y - level)) / mean(point => (point.x - middle) ** 2);
  if (points.length < 5 || !isFinite(slope)) return;
  const ends = [Math.min, Math.max].map(pick => points.reduce((end, point) => pick(end, point.x), middle));
  const corners = ends.map(end => `${x(end)},${y(level + (hasAges ? slope : 0) * (end - middle))}`);
  add(parent, "polyline", {points: corners.join(" "), stroke: color, "stroke-width": 2, "stroke-dasharray": "6 4", "pointer-events": "none"});
}

function drawPlot() {
  const measure = data.measures[measureChoice.value], grouping = data.groupings[groupingChoice.value];
  if (!measure) return;
  const values = unpack(measure);
  relative.disabled = measure.unit !== "mL" || measure.name === "ICV" || !icv.length;
  const isRelative = relative.checked && !relative.disabled;
  const wanted = [...cards.keys()].filter(i => every.checked || data.best[i] || (measure.kind === "Change" && values[i] !== null));
  // With no ages, each group gets a column.
  const points = wanted.filter(i => values[i] !== null && (!isRelative || icv[i]) && (!hasAges || data.ages[i] !== null)).map(i => ({
    i, group: grouping.of[i], isBad: marks.get(cards[i].dataset.scan) === "bad",
    x: hasAges ? data.ages[i] : grouping.of[i] + 0.5 * (i * 0.618 % 1 - 0.5),
    y: isRelative ? 100 * values[i] / icv[i] : values[i],
  }));
  const left = wanted.length - points.length, drawing = document.createDocumentFragment();
  unplotted.textContent = (left ? `${left} with no age or no such measure ${left > 1 ? "are" : "is"} not shown. ` : "") + (hasAges ? "" : "The dataset gives no ages.");
  legend.replaceChildren();
  if (!points.length) return plot.replaceChildren();
  const x = scale(hasAges ? points.map(point => point.x) : [-0.5, grouping.levels.length - 0.5], LEFT, RIGHT);
  const curves = measure.curves?.lines.map(line => within(measure.curves.ages, line, x.ends)) ?? [];
  if (curves.length) unplotted.textContent += `The band spans a z of ±2 in ${measure.curves.source}. Each point has its own z, in a head of that size and midway between the sexes.`;
  const y = scale([...points, ...curves.flat()].map(point => point.y), BOTTOM, TOP), color = group => COLORS[group % COLORS.length];
  for (const tick of y.ticks) {
    add(drawing, "line", {x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick), stroke: "#e6e9ee"});
    add(drawing, "text", {x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end"}, tick);
  }
  for (const tick of hasAges ? x.ticks : []) add(drawing, "text", {x: x(tick), y: BOTTOM + 17, "text-anchor": "middle"}, tick);
  add(drawing, "polyline", {points: `${LEFT},${TOP} ${LEFT},${BOTTOM} ${RIGHT},${BOTTOM}`, stroke: "#9aa5b5", fill: "none"});
  add(drawing, "text", {x: (LEFT + RIGHT) / 2, y: BOTTOM + 37, "text-anchor": "middle"}, hasAges ? "Age, years" : grouping.name);
  const title = measure.name + (isRelative ? ", % of ICV" : measure.unit && `, ${measure.unit}`);
  add(drawing, "text", {transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle"}, title);
  if (curves.length) {
    const corners = curve => curve.map(point => `${x(point.x)},${y(point.y)}`).join(" ");
    add(drawing, "polygon", {id: "band", points: corners([...curves[0], ...curves[2].toReversed()]), fill: "#5a6373", "fill-opacity": 0.12});
    add(drawing, "polyline", {points: corners(curves[1]), stroke: "#5a6373", fill: "none"});
  }

  const visits = Map.groupBy(points.filter(point => hasAges && data.best[point.i]), point => data.subjects[point.i]);
  const courses = [...visits.values()].map(own => "M" + own.sort((a, b) => a.x - b.x).map(point => `${x(point.x)},${y(point.y)}`).join("L"));
  add(drawing, "path", {d: courses.join(""), stroke: "#b9c1cd", fill: "none"});
  const radius = points.length > 1000 ? 2.5 : 5;
  for (const {i, group, isBad, ...point} of points.toReversed()) {  // suspects on top
    const link = add(drawing, "a", {href: cards[i].getAttribute("href"), target: "_blank", tabindex: -1});
    const ring = isBad ? color(group) : cards[i].querySelector(".caution") ? "#1c2330" : "none";
    add(link, "circle", {cx: x(point.x), cy: y(point.y), r: radius, fill: isBad ? "#fff" : color(group), "fill-opacity": 0.75, stroke: ring, "stroke-width": 1.5});
    add(link, "title", {}, `${cards[i].dataset.scan}: ${point.y.toPrecision(4)}`);
  }
  for (const [group, own] of [...Map.groupBy(points, point => point.group)].sort((a, b) => a[0] - b[0])) {
    addTrend(drawing, own.filter(point => !point.isBad), color(group), x, y);
    const item = legend.appendChild(document.createElement("li"));
    item.appendChild(document.createElement("span")).style.background = color(group);
    item.append(`${grouping.levels[group]} (${own.length})`);
  }
  plot.replaceChildren(drawing);
}

for (const [kind, own] of Map.groupBy(data.measures.entries(), ([, measure]) => measure.kind)) {
  const heading = Object.assign(document.createElement("optgroup"), {label: kind});
  measureChoice.appendChild(heading).append(...own.map(([index, measure]) => new Option(measure.name, index)));
}
groupingChoice.append(...data.groupings.map((grouping, index) => new Option(grouping.name, index)));
document.querySelector(".choices").addEventListener("input", drawPlot);
drawPlot();
