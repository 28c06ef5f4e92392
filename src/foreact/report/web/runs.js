// The index of several runs: all of them at first, and their moments once a filter is set.

import { queryOf, readAddress } from "foreact/address.js";
import { byId, clock, counted, dataOf, el } from "foreact/dom.js";
import { MomentList } from "foreact/moment-list.js";
import { hasFilters, isBout, momentsOf } from "foreact/moments.js";
import { thumbnail } from "foreact/thumbnails.js";

const SHOWN_ACTIONS = 24;

const runs = dataOf("runs");
for (const run of runs) run.moments = momentsOf(run, run.moments);
const list = new MomentList(
  runs.flatMap((run) => run.moments),
  {
    linkOf: ({ run, start, person }) =>
      `${run.link}index.html#${queryOf({ t: start, who: person, index: `#${queryOf(readAddress())}` })}`,
    onSearch(filters) {
      byId("results").hidden = !hasFilters(filters);
      byId("cards").hidden = hasFilters(filters);
    },
  },
);

for (const { action, bouts, seconds } of list.spent.slice(0, SHOWN_ACTIONS)) {
  const facts = el("span", { class: "note" }, ` ${counted(bouts, "bout")}, ${clock(seconds, 0)}`);
  byId("actions").append(el("a", { href: `#${queryOf({ action })}` }, action, facts));
}
for (const [index, card] of [...byId("cards").children].entries()) {
  const run = runs[index];
  const { start, end } = run.moments.find(isBout) ?? { start: 0, end: run.duration };
  if (run.video) card.firstElementChild.prepend(thumbnail(run, (start + end) / 2));
}
