// A key as `keyway rpc` knows it.

import process from "node:process";
import { badInput, KeywayError } from "./error.js";

/** The handle of each `Key`. @type {WeakMap<object, Handle>} */
export const handles = new WeakMap();

export class Handle {
  isClosed = false;

  /**
   * @param {{failure?: () => Error, call: (method: string, params: object, ...rest: any[]) => Promise<any>}} connection
   * @param {unknown} name
   * @param {Record<string, ((params: any) => unknown) | undefined>} handlers They answer what Keyway sends in a call.
   * @param {object} params They go with every ceremony.
   */
  constructor(connection, name, handlers, params) {
    this.connection = connection;
    this.name = name;
    this.handlers = { ...handlers, event: handlers.event ?? printNotice };
    this.params = params;
  }

  /**
   * Throws unless the key can be used.
   * @param {object} key
   */
  static of(key) {
    const handle = handles.get(key);
    if (!handle) throw badInput("this is not a Key; was `await` left out?");
    if (handle.isClosed) {
      throw new KeywayError("the key is closed", { exception: "InvalidStateError", hint: "make a new Key" });
    }
    if (handle.connection.failure) throw handle.connection.failure();
    return handle;
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  call(method, params, signal) {
    return this.connection.call(method, { ...params, key: this.name }, this.handlers, signal);
  }

  async close() {
    if (this.isClosed) return;
    this.isClosed = true;
    // A key whose process has gone is closed already.
    await this.call("key.close", {}).catch(() => {});
  }
}

/**
 * What becomes of an event unless the caller wants it.
 * @param {{event: string, message: string}} event
 */
export function printNotice({ event, message }) {
  if (event === "notice") process.stderr.write(`keyway: warning: ${message}\n`);
}
