// An array of bytes on a grid of its own, read at places on the viewer's grid.

// By a matrix of three rows. A weight of 0 turns a direction, and leaves out the shift.
function transform(matrix, [x, y, z], weight = 1) {
  return matrix.map(row => row[0] * x + row[1] * y + row[2] * z + row[3] * weight);
}

class Volume {
  constructor({ shape, toView, fromView }, data) {
    Object.assign(this, { shape, toView, fromView, data });
  }

  nearest(i, j, k) {
    const { shape, data } = this;
    i = Math.round(i), j = Math.round(j), k = Math.round(k);
    if (i < 0 || j < 0 || k < 0 || i >= shape[0] || j >= shape[1] || k >= shape[2]) return 0;
    return data[(i * shape[1] + j) * shape[2] + k];
  }

  // Trilinear. A voxel reaches half a step beyond its center.
  between(i, j, k) {
    const { shape, data } = this, lastI = shape[0] - 1, lastJ = shape[1] - 1, lastK = shape[2] - 1;
    if (i < -0.5 || j < -0.5 || k < -0.5 || i > lastI + 0.5 || j > lastJ + 0.5 || k > lastK + 0.5) return 0;
    const u = Math.max(i, 0) - (i | 0), v = Math.max(j, 0) - (j | 0), w = Math.max(k, 0) - (k | 0);
    const di = i < lastI ? shape[1] * shape[2] : 0, dj = j < lastJ ? shape[2] : 0, dk = k < lastK ? 1 : 0;
    const a = ((i | 0) * shape[1] + (j | 0)) * shape[2] + (k | 0), b = a + dj, c = a + di, d = c + dj;
    const near = (1 - v) * ((1 - w) * data[a] + w * data[a + dk]) + v * ((1 - w) * data[b] + w * data[b + dk]);
    const far = (1 - v) * ((1 - w) * data[c] + w * data[c + dk]) + v * ((1 - w) * data[d] + w * data[d + dk]);
    return near + u * (far - near);
  }

  at(point) {
    return this.nearest(...transform(this.fromView, point));
  }

  // A value for each pixel of a `Section`.
  sample(section, isSmooth) {
    const { width, height } = section, values = new Uint8ClampedArray(width * height);
    const [di, dj, dk] = transform(this.fromView, section.rightwards, 0);
    for (let y = 0, at = 0; y < height; y++) {
      let [i, j, k] = transform(this.fromView, section.pointAt(0.5, y + 0.5));
      for (let x = 0; x < width; x++, i += di, j += dj, k += dk) {
        values[at++] = isSmooth ? this.between(i, j, k) : this.nearest(i, j, k);
      }
    }
    return values;
  }

  // A voxel well within those that are `wanted`: the middle one of the fullest row of the fullest plane.
  find(wanted) {
    const { data, shape: [planes, rows, columns] } = this;
    const inPlane = new Uint32Array(planes), inRow = new Uint32Array(planes * rows);
    for (let row = 0, at = 0; row < inRow.length; row++) {
      for (let k = 0; k < columns; k++) inRow[row] += wanted[data[at++]];
      inPlane[Math.floor(row / rows)] += inRow[row];
    }
    const fullest = counts => counts.indexOf(Math.max(...counts));
    const i = fullest(inPlane), j = fullest(inRow.subarray(i * rows, (i + 1) * rows));
    const found = [...Array(columns).keys()].filter(k => wanted[this.nearest(i, j, k)]);
    return found.length ? transform(this.toView, [i, j, found[found.length >> 1]]) : null;
  }

  // How many of its own planes lie within one step along an axis of the viewer's grid.
  planesPerStep(axis) {
    return Math.max(1, Math.ceil(Math.max(...this.fromView.map(row => Math.abs(row[axis]))) - 0.05));
  }
}
