// A security key, virtual or attached. index.d.ts describes each method.

import { resolve } from "node:path";
import { asText } from "./connection.js";
import { installInContext } from "./context.js";
import { badInput } from "./error.js";
import { Handle, handles, printNotice } from "./handle.js";
import { shared } from "./shared.js";

/** @import * as api from "./index.d.ts" */

/** Closes the keys that were dropped while open. @type {FinalizationRegistry<Handle>} */
const dropped = new FinalizationRegistry((handle) => handle.close());
/** Keeps a key from counting as dropped while a call waits. */
const inUse = new Set();
const opening = Symbol();

/** @implements {api.Key} */
export class Key {
  /** @param {symbol} token */
  constructor(token) {
    if (token !== opening) {
      throw badInput("make a key with `await Key.create()`");
    }
  }

  /** @param {api.VirtualKeySettings} [settings] */
  static async create(settings = {}) {
    const { onEvent, profile, file, ...params } = named(
      settings,
      "Key.create takes an object, such as { pin }",
    );
    // Paths are made absolute, since the current folder may have changed since Keyway started.
    const paths = {
      profile: typeof profile === "string" && profile.endsWith(".json") ? resolve(profile) : profile,
      file: file && resolve(text(file, "file")),
    };
    return await Key.#open("key.new", { ...params, ...paths }, {
      event: onEvent,
    });
  }

  /** @param {api.AttachedKeySettings} [settings] */
  static async attached(settings = {}) {
    // Read as an object, a string would name no device, and so would reach any key that is plugged in.
    const { askPin, chooseAccount, onEvent, ...params } = named(
      settings,
      "Key.attached takes an object, such as { device }",
    );
    params.device &&= text(params.device, "device").replace(
      /(?<=^(virtual|socket|remote):).+/s,
      (path) => resolve(path),
    );
    return await Key.#open("key.attached", params, {
      pin: askPin,
      account: chooseAccount,
      event: onEvent,
    });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {import("./connection.js").Handlers} handlers
   */
  static async #open(method, params, handlers) {
    const connection = shared();
    const { key: name } = await connection.call(method, params, {
      event: handlers.event ?? printNotice,
    });
    const handle = new Handle(
      connection,
      name,
      handlers,
      handlers.pin || handlers.account ? { prompts: true } : {},
    );
    const key = new Key(opening);
    handles.set(key, handle);
    dropped.register(key, handle, key);
    return key;
  }

  /** @type {api.Key["create"]} */
  create(options, params) {
    return this.#ceremony("create", options, params);
  }

  /** @type {api.Key["get"]} */
  get(options, params) {
    return this.#ceremony("get", options, params);
  }

  /** @type {api.Key["control"]} */
  async control(...words) {
    return await this.#call("key.control", { words: words.map(String) });
  }

  async env() {
    dropped.unregister(this); // A child process may go on using it.
    return (await this.#call("key.serve", {})).env;
  }

  /** @type {api.Key["install"]} */
  install(context, { unchecked = false } = {}) {
    return installInContext(/** @type {any} */ (context), this, unchecked);
  }

  async close() {
    dropped.unregister(this);
    await handles.get(this)?.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /**
   * @param {string} method
   * @param {api.Options} options
   * @param {Partial<api.CeremonyParams>} [settings]
   */
  async #ceremony(method, options, settings = {}) {
    const { signal, ...params } = named(
      settings,
      `${method} takes the options and an object, such as { origin }`,
    );
    return await this.#call(method, {
      ...Handle.of(this).params,
      ...params,
      options: asText(options),
    }, signal);
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  async #call(method, params, signal) {
    const use = { key: this };
    inUse.add(use);
    try {
      return await Handle.of(this).call(method, params, signal);
    } finally {
      inUse.delete(use);
    }
  }
}

/**
 * @template Settings
 * @param {Settings} settings
 * @param {string} usage The error's message, unless `settings` is an object.
 */
function named(settings, usage) {
  if (typeof settings !== "object" || settings === null) throw badInput(usage);
  return settings;
}

/** @type {(value: unknown, name: string) => string} */
function text(value, name) {
  if (typeof value !== "string") throw badInput(`${name} must be a string`);
  return value;
}
