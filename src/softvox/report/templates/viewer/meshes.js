// An inner and an outer mesh with the same triangles, and the lines in which they cross a section.

class Meshes {
  constructor({ toView }, inner, outwards, corners) {
    const placed = ([xs, ys, zs]) =>
      toView.map(([x, y, z, shift]) => new Float32Array(xs.length).map((_, n) => x * xs[n] + y * ys[n] + z * zs[n] + shift));
    const outer = inner.map((column, axis) => column.map((value, n) => value + outwards[axis][n]));
    this.surfaces = [outer, inner].map(placed);
    this.corners = corners;
  }

  trace(pen, section, surface) {
    const points = this.surfaces[surface], [first, second, third] = this.corners;
    const { plane, depth } = section, depths = points[plane.axis];
    const crossing = (a, b) => {
      const share = (depth - depths[a]) / (depths[b] - depths[a]);
      return section.pixelOf(points.map(column => column[a] + share * (column[b] - column[a])));
    };
    for (let triangle = 0; triangle < first.length; triangle++) {
      const a = first[triangle], b = second[triangle], c = third[triangle], isAbove = depths[a] > depth;
      const crossesB = isAbove !== depths[b] > depth, crossesC = isAbove !== depths[c] > depth;
      if (!crossesB && !crossesC) continue;
      pen.moveTo(...(crossesB ? crossing(a, b) : crossing(b, c)));
      pen.lineTo(...(crossesC ? crossing(a, c) : crossing(b, c)));
    }
  }
}
