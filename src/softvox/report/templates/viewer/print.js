// On paper nothing can be switched, so every scan gets a row of planes at the crosshair, with its key.

const PRINTED_WIDTH = 700, PRINTED_SCALE = 2;

function printedRow(viewer, picture, height) {
  const { scene, root, panes } = viewer, view = viewer.viewOf(picture), figure = document.createElement("figure");
  for (const { plane } of panes) {
    const size = { width: PRINTED_SCALE * PRINTED_WIDTH / panes.length, height: PRINTED_SCALE * height };
    const canvas = figure.appendChild(Object.assign(document.createElement("canvas"), size));
    canvas.style.width = `${100 / panes.length}%`;
    paint(canvas, scene, new Section(scene, plane, canvas, view), view, PRINTED_SCALE);
  }
  const caption = figure.appendChild(document.createElement("figcaption"));
  for (const layer of view.layers) {
    const key = root.querySelector(".keys").children[scene.layers.indexOf(layer)];
    caption.append(Object.assign(key.cloneNode(true), { hidden: false }));
  }
  return figure;
}

function preparePrint(viewer) {
  const pictures = viewer.scene.pictures.filter(picture => !picture.bias), height = Math.min(250, 520 / pictures.length);
  const place = Object.assign(document.createElement("p"), { textContent: `The crosshair is at ${viewer.describe(viewer.cursor)}` });
  viewer.root.querySelector(".printed").replaceChildren(...pictures.map(picture => printedRow(viewer, picture, height)), place);
}
