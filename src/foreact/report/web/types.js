// The data that pages get from Python. Only editors and type checkers read this file.

/**
 * @typedef {[number, number]} Point
 * @typedef {[number, number, number, number]} Box x1, y1, x2, y2 in source pixels
 * @typedef {{action?: string, goal?: string, score: number}} Guess
 * @typedef {{now?: Guess[], next?: Guess[], goal?: Guess[]}} Intent
 * @typedef {{inside: boolean, chance: number, eta: ?number, warning: boolean}} Outlook
 * @typedef {{time: number, box: Box, spread?: Point}} TimedBox
 *
 * @typedef {Intent & {id: number, box: Box, action: ?string, action_score: ?number,
 *   future: TimedBox[], pose?: ?number[][], zones?: Record<string, Outlook>}} Actor
 * @typedef {Intent & {frame: number, time: number, actors: Actor[]}} Result
 *
 * @typedef {"zones" | "lines" | "masks"} ShapeKind
 * @typedef {{kind: ShapeKind, name: string, points: Point[], text: string}} Shape
 * Its points are pixels of the first picture, and `text` is what its option takes.
 *
 * @typedef {{id: string, size: ?Point, firstSize: ?Point, shapes: Shape[], result: Result,
 *   takenAt: number, picture: Blob}} Shot
 * @typedef {{name: string, status: string, rate: number, dropped: number, problem?: ?string,
 *   people?: number, down?: boolean, fixed?: boolean}} Camera
 * @typedef {{key: string, kind: string, at: string, camera: string, text: string, gravity: number,
 *   open: boolean, acknowledged?: string, kept: string[]}} Entry An event in the history.
 *
 * @typedef {{video: ?string, duration: number, started: ?number, name?: string, link?: string,
 *   category?: string}} Run `started` is a Unix time.
 * @typedef {{run: Run, kind: string, action: ?string, person: ?number, start: number, end: number,
 *   places: string[], text: ?string, box: ?Box, direction: ?string}} Moment
 * A bout, a person's stay, or an event, which alone has a `text`.
 */

export {};
