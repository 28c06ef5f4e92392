// The moments of one run or many, and which of them the filters let through.

import { counted, SIGNS } from "foreact/dom.js";

/** @import { Moment, Run } from "./types.js" */

/** From Python's rows. @param {Run} run @param {unknown[][]} rows @returns {Moment[]} */
export const momentsOf = (run, rows) =>
  rows.map(([kind, action, person, start, end, places, text, box, direction]) => {
    return { run, kind, action, person, start, end, places, text, box, direction };
  });

/** @param {Moment} moment */
export const isBout = ({ kind }) => kind === "action" || kind === "step";

/** @param {Moment} moment */
export const signOf = ({ kind, direction }) =>
  ({ forward: "→", backward: "←" })[direction] ?? SIGNS[kind];

/** @param {Moment} moment */
export function titleOf({ run, text, action, person }) {
  const who = `${run.category ?? "person"} ${person}`;
  if (text) return text;
  if (person === null) return action;
  return action ? `${action} · ${who}` : `${who} in view`;
}

/** "90", "1:30" and "0:01:30" are alike. @returns {number} NaN for anything else. */
const secondsOf = (typed) =>
  typed
    .replace(",", ".")
    .split(":")
    .reduce((sum, part) => 60 * sum + Number(part), 0);

/** @type {Record<string, (typed: string) => (moment: Moment) => boolean>} */
const TESTS = {
  video: (typed) => {
    const wanted = typed.trim().toLowerCase();
    return ({ run }) => run.name.toLowerCase().includes(wanted);
  },
  action: (wanted) => (moment) => moment.action === wanted,
  kind: (wanted) => (moment) => moment.kind === wanted,
  place: (wanted) => (moment) => moment.places.includes(wanted),
  person: (wanted) => (moment) => moment.person === Number(wanted),
  from: (typed) => within(secondsOf(typed), Infinity, () => 0),
  to: (typed) => within(0, secondsOf(typed), () => 0),
  since: (typed) => within(Date.parse(typed) / 1000, Infinity, clockOf),
  until: (typed) => within(0, Date.parse(typed) / 1000, clockOf),
};

const clockOf = (run) => run.started ?? NaN;
const within = (first, last, zeroOf) => (moment) =>
  zeroOf(moment.run) + moment.end >= first && zeroOf(moment.run) + moment.start <= last;

/** @param {Record<string, string>} filters */
export const hasFilters = (filters) => Object.keys(TESTS).some((name) => filters[name]);

/** @param {Moment[]} moments @param {Record<string, string>} filters */
export function search(moments, filters) {
  const tests = Object.keys(TESTS)
    .filter((name) => filters[name])
    .map((name) => TESTS[name](filters[name]));
  // An action alone means its bouts, and not every event during one.
  if (filters.action && !filters.kind) tests.push(isBout);
  return moments.filter((moment) => tests.every((test) => test(moment)));
}

/** @param {Moment[]} found @param {Record<string, string>} filters */
export function summaryOf(found, filters) {
  if ([filters.from, filters.to].some((typed) => typed && Number.isNaN(secondsOf(typed))))
    return "Write a time as seconds, or as 1:30.";
  const videos = new Set(found.map(({ run }) => run)).size;
  return counted(found.length, "moment") + (videos > 1 ? ` in ${counted(videos, "video")}` : "");
}

/** Each action's bouts and seconds, the longest first. @param {Moment[]} moments */
export const timeSpent = (moments) =>
  [...Map.groupBy(moments.filter(isBout), ({ action }) => action)]
    .map(([action, bouts]) => {
      const seconds = bouts.reduce((sum, { start, end }) => sum + end - start, 0);
      return { action, bouts: bouts.length, seconds };
    })
    .sort((a, b) => b.seconds - a.seconds);
