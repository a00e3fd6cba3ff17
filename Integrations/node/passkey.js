// A credential that answers options with no device. index.d.ts describes each method.

import { cpus } from "node:os";
import { asText } from "./connection.js";
import { badInput } from "./error.js";
import { shared } from "./shared.js";

/** @import * as api from "./index.d.ts" */
/** @import { Connection } from "./connection.js" */

// `getMany` is sent in parts, so that Keyway signs some while Node writes and reads others.
const partLength = 100;
const partCharacters = 100_000;
const partsUnderWay = Math.min(4 * (cpus().length || 1), 64);

/** Passkeys that Keyway may forget. The next new passkey tells it. @type {number[]} */
const dropped = [];
/** @type {FinalizationRegistry<number>} */
const registry = new FinalizationRegistry((number) => dropped.push(number));
const making = Symbol();
let lastNumber = 0;

/**
 * Keyway holds the loaded key and gives out the counts. The record here follows it, so a new process can load it again.
 * @implements {api.Passkey}
 */
export class Passkey {
  #number = ++lastNumber;
  /** @type {Connection | undefined} */
  #connection;
  #record = /** @type {api.PasskeyRecord} */ ({});

  /** @param {symbol} token */
  constructor(token) {
    if (token !== making) {
      throw badInput(
        "make a passkey with `await Passkey.create()` or `await Passkey.fromJSON()`",
      );
    }
    registry.register(this, this.#number);
  }

  /** @type {typeof api.Passkey.create} */
  static async create(options, params) {
    const passkey = new Passkey(making);
    const { record, credential } = await passkey.#add(
      shared(),
      "passkey.create",
      {
        ...params,
        options: asText(options),
      },
    );
    passkey.#record = record;
    /** @type {[Passkey, api.Registration]} */
    const pair = [passkey, credential];
    return Object.assign(pair, { passkey, credential });
  }

  /** @type {typeof api.Passkey.fromJSON} */
  static async fromJSON(record) {
    const passkey = new Passkey(making);
    passkey.#record = (await passkey.#add(shared(), "passkey.load", { record: asText(record) }))
      .record;
    return passkey;
  }

  static fromJson = Passkey.fromJSON;

  toJSON() {
    return { ...this.#record };
  }

  toJson() {
    return this.toJSON();
  }

  /** @type {api.Passkey["get"]} */
  async get(options, params) {
    const connection = shared();
    const request = {
      ...params,
      options: asText(options),
      passkey: this.#numberIn(connection),
    };
    return this.#noteCount(await connection.call("passkey.get", request));
  }

  /** @type {typeof api.Passkey.getMany} */
  static async getMany(requests, params) {
    const connection = shared();
    const pairs = [...requests].map((pair) => {
      if (!(pair?.[0] instanceof Passkey)) {
        throw badInput("getMany takes pairs of a Passkey and its options");
      }
      return { passkey: pair[0], text: asText(pair[1]) };
    });
    const longest = Math.min(
      partLength,
      Math.ceil(2 * pairs.length / partsUnderWay),
    );
    /** @type {api.Assertion[]} */
    const assertions = new Array(pairs.length);
    let next = 0;
    // Each takes the next part and sends it in one step, so parts arrive in order.
    const sendParts = async () => {
      while (next < pairs.length) {
        const first = next;
        let size = pairs[next++].text.length;
        while (
          next < pairs.length && next - first < longest &&
          (size += pairs[next].text.length) <= partCharacters
        ) {
          next++;
        }
        const part = pairs.slice(first, next);
        const requests = part.map((
          { passkey, text },
        ) => [passkey.#numberIn(connection), text]);
        const answers = await connection.call("passkey.getMany", {
          ...params,
          requests,
          first,
        });
        part.forEach(({ passkey }, index) => assertions[first + index] = passkey.#noteCount(answers[index]));
      }
    };
    try {
      await Promise.all(Array.from({ length: partsUnderWay }, sendParts));
    } finally {
      next = pairs.length; // After a failure, no more is sent.
    }
    return assertions;
  }

  /** @param {Connection} connection */
  #numberIn(connection) {
    if (this.#connection !== connection) {
      // Keyway loads in the order of arrival. If this fails, so does the call that follows.
      this.#add(connection, "passkey.load", { record: this.#record }).catch(
        () => {},
      );
    }
    return this.#number;
  }

  /**
   * @param {Connection} connection
   * @param {string} method
   * @param {object} params
   */
  #add(connection, method, params) {
    this.#connection = connection;
    return connection.call(method, {
      ...params,
      passkey: this.#number,
      forget: dropped.splice(0, 10_000),
    });
  }

  /** @param {[api.Assertion, number | null]} answer */
  #noteCount([assertion, count]) {
    if (count) {
      this.#record.signCount = Math.max(count, this.#record.signCount ?? 0);
    }
    return assertion;
  }
}
