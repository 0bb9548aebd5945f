// Unpacks the scene that report/viewer/scene.py describes, and opens the viewer on it.

async function start(root) {
  const scene = JSON.parse(document.getElementById("scene").textContent), texts = document.querySelectorAll(".stored");
  const sources = await Promise.all(scene.stored.map((stored, n) => unpack(stored, texts[n].textContent)));
  for (const picture of scene.pictures) Object.assign(picture, { source: sources[picture.source], bias: sources[picture.bias] });
  for (const layer of scene.layers) {
    layer.source = sources[layer.source];
    layer.marks = layer.marks.map(([name, color, values]) => ({ name, color, values }));
  }
  const viewer = new Viewer(root, scene);
  for (const pane of viewer.panes) listenToPane(viewer, pane);
  listenToKeys(viewer);
  listenToControls(viewer);
  listenToRows(viewer);
  addEventListener("beforeprint", () => preparePrint(viewer));
}

// A browser that prints from the command line does so as soon as the page has loaded, which an open frame delays.
const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { hidden: true }));
frame.contentDocument?.open();
start(document.querySelector(".viewer")).finally(() => frame.contentDocument?.close());
