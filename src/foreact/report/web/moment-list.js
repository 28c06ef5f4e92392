// The filters over moments, and the moments that they find.

import { bindFilters, offer, queryOf, readAddress } from "foreact/address.js";
import { byId, clock, el, shared } from "foreact/dom.js";
import { search, signOf, summaryOf, timeSpent, titleOf } from "foreact/moments.js";
import { thumbnail } from "foreact/thumbnails.js";

/** @import { Moment } from "./types.js" */

const PAGE = 48;
const clockTime = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

/** @param {Moment} moment */
function whenOf({ run, start, end, text, places }) {
  const parts = [
    text ? clock(start) : `${clock(start)} to ${clock(end)}`,
    run.started && clockTime.format(1000 * (run.started + start)),
    !text &&
      places.length &&
      `in ${places.length > 3 ? `${places.length} zones` : places.join(", ")}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export class MomentList {
  /** @type {Moment[]} */
  #found = [];
  #searched = null;

  /**
   * @param {Moment[]} moments
   * @param {{linkOf: (moment: Moment) => string, onPick?: (moment: Moment) => void,
   *   onSearch?: (filters: Record<string, string>) => void}} page
   */
  constructor(moments, page) {
    Object.assign(this, { moments, ...page });
    const form = byId("filters");
    this.spent = timeSpent(moments);
    const kinds = Map.groupBy(moments, ({ kind }) => kind);
    const label = (kind) => `${kind} (${kinds.get(kind).length})`;
    const events = [...kinds.keys()].filter((kind) => kinds.get(kind)[0].text);
    offer(form.elements.kind, events.sort(), label);
    offer(form.elements.action, this.spent.map(({ action }) => action).sort());
    offer(form.elements.place, [...new Set(moments.flatMap(({ places }) => places))].sort());
    byId("more").onclick = () => this.#extend()?.firstChild.focus();
    bindFilters(form, () => this.#search());
    this.#search();
  }

  /** Marks the rows that hold `time`. */
  mark(time) {
    for (const [index, row] of [...byId("moments").children].entries()) {
      const { start, end, text } = this.#found[index];
      const isNow = start <= time && time < (text ? end + 1 : end);
      row.firstChild.ariaCurrent = isNow ? "time" : null;
    }
  }

  #search() {
    const filters = readAddress();
    const searched = queryOf({ ...filters, t: null, who: null });
    if (searched === this.#searched) return;
    [this.#searched, this.#found] = [searched, search(this.moments, filters)];
    byId("found").textContent = summaryOf(this.#found, filters);
    byId("moments").replaceChildren();
    this.#extend();
    this.onSearch?.(filters);
  }

  /** Returns the first new row. */
  #extend() {
    const shown = byId("moments").children.length;
    const rows = this.#found.slice(shown, shown + PAGE).map((moment) => this.#row(moment));
    byId("moments").append(...rows);
    byId("more").hidden = shown + PAGE >= this.#found.length;
    return rows[0];
  }

  #row(moment) {
    const { run, kind, start, end, text, box } = moment;
    const sign = text ? el("span", { "aria-hidden": true }, `${signOf(moment)} `) : "";
    const link = el(
      "a",
      { href: this.linkOf(moment) },
      run.video ? thumbnail(run, (start + end) / 2, box) : "",
      el(
        "div",
        {},
        el("p", { class: shared.gravity[kind] > 1 ? "alert" : "" }, sign, titleOf(moment)),
        run.name ? el("p", { class: "note" }, run.name) : "",
        el("p", { class: "note" }, whenOf(moment)),
      ),
    );
    if (this.onPick) link.onclick = () => this.onPick(moment);
    return el("li", {}, link);
  }
}
