const COLORS = ["#1f86c7", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#9068dc", "#a07f3c", "#7b8596", "#a0b000"];
// By the initial of a value's note; the first of these that it has gives its shape.
const KINDS = {
  s: {name: "stand-in", shape: r => `m${-r},${-r}h${2 * r}v${2 * r}h${-2 * r}z`},
  l: {name: "lower bound", shape: r => `m0,${-1.5 * r}l${1.3 * r},${2.3 * r}h${-2.6 * r}z`},
  e: {name: "estimate", shape: r => `m0,${-1.4 * r}l${1.1 * r},${1.4 * r}l${-1.1 * r},${1.4 * r}l${-1.1 * r},${-1.4 * r}z`},
  m: {name: "measurement", shape: r => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0z`},
};
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 850, 12, 356];
const [plot, legend, shapes, grouped, measureChoice, groupingChoice, relative, every, unplotted] =
  ["plot", "legend", "shapes", "grouped", "measure", "grouping", "relative", "every", "unplotted"].map(id => document.getElementById(id));
const isSuspect = cards.map(card => !!card.querySelector(".caution"));
const headSize = data.measures.find(measure => measure.name === "ICV"), icv = headSize && unpack(headSize);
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

function addPoint(parent, {x, y, kind = "m", color = "var(--muted)", isRinged, isBad}, radius = 5) {
  const stroke = isBad ? color : isRinged ? "var(--ink)" : "none";
  add(parent, "path", {d: `M${x},${y}${KINDS[kind].shape(radius)}`, fill: color, "fill-opacity": isBad ? 0 : 0.8, stroke, "stroke-width": 1.5});
}

function addKey(list, look, text) {
  const item = list.appendChild(document.createElement("li"));
  addPoint(add(item, "svg", {viewBox: "-8 -8 16 16"}), {x: 0, y: 0, ...look});
  item.append(text);
}

// From values to pixels, with round ticks. Values that differ only by rounding count as one.
function scale(values, from, to) {
  let low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const margin = high - low > 1e-6 * Math.abs(high) ? 0.05 * (high - low) : 0.05 * Math.abs(high) || 1;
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

// Whether there were points enough.
function addTrend(parent, points, color, x, y) {
  const mean = read => points.reduce((sum, point) => sum + read(point), 0) / points.length;
  const [middle, level] = [mean(point => point.x), mean(point => point.y)];
  const ends = [Math.min, Math.max].map(pick => points.reduce((end, point) => pick(end, point.x), middle));
  if (points.length < 5 || ends[1] - ends[0] < 1e-6) return false;
  const slope = hasAges ? mean(point => (point.x - middle) * (point.y - level)) / mean(point => (point.x - middle) ** 2) : 0;
  const corners = ends.map(end => `${x(end)},${y(level + slope * (end - middle))}`);
  add(parent, "polyline", {class: "trend", points: corners.join(" "), stroke: color, "stroke-width": 2, "stroke-dasharray": "6 4", "pointer-events": "none"});
  return true;
}

function addAxes(drawing, x, y, title, grouping) {
  const across = (place, text) => add(drawing, "text", {x: x(place), y: BOTTOM + 17, "text-anchor": "middle"}, text);
  for (const tick of y.ticks) {
    add(drawing, "line", {x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick), stroke: "var(--line)"});
    add(drawing, "text", {x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end"}, tick);
  }
  const letters = Math.floor((RIGHT - LEFT) / grouping.levels.length / 9);
  if (hasAges) x.ticks.forEach(tick => across(tick, tick));
  else grouping.levels.forEach((level, place) => across(place, level.length > letters ? `${level.slice(0, letters - 1)}…` : level));
  add(drawing, "polyline", {points: `${LEFT},${TOP} ${LEFT},${BOTTOM} ${RIGHT},${BOTTOM}`, stroke: "var(--muted)", fill: "none"});
  add(drawing, "text", {x: (LEFT + RIGHT) / 2, y: BOTTOM + 37, "text-anchor": "middle"}, hasAges ? "Age, years" : grouping.name);
  add(drawing, "text", {transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle"}, title);
}

// The points that can be drawn, and how many cannot.
function pointsOf(measure, grouping, isRelative) {
  const values = unpack(measure);
  const wanted = [...cards.keys()].filter(i => every.checked || data.best[i] || (measure.kind === "Change" && values[i] !== null));
  const points = wanted.filter(i => values[i] !== null && (!isRelative || icv[i]) && (!hasAges || data.ages[i] !== null)).map(i => {
    const notes = [data.standIns[i] && "s", measure.notes[i], isRelative && headSize.notes[i], "m"], group = grouping.of[i];
    return {
      i, group, color: COLORS[group % COLORS.length], kind: Object.keys(KINDS).find(kind => notes.includes(kind)),
      isRinged: isSuspect[i], isBad: markOf(cards[i]) === "bad",
      x: hasAges ? data.ages[i] : group + 0.5 * (i * 0.618 % 1 - 0.5),  // with no ages, each group gets a column
      y: isRelative ? 100 * values[i] / icv[i] : values[i],
    };
  });
  return [points, wanted.length - points.length];
}

function drawPlot() {
  const measure = data.measures[measureChoice.value], grouping = data.groupings[groupingChoice.value];
  if (!measure) return;
  relative.disabled = measure.unit !== "mL" || measure === headSize || !headSize;
  const isRelative = relative.checked && !relative.disabled, [points, left] = pointsOf(measure, grouping, isRelative);
  const say = text => unplotted.append(`${text} `);
  for (const part of [plot, legend, shapes, unplotted]) part.replaceChildren();
  grouped.textContent = `Colors: ${grouping.name}`;
  if (left) say(`${left} with no age or no such measure ${left > 1 ? "are" : "is"} not shown.`);
  if (!hasAges) say("No ages are known: give participants.tsv a column named age.");
  if (!points.length) return;

  const drawing = document.createDocumentFragment();
  const x = scale(hasAges ? points.map(point => point.x) : [-0.5, grouping.levels.length - 0.5], LEFT, RIGHT);
  const curves = measure.curves?.lines.map(line => within(measure.curves.ages, line, x.ends)) ?? [];
  const y = scale([...points, ...curves.flat()].map(point => point.y), BOTTOM, TOP);
  const corners = curve => curve.map(point => `${x(point.x)},${y(point.y)}`).join(" ");
  addAxes(drawing, x, y, measure.name + (isRelative ? ", % of ICV" : measure.unit && `, ${measure.unit}`), grouping);
  if (curves.length) {
    add(drawing, "polygon", {id: "band", points: corners([...curves[0], ...curves[2].toReversed()]), fill: "var(--muted)", "fill-opacity": 0.14});
    add(drawing, "polyline", {points: corners(curves[1]), stroke: "var(--muted)", fill: "none"});
    say(`The band spans a z of ±2 in ${measure.curves.source}. Each point has its own z, in a head of that size and midway between the sexes.`);
  }

  // No line joins values of two kinds, since the step between them is not the brain's.
  const kinds = [...Map.groupBy(points, point => point.kind)].sort((a, b) => b[1].length - a[1].length), [[commonest]] = kinds;
  const visits = Map.groupBy(points.filter(point => hasAges && data.best[point.i]), point => point.kind + data.subjects[point.i]);
  const courses = [...visits.values()].filter(own => own.length > 1).map(own => "M" + corners(own.sort((a, b) => a.x - b.x)));
  add(drawing, "path", {id: "courses", d: courses.join(""), stroke: "var(--muted)", "stroke-opacity": 0.5, fill: "none"});
  if (courses.length) say("Gray lines join one person's visits.");
  for (const point of points.toReversed()) {  // suspects on top
    const card = cards[point.i], link = add(drawing, "a", {href: `#${card.id}`, tabindex: -1});
    addPoint(link, {...point, x: x(point.x), y: y(point.y)}, points.length > 2000 ? 2 : points.length > 300 ? 3.5 : 5);
    add(link, "title", {}, `${card.dataset.scan}: ${point.y.toPrecision(4)}${point.kind === "m" ? "" : ` (${KINDS[point.kind].name})`}`);
  }
  const trends = [...Map.groupBy(points, point => point.group)].sort((a, b) => a[0] - b[0]).filter(([group, own]) => {
    addKey(legend, {color: own[0].color}, `${grouping.levels[group]} (${own.length})`);
    return addTrend(drawing, own.filter(point => !point.isBad && point.kind === commonest), own[0].color, x, y);
  });
  if (trends.length) say(`Dashed lines are each group's ${hasAges ? "linear trend" : "mean"}${kinds.length > 1 ? `, of the ${KINDS[commonest].name}s only` : ""}.`);
  if (isRelative && points.some(point => headSize.notes[point.i] === "e")) say("A percent of an estimated ICV is an estimate.");
  for (const [kind, own] of kinds) addKey(shapes, {kind}, `${KINDS[kind].name} (${own.length})`);
  if (points.some(point => point.isRinged)) addKey(shapes, {isRinged: true}, "ringed: suspect");
  if (points.some(point => point.isBad)) addKey(shapes, {isBad: true}, "hollow: marked bad");
  plot.append(drawing);
}

for (const [kind, own] of Map.groupBy(data.measures.entries(), ([, measure]) => measure.kind)) {
  const heading = Object.assign(document.createElement("optgroup"), {label: kind});
  measureChoice.appendChild(heading).append(...own.map(([index, measure]) => new Option(measure.name, index)));
}
groupingChoice.append(...data.groupings.map((grouping, index) => new Option(grouping.name, index)));
document.querySelector(".choices").addEventListener("input", drawPlot);
