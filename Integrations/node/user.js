// The person at a browser, who holds a key. Between the page script and Keyway, this only carries messages.

import { Handle, printNotice } from "./handle.js";

/**
 * @typedef {object} PendingRequest
 * @property {object} frame
 * @property {string} method
 * @property {string} [account] The pick from the autofill list.
 * @property {AbortController} [attempt] Withdraws it from the key that has it now.
 */

export class User {
  #key;
  #unchecked;
  /** @type {string | undefined} */
  #account;
  /** @type {string | undefined} */
  #autofillAccount;
  /** @type {any[]} */
  #entries = [];
  /** @type {Set<PendingRequest>} */
  #pending = new Set();

  /**
   * @param {object} key
   * @param {boolean} unchecked
   */
  constructor(key, unchecked) {
    this.#key = key;
    this.#unchecked = unchecked;
  }

  /** The pages' calls so far. */
  get requests() {
    return this.#entries.map((entry) => ({ ...entry }));
  }

  /**
   * Swaps keys. A request that is waiting goes to the new key.
   * @param {object} key
   */
  use(key) {
    Handle.of(key);
    if (key === this.#key) return;
    this.#key = key;
    for (const request of this.#pending) request.attempt?.abort();
  }

  /**
   * Sets the account to pick whenever a dialog offers several. Autofill is left waiting.
   * @param {string | null} account
   */
  choose(account) {
    this.#account = account ?? undefined;
  }

  /**
   * Picks an account from the autofill list, once: for the request that is waiting, or else for the next.
   * @param {string} account
   */
  autofill(account) {
    const waiting = [...this.#pending].findLast((request) => request.method === "autofill" && !request.account);
    this.#autofillAccount = waiting ? undefined : account;
    if (!waiting) return;
    waiting.account = account;
    waiting.attempt?.abort();
  }

  /**
   * A driver's side of a user.
   * @param {User} user
   */
  static bridge(user) {
    return {
      ask: user.#ask.bind(user),
      /** Ends the requests of the frames that match, which frees the key. @param {(frame: any) => boolean} matches */
      cancel(matches) {
        for (const request of [...user.#pending].filter(({ frame }) => matches(frame))) {
          user.#pending.delete(request);
          request.attempt?.abort();
        }
      },
      /** @type {(key: object, unchecked: boolean) => void} */
      reinstall(key, unchecked) {
        user.#unchecked = unchecked;
        user.use(key);
      },
    };
  }

  /**
   * @param {object} frame
   * @param {string[]} urls The address of the frame, and of each frame around it.
   * @param {string} text The page script's request.
   */
  async #ask(frame, urls, text) {
    const entry = entryOf(text);
    /** @type {PendingRequest} */
    const request = { frame, method: entry.method };
    if (entry.method === "autofill") [request.account, this.#autofillAccount] = [this.#autofillAccount, undefined];
    if (entry.method !== "isPlatformKey") this.#entries.push(entry);
    this.#pending.add(request);
    const outcome = await this.#relay(request, { request: text, frames: urls }).catch((error) => {
      const message = String(error?.message ?? error);
      if (error?.code !== "cancelled") printNotice({ event: "notice", message: `a page's request failed: ${message}` });
      return { error: { name: "NotAllowedError", message } };
    });
    this.#pending.delete(request);
    Object.assign(entry, outcome);
    return JSON.stringify(outcome);
  }

  /**
   * Sends the request, and again each time that it is withdrawn for another key or for a pick.
   *
   * @param {PendingRequest} request
   * @param {object} params
   */
  async #relay(request, params) {
    while (this.#pending.has(request)) {
      const handle = Handle.of(this.#key);
      const account = request.method === "autofill" ? request.account : this.#account;
      const { signal } = request.attempt = new AbortController();
      try {
        return await handle.call("page", { ...params, account, unchecked: this.#unchecked, ...handle.params }, signal);
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    }
    return { error: { name: "AbortError", message: "the page withdrew the request" } };
  }
}

/**
 * The request as the page made it. Whether it is well formed is for Keyway to say.
 * @param {string} text
 */
function entryOf(text) {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
