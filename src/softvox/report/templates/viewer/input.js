// The mouse, the keys, the controls and the tables' rows.

const ZOOM_STEP = 1.5, WHEEL_PIXELS = 40, FLIP_MS = 600;
const SLICES_BY_KEY = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10 };
const ZOOM_BY_KEY = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

function listenToPane(viewer, pane) {
  const { canvas } = pane, { place } = viewer.controls;
  const pointOf = event => {
    const scale = canvas.width / canvas.clientWidth;
    return pane.section.pointAt(event.offsetX * scale, event.offsetY * scale);
  };
  canvas.onpointerdown = event => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    viewer.moveTo(pointOf(event), pane);
  };
  canvas.onpointermove = event => {
    if (canvas.hasPointerCapture(event.pointerId)) viewer.moveTo(pointOf(event), pane);
    else if (pane.section) place.value = viewer.describe(pointOf(event));
  };
  canvas.onpointerleave = () => place.value = viewer.describe(viewer.cursor);
  canvas.ondblclick = () => {
    for (const other of viewer.panes) other.canvas.classList.toggle("large", other === pane);
    viewer.update();
  };
  // A wheel's notch is one slice, and a touchpad's small steps add up to one.
  let turned = 0;
  canvas.addEventListener("wheel", event => {
    event.preventDefault();
    turned -= event.deltaMode ? Math.sign(event.deltaY) * WHEEL_PIXELS : event.deltaY;
    if (Math.abs(turned) < WHEEL_PIXELS) return;
    if (event.ctrlKey) viewer.magnify(ZOOM_STEP ** Math.sign(turned));
    else viewer.step(pane, Math.sign(turned));
    turned = 0;
  }, { passive: false });
}

function listenToKeys(viewer) {
  addEventListener("keydown", event => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const paneThatIs = state => viewer.panes.find(pane => pane.canvas.matches(state));
    const pane = paneThatIs(":hover") ?? paneThatIs(":focus"), { key } = event;
    if (pane && key in SLICES_BY_KEY) viewer.step(pane, SLICES_BY_KEY[key]);
    else if (key in ZOOM_BY_KEY) viewer.magnify(ZOOM_BY_KEY[key]);
    else if (key.toLowerCase() === "f") viewer.flip();
    else return;
    event.preventDefault();
  });
}

function listenToControls(viewer) {
  const { root, controls } = viewer;
  root.oninput = event => {
    if (event.target.name === "layer") Object.assign(viewer, { hasOwnLayers: true, chosen: null });
    viewer.update();
  };
  controls.closer.onclick = () => viewer.magnify(ZOOM_STEP);
  controls.further.onclick = () => viewer.magnify(1 / ZOOM_STEP);
  if (controls.flipping) setInterval(() => controls.flipping.checked && viewer.flip(), FLIP_MS);
  for (const type of ["resize", "pageshow"]) addEventListener(type, () => viewer.update());
}

function listenToRows(viewer) {
  const numbersIn = text => text?.split(",").map(Number);
  const follow = event => {
    const link = event.target.closest("[data-layer]");
    if (!link) return;
    document.querySelector(".current")?.classList.remove("current");
    (link.closest("tr") ?? link).classList.add("current");
    viewer.goTo(link.dataset.layer, numbersIn(link.dataset.values), numbersIn(link.dataset.at));
    viewer.root.scrollIntoView({ block: "nearest" });
  };
  for (const row of document.querySelectorAll("tr[data-layer]")) row.tabIndex = 0;
  addEventListener("click", follow);
  addEventListener("keydown", event => event.key === "Enter" && follow(event));
}
