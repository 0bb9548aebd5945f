// Draws one section: its scan, its layers, the crosshair and the words that say what it is.

const OPACITY = { tint: 0.5, solid: 1 };
const WHITE = [255, 255, 255];

function rgbOf(color) {
  return [1, 3, 5].map(at => parseInt(color.slice(at, at + 2), 16));
}

// For each byte, the number from 1 of the list that holds it.
function lookupOf(lists) {
  const table = new Uint8Array(256);
  lists.forEach((values, index) => values.forEach(value => table[value] = index + 1));
  return table;
}

function paintGray(pixels, scene, section, picture, brightness) {
  const gray = picture.source.sample(section, true), bias = picture.bias?.sample(section, true);
  for (let at = 0; at < gray.length; at++) {
    pixels[4 * at] = pixels[4 * at + 1] = pixels[4 * at + 2] = gray[at] * brightness * (bias ? bias[at] / scene.unit : 1);
    pixels[4 * at + 3] = 255;
  }
}

function blend(pixels, at, color, opacity) {
  for (let channel = 0; channel < 3; channel++) pixels[4 * at + channel] += opacity * (color[channel] - pixels[4 * at + channel]);
}

function paintFills(pixels, ranks, colors, opacity) {
  for (let at = 0; at < ranks.length; at++) if (ranks[at]) blend(pixels, at, colors[ranks[at] - 1], opacity);
}

// Just outside each mark, so that it hides nothing of a small one.
function paintOutlines(pixels, { width, height }, ranks, colors, reach) {
  for (let y = reach; y < height - reach; y++) {
    for (let at = y * width + reach; at < (y + 1) * width - reach; at++) {
      const rank = Math.max(ranks[at - reach], ranks[at + reach], ranks[at - reach * width], ranks[at + reach * width]);
      if (rank > ranks[at]) blend(pixels, at, colors[rank - 1], 1);
    }
  }
}

function paintLabels(pixels, scene, section, layer, chosen, scale) {
  const isContour = layer.style === "contour", values = layer.source.sample(section, isContour);
  const marks = layer.marks.filter(mark => mark.color), colors = marks.map(mark => rgbOf(mark.color));
  const ranksBy = lists => {
    const table = lookupOf(lists).map((rank, value, all) => isContour ? all[Math.round(value / scene.unit)] : rank);
    const ranks = new Uint8Array(values.length);
    for (let at = 0; at < ranks.length; at++) ranks[at] = table[values[at]];
    return ranks;
  };
  const ranks = ranksBy(marks.map(mark => mark.values)), opacity = OPACITY[layer.style];
  if (opacity) paintFills(pixels, ranks, colors, opacity);
  else paintOutlines(pixels, section, ranks, colors, Math.round(scale));
  if (chosen?.layer === layer) paintOutlines(pixels, section, ranksBy([chosen.values]), [WHITE], Math.round(scale));
}

function paintMeshes(pen, section, layer) {
  layer.marks.forEach((mark, surface) => {
    pen.beginPath();
    layer.source.trace(pen, section, surface);
    pen.strokeStyle = mark.color;
    pen.stroke();
  });
}

// With a gap, in which a small lesion stays visible.
function paintCrosshair(pen, section, cursor, scale) {
  const [x, y] = section.pixelOf(cursor);
  pen.beginPath();
  for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    pen.moveTo(x + 12 * scale * dx, y + 12 * scale * dy);
    pen.lineTo(x + section.width * dx, y + section.height * dy);
  }
  pen.strokeStyle = "#5dffc499";
  pen.stroke();
}

// They are part of the picture, so that no copy or print of it can lose them. Returns them as one line.
function paintWords(pen, scene, section, { picture, isRadiological }, scale) {
  const { plane, width, height, depth } = section, edge = 4 * scale;
  const isUnknown = plane.across === 0 && !scene.hasSides, ends = isUnknown ? "??" : ENDS[plane.across];
  const [left, right] = isRadiological ? [ends[1], ends[0]] : ends;
  const slice = scene.sliceNumbers?.[plane.axis][Math.round(depth)];
  const title = slice === undefined ? plane.name : `${plane.name} ${slice}`;
  const convention = isUnknown ? "Sides unknown" : isRadiological ? "Radiological" : "Neurological";
  const write = (text, x, y, textAlign, font) => {
    Object.assign(pen, { textAlign, font: `${font} system-ui, sans-serif` });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  };
  const [plain, bold] = [`${11 * scale}px`, `bold ${13 * scale}px`];
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 3 * scale, lineJoin: "round", textBaseline: "middle" });
  write(picture.name, edge, 3 * edge, "left", bold);
  write(title, width - edge, 3 * edge, "right", plain);
  write(left, edge, height / 2, "left", bold);
  write(right, width - edge, height / 2, "right", bold);
  if (plane.across === 0) write(convention, edge, height - 2 * edge, "left", plain);
  return `${picture.name}, ${title}, from ${left} to ${right}`;
}

// `scale` is the canvas's pixels to one of the page's.
function paint(canvas, scene, section, view, scale) {
  const pen = canvas.getContext("2d"), image = pen.createImageData(section.width, section.height);
  paintGray(image.data, scene, section, view.picture, view.brightness);
  for (const layer of view.layers) if (layer.style !== "meshes") paintLabels(image.data, scene, section, layer, view.chosen, scale);
  pen.putImageData(image, 0, 0);
  pen.lineWidth = scale;
  for (const layer of view.layers) if (layer.style === "meshes") paintMeshes(pen, section, layer);
  if (view.hasCrosshair) paintCrosshair(pen, section, view.cursor, scale);
  canvas.setAttribute("aria-label", paintWords(pen, scene, section, view, scale));
}
