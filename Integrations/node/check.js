// `keyway check`, with a driver that is an object. index.d.ts describes it.

import { Buffer } from "node:buffer";
import { asText } from "./connection.js";
import { badInput } from "./error.js";
import { shared } from "./shared.js";

/** @import * as api from "./index.d.ts" */
/** @typedef {{verb: string, visitor: number, original: number, account: string, response?: object}} Request */

/** @type {Record<string, keyof api.Driver>} */
const methods = {
  "begin-registration": "beginRegistration",
  "finish-registration": "finishRegistration",
  "begin-sign-in": "beginSignIn",
  "finish-sign-in": "finishSignIn",
};

/** @type {typeof api.check} */
export async function check(driver, settings) {
  const { origin, cases, timeout = 30, ...params } = settings ?? {};
  for (const name of Object.values(methods)) {
    if (typeof driver?.[name] !== "function") {
      throw badInput(`the driver has no method ${name}`);
    }
  }
  if (!(timeout > 0 && timeout <= 1e6)) {
    throw badInput("timeout must be a number of seconds above zero");
  }
  const run = new Run(driver, timeout);
  try {
    const all = { ...params, origins: listed(origin), cases: listed(cases) };
    const { text, ...report } = await shared().call("check", all, {
      driver: (request) => run.answer(request),
    });
    return { ...report, toString: () => text };
  } catch (error) {
    if (error instanceof Error) error.cause ??= run.lastFailure;
    throw error;
  }
}

/** @param {unknown} names */
function listed(names) {
  return typeof names === "string" ? [names] : names;
}

class Run {
  /** @type {Record<string, unknown>[]} */
  #visitors = [];
  /** @type {unknown} */
  lastFailure;

  /**
   * @param {api.Driver} driver
   * @param {number} timeout
   */
  constructor(driver, timeout) {
    this.driver = driver;
    this.timeout = timeout;
  }

  /** @param {Request} request */
  async answer(request) {
    const action = request.verb in methods ? `the driver's ${methods[request.verb]}` : "copying a visitor";
    const overdue = {
      error: `${action} timed out after ${this.timeout} seconds`,
    };
    const deadline = performance.now() + 1000 * this.timeout;
    let timer;
    this.lastFailure = undefined;
    try {
      const limit = new Promise((resolve) => timer = setTimeout(resolve, 1000 * this.timeout, overdue));
      const answer = await Promise.race([
        this.#perform(request, action),
        limit,
      ]);
      // A driver that blocks also keeps the timer from firing.
      return performance.now() < deadline ? answer : overdue;
    } catch (error) {
      this.lastFailure = error;
      // Through bytes, which mends a character that was cut in two.
      return {
        error: `${action} threw ${Buffer.from(String(error).slice(0, 500))}`,
      };
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * @param {Request} request
   * @param {string} action
   */
  async #perform(
    { verb, visitor: number, original, account, response },
    action,
  ) {
    const visitor = this.#visitors[number] ??= {};
    if (verb === "copy") {
      Object.assign(visitor, structuredClone(this.#visitors[original]));
      return { value: null };
    }
    if (verb === "is-empty") {
      return { value: Object.values(visitor).every(isBlank) };
    }

    const value = await this.driver[methods[verb]](
      visitor,
      account,
      /** @type {any} */ (response),
    );
    // Even a refusal's `Response` is a true value.
    const isResponse = value?.constructor?.name === "Response";
    if (!value || verb === "finish-registration" && !isResponse) {
      return { value: Boolean(value) };
    }
    if (
      typeof value === "string" ||
      !response && !isResponse && typeof value === "object"
    ) {
      return { value: asText(value) };
    }
    const due = verb === "finish-sign-in" ? "the account's name" : response ? "true or false" : "the reply's body";
    return {
      error: `${action} returned a ${isResponse ? "Response" : typeof value}, and not ${due}`,
    };
  }
}

/** @param {any} value */
function isBlank(value) {
  return typeof value === "object" && value ? (value.size ?? Object.keys(value).length) === 0 : !value;
}
