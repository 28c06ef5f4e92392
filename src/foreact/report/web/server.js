// Requests to the foreact that serves this page.

import { queryOf } from "foreact/address.js";

const PATIENCE_MS = 8000;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

/** All tabs share it, so opening the newly printed address in one mends the others. */
const token = () => localStorage.getItem("token") ?? "";

/** @param {string} typed A token, or an address that holds one. */
export function setToken(typed) {
  const found = URL.parse(typed.trim())?.searchParams.get("token") ?? typed.trim();
  localStorage.setItem("token", found);
  history.replaceState(null, "", `?${queryOf({ token: found })}${location.hash}`);
}

/** @param {string[]} parts Of the path. */
export const addressOf = (parts, values = {}) =>
  `${parts.map(encodeURIComponent).join("/")}?${queryOf({ ...values, token: token() })}`;

async function ask(address, options) {
  const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (!answer.ok) throw new Refusal(answer.status, await answer.text());
  return answer;
}

/** @param {string[]} parts @returns {Promise<Response>} */
export const get = (parts, values) => ask(addressOf(parts, values));

/** @param {string} path @param {object} change */
export async function post(path, change) {
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" };
  return (await ask(path, { method: "POST", headers, body: JSON.stringify(change) })).json();
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

if (new URLSearchParams(location.search).has("token")) setToken(location.href);
