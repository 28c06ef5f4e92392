// Why foreact would refuse a drawn shape. A page on disk has no server to ask.

/** @import { Point, Shape, ShapeKind } from "./types.js" */

const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
const parts = ([a, b], [c, d]) => turn(a, b, c) * turn(a, b, d) < 0;

/** Two corners make a rectangle. @param {Point[]} points */
export const polygonOf = ([a, b, ...rest]) =>
  b && !rest.length ? [a, [b[0], a[1]], b, [a[0], b[1]]] : [a, b, ...rest].filter(Boolean);

/**
 * @param {ShapeKind} kind @param {string} name @param {Point[]} points Two or more.
 * @param {Shape[]} others
 * @returns {?string}
 */
export function problemOf(kind, name, points, others) {
  if (kind !== "masks") {
    if (!name) return "Give it a name.";
    if (/=|\$\{/.test(name)) return "A name cannot hold = or ${.";
    if (others.some((other) => other.kind === kind && other.name === name))
      return `The name ${name} is in use.`;
  }
  if (kind === "lines") {
    const [[x1, y1], [x2, y2]] = points;
    return Math.hypot(x2 - x1, y2 - y1) < 2 ? "Its ends are too close together." : null;
  }
  const corners = polygonOf(points);
  const edges = corners.map((corner, index) => [corners.at(index - 1), corner]);
  if (edges.some((edge) => edges.some((other) => parts(edge, other) && parts(other, edge))))
    return "Its edges cross. Place the corners in order around it.";
  const area = Math.abs(edges.reduce((sum, [a, b]) => sum + turn([0, 0], a, b), 0)) / 2;
  return area <= 1 ? "It is flat. Add a corner off its line." : null;
}
