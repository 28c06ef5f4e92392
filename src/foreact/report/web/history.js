// One page of the event store, as the filters in the address choose it.

import { queryOf, readAddress } from "foreact/address.js";
import { byId, reconcile } from "foreact/dom.js";
import { versionOf } from "foreact/entries.js";
import { get } from "foreact/server.js";

/** @import { Entry } from "./types.js" */

const unixTime = (local) => (local ? Date.parse(local) / 1000 : null);

export class History {
  #rows = new Map();
  #asked = null;

  /** @param {(entry: Entry) => HTMLElement} makeRow */
  constructor(makeRow) {
    this.makeRow = makeRow;
  }

  /** Asks only if the filters or the store's `revision` have changed. */
  async refresh(revision) {
    const address = readAddress();
    const asked = `${revision} ${queryOf(address)}`;
    if (asked === this.#asked) return;
    this.#asked = asked;
    const search = { ...address, since: unixTime(address.since), until: unixTime(address.until) };
    const found = await get(["history"], search)
      .then((answer) => answer.json())
      .catch((error) => error);
    if (asked !== this.#asked) return; // a later question is under way
    if (found.status === 422) this.#show({ events: [] }, address, found.message);
    else if (found instanceof Error) this.#asked = null;
    else this.#show(found, address, queryOf(address) ? "No event matches." : "None yet.");
  }

  #show({ events, more }, address, otherwise) {
    reconcile(byId("events"), this.#rows, events, versionOf, this.makeRow);
    byId("quiet").textContent = events.length ? "" : otherwise;
    const link = (shown, before) => ({
      hidden: !shown,
      href: `#${queryOf({ ...address, before })}`,
    });
    Object.assign(byId("older"), link(more, events.at(-1)?.key));
    Object.assign(byId("newest"), link(address.before, null));
  }
}
