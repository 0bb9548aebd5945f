// Reads what report/viewer/stored.py packed.

function blobOf(base64) {
  const letters = atob(base64), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Blob([bytes]);
}

async function inflate(blob) {
  const stream = blob.stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function joinStrips(blobs, count) {
  const gray = new Uint8Array(count);
  let filled = 0;
  for (const strip of await Promise.all(blobs.map(blob => createImageBitmap(blob)))) {
    const canvas = Object.assign(document.createElement("canvas"), { width: strip.width, height: strip.height });
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    pen.drawImage(strip, 0, 0);
    const pixels = pen.getImageData(0, 0, strip.width, strip.height).data;
    for (let at = 0; at < pixels.length; at += 4) gray[filled++] = pixels[at];
  }
  return gray;
}

// Three columns of whole numbers, from the steps between their rows.
function addUpSteps(bytes) {
  const size = bytes.length / 4, rows = size / 3;
  return [0, 1, 2].map(column => {
    const values = new Int32Array(rows);
    for (let row = 0, at = column * rows, total = 0; row < rows; row++, at++) {
      const code = bytes[at] | bytes[size + at] << 8 | bytes[2 * size + at] << 16 | bytes[3 * size + at] << 24;
      values[row] = total += (code >>> 1) ^ -(code & 1);
    }
    return values;
  });
}

async function unpack(stored, text) {
  const blobs = text.split(" ").map(blobOf), [planes, rows, columns] = stored.shape;
  if (stored.kind === "jpeg") return new Volume(stored, await joinStrips(blobs, planes * rows * columns));
  const parts = await Promise.all(blobs.map(inflate));
  return stored.kind === "bytes" ? new Volume(stored, parts[0]) : new Meshes(stored, ...parts.map(addUpSteps));
}
