// Small helpers. Text only ever enters a page as text nodes.

export const byId = (id) => document.getElementById(id);
export const dataOf = (id) => JSON.parse(byId(id).textContent);

export const shared = dataOf("shared");
const { palette } = shared;

/** Each kind of event has its own, so that colour is never the only cue. */
export const SIGNS = {
  warning: "▲",
  entry: "●",
  exit: "○",
  lost: "?",
  cross: "↔",
  fall: "▼",
  down: "▼",
  up: "△",
  skipped: "✕",
  misordered: "⇄",
  overdue: "!",
  done: "✓",
  offline: "✕",
  online: "✓",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Writing the same text again would end a selection, and make a screen reader repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Makes `list` show `items`. It keeps the nodes that are still wanted, so that focus lasts.
 * @template Item
 * @param {Element} list @param {Map<unknown, Element>} nodes @param {Item[]} items
 * @param {(item: Item) => unknown} keyOf @param {(item: Item) => Element} make
 */
export function reconcile(list, nodes, items, keyOf, make) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  for (const [key, node] of nodes) {
    if (wanted.has(key)) continue;
    node.remove();
    nodes.delete(key);
  }
  let next = list.firstChild;
  for (const [key, item] of wanted) {
    if (!nodes.has(key)) nodes.set(key, make(item));
    if (nodes.get(key) === next) next = next.nextSibling;
    else list.insertBefore(nodes.get(key), next);
  }
}

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
export const colourOf = (id) => `rgb(${palette.at((id - 1) % palette.length)})`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** 0:07.5, or 1:02:03.0 from an hour on. */
export function clock(seconds, digits = 1) {
  const rounded = Number(seconds.toFixed(digits));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** The index of the last item that starts at or before `time`; 0 if there is none. */
export function indexAt(items, time, startOf) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (startOf(items[middle]) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}
