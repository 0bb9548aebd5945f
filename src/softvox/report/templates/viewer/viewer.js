// Three linked planes. Each drawing reads the controls anew, so the two can never disagree.

const MOST_ZOOM = 12;

class Viewer {
  zoom = 1;
  chosen = null;  // the layer and the values that a table's row led to
  hasOwnLayers = false;  // until the user chooses some, each picture brings its own

  constructor(root, scene) {
    Object.assign(this, { root, scene, controls: root.querySelector("form").elements });
    this.switches = [...root.querySelectorAll("[name=layer]")];
    // A slice has one plane, and a stack of thick slices is best seen in its own.
    const { shape, spacing } = scene, thickness = plane => Math.round(spacing[plane.axis] / Math.min(...spacing));
    const planes = PLANES.filter(plane => shape[plane.across] > 1 && shape[plane.up] > 1);
    this.panes = planes.sort((a, b) => thickness(b) - thickness(a)).map(plane => {
      const canvas = Object.assign(document.createElement("canvas"), { tabIndex: 0, role: "img" });
      root.querySelector(".planes").append(canvas);
      return { plane, canvas };
    });
    this.panes[0]?.canvas.classList.add("large");
    this.moveTo(scene.start);
  }

  get picture() {
    return this.scene.pictures.find(picture => picture.name === this.root.querySelector("[name=picture]:checked").value);
  }

  viewOf(picture) {
    const { cursor, zoom, chosen, controls } = this;
    const isOn = (layer, n) => this.hasOwnLayers ? this.switches[n].checked : picture.layers.includes(layer.name);
    return {
      picture, cursor, zoom, chosen,
      layers: this.scene.layers.filter(isOn),
      brightness: 2 ** controls.brightness.valueAsNumber,
      isRadiological: controls.convention.value === "radiological",
      hasCrosshair: controls.crosshair.checked,
    };
  }

  show(name) {
    for (const radio of this.root.querySelectorAll("[name=picture]")) radio.checked = radio.value === name;
    this.update();
  }

  flip() {
    if (this.picture.other_visit) this.show(this.picture.other_visit);
  }

  // Onto a slice of the scan that is shown. The pane that is `held` stays where it is, and the others follow.
  moveTo(point, held = null) {
    this.cursor = point.map((value, axis) => {
      const count = this.picture.source.planesPerStep(axis);
      return Math.min(Math.max(Math.round(value * count) / count, 0), this.scene.shape[axis] - 1);
    });
    for (const pane of this.panes) if (pane !== held) pane.center = this.cursor;
    this.update();
  }

  step(pane, slices) {
    const { axis } = pane.plane, distance = slices / this.picture.source.planesPerStep(axis);
    this.moveTo(this.cursor.with(axis, this.cursor[axis] + distance), pane);
  }

  magnify(factor) {
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    this.moveTo(this.cursor);
  }

  // Shows that layer alone, at a place in millimeters or else within its `values`.
  goTo(name, values, millimeters) {
    const layer = this.scene.layers.find(each => each.name === name);
    for (const box of this.switches) box.checked = box.value === name;
    this.hasOwnLayers = true;
    this.chosen = values && { layer, values };
    if (layer.picture) this.show(layer.picture);
    const point = millimeters ? transform(this.scene.fromWorld, millimeters) : values && layer.source.find(lookupOf([values]));
    this.moveTo(point ?? this.cursor);
  }

  describe(point) {
    const names = this.scene.layers.filter(layer => layer.is_named).reverse().map(layer => {
      const value = layer.source.at(point);
      return layer.marks.find(mark => mark.values.includes(value))?.name;
    });
    const millimeters = transform(this.scene.toWorld, point).map(value => value.toFixed(1).replace("-", "−"));
    return [`${millimeters.join(", ")} mm`, ...new Set(names.filter(Boolean))].join(" · ");
  }

  // The words change at once, and the pictures with the next frame.
  update() {
    const shown = this.viewOf(this.picture).layers.map(layer => layer.name);
    for (const box of this.switches) box.checked = shown.includes(box.value);
    for (const key of this.root.querySelectorAll(".keys > *")) key.hidden = !shown.includes(key.dataset.of);
    this.controls.place.value = this.describe(this.cursor);
    if (this.root.ariaBusy !== "true") requestAnimationFrame(() => this.draw());
    this.root.ariaBusy = "true";
  }

  draw() {
    const view = this.viewOf(this.picture), scale = Math.min(devicePixelRatio, 2);
    this.root.ariaBusy = "false";
    for (const pane of this.panes.filter(({ canvas }) => canvas.clientWidth && canvas.clientHeight)) {
      const { canvas, plane, center } = pane;
      Object.assign(canvas, { width: canvas.clientWidth * scale, height: canvas.clientHeight * scale });
      pane.section = new Section(this.scene, plane, canvas, view, center);
      paint(canvas, this.scene, pane.section, view, scale);
    }
  }
}
