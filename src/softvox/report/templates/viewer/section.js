// Where a canvas's pixels lie on the viewer's grid, whose axes run right, front and up.

const PLANES = [
  { name: "Axial", axis: 2, across: 0, up: 1 },
  { name: "Coronal", axis: 1, across: 0, up: 2 },
  { name: "Sagittal", axis: 0, across: 1, up: 2 },
];
const ENDS = ["LR", "PA", "IS"];
const ROOM_FOR_LETTERS = 1.1;

class Section {
  // It is centered on the point `center`, as far as that shows nothing beyond the grid.
  constructor(scene, plane, { width, height }, { cursor, zoom, isRadiological }, center = cursor) {
    const { shape, spacing } = scene, { across, up } = plane;
    const millimeters = Math.max(shape[across] * spacing[across] / width, shape[up] * spacing[up] / height);
    const stepAlong = axis => ROOM_FOR_LETTERS * millimeters / zoom / spacing[axis];
    const middleOf = (axis, pixels) => {
      const middle = (shape[axis] - 1) / 2, slack = Math.max((ROOM_FOR_LETTERS * shape[axis] - pixels * stepAlong(axis)) / 2, 0);
      return Math.min(Math.max(center[axis], middle - slack), middle + slack);
    };
    Object.assign(this, { plane, width, height, depth: cursor[plane.axis] });
    this.steps = [(isRadiological ? -1 : 1) * stepAlong(across), -stepAlong(up)];
    this.middle = [middleOf(across, width), middleOf(up, height)];
    this.rightwards = [0, 1, 2].map(axis => axis === across ? this.steps[0] : 0);
  }

  pointAt(x, y) {
    const point = [];
    point[this.plane.axis] = this.depth;
    point[this.plane.across] = this.middle[0] + (x - this.width / 2) * this.steps[0];
    point[this.plane.up] = this.middle[1] + (y - this.height / 2) * this.steps[1];
    return point;
  }

  pixelOf(point) {
    return [
      (point[this.plane.across] - this.middle[0]) / this.steps[0] + this.width / 2,
      (point[this.plane.up] - this.middle[1]) / this.steps[1] + this.height / 2,
    ];
  }
}
