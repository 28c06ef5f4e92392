// An event of the history as a row, and its picture and clip in a dialog.

import { byId, el, SIGNS } from "foreact/dom.js";
import { addressOf } from "foreact/server.js";

/** @import { Entry } from "./types.js" */

const clockTime = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

/** A row is made again only when this changes. @param {Entry} entry */
export const versionOf = ({ key, kept, open, acknowledged }) =>
  [key, kept, open, acknowledged].join();

/**
 * @param {Entry} entry
 * @param {{namesCamera: () => boolean, acknowledge: (key: string) => void}} page
 */
export function entryRow(entry, { namesCamera, acknowledge }) {
  const { key, kind, at, camera, gravity, open, acknowledged, kept } = entry;
  const text = namesCamera() ? `${camera}: ${entry.text}` : entry.text;
  const link = (what, content) => {
    if (!kept.includes(what)) return el("span");
    const anchor = el("a", { href: addressOf(["history", key, what]) }, content);
    anchor.onclick = (click) => {
      click.preventDefault();
      showEvidence(text, what, addressOf(["history", key, what]));
    };
    return anchor;
  };
  const src = addressOf(["history", key, "thumbnail"]);
  const button = el("button", { type: "button" }, "Acknowledge");
  button.onclick = () => acknowledge(key);
  const done = acknowledged ? ` · acknowledged ${clockTime.format(new Date(acknowledged))}` : "";
  return el(
    "li",
    { class: `entry-row gravity-${gravity}${open ? " open" : ""}` },
    link(
      "picture",
      kept.includes("picture") && el("img", { alt: "Picture", loading: "lazy", src }),
    ),
    el(
      "div",
      {},
      el("p", {}, el("span", { "aria-hidden": true }, `${SIGNS[kind] ?? ""} `), text),
      el("time", { class: "note", datetime: at }, clockTime.format(new Date(at)), done),
    ),
    el("div", { class: "actions" }, link("clip", "Clip"), open ? button : ""),
  );
}

function showEvidence(text, what, src) {
  const [dialog, place] = [byId("evidence"), byId("evidence-media")];
  const video = () => el("video", { src, controls: "", autoplay: "", playsinline: "" });
  dialog.querySelector("h2").textContent = text;
  place.replaceChildren(what === "clip" ? video() : el("img", { src, alt: text }));
  dialog.onclose = () => place.replaceChildren();
  dialog.showModal();
}
