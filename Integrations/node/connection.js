// JSON-RPC calls to a `keyway rpc` process.

import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { badInput, KeywayError } from "./error.js";

const longestLine = 4 << 20;
const methodNotFound = { error: { code: -32601, message: "Method not found" } };

/**
 * For each method that Keyway may send during a call, such as `event` or `pin`: a function from its params to its result.
 * @typedef {Record<string, ((params: any) => unknown) | undefined>} Handlers
 * @typedef {{resolve: (result: any) => void, reject: (error: unknown) => void, handlers: Handlers}} Call
 */

/** The process ends when its input closes, so it cannot outlive this one. While idle, it does not keep Node running. */
export class Connection {
  /** Set once the process has gone. @type {(() => KeywayError) | undefined} */
  failure;
  #child;
  /** @type {Map<number, Call>} */
  #calls = new Map();
  #lastNumber = 0;

  /**
   * @param {string} command
   * @param {Record<string, string | undefined>} [env]
   */
  constructor(command, env) {
    // Detached, so that Ctrl-C reaches only Node, whose teardown still needs the keys.
    const child = this.#child = spawn(command, ["rpc"], {
      env,
      stdio: ["pipe", "pipe", "inherit"],
      detached: true,
    });
    child.on("error", (/** @type {Error} */ error) => {
      const hint = "install the keyway-webauthn tarball, or name the command in KEYWAY_BINARY";
      this.stop(`cannot run ${command}: ${error.message}`, hint);
    });
    child.on(
      "exit",
      (
        /** @type {number | null} */ status,
        /** @type {string | null} */ signal,
      ) => {
        const hint = "any message of its own is on standard error; its keys are gone, and a new Key starts it again";
        this.stop(
          `keyway rpc ${signal ? `was killed by ${signal}` : `ended with status ${status}`}`,
          hint,
        );
      },
    );
    const kill = () => child.pid && child.kill("SIGKILL");
    child.stdin?.on("error", kill);
    let unread = "";
    child.stdout?.setEncoding("utf8").on("end", kill).on(
      "data",
      (/** @type {string} */ text) => {
        const lines = text.split("\n");
        lines[0] = unread + lines[0];
        unread = lines.pop() ?? "";
        for (const line of lines) this.#deliver(line);
      },
    );
    for (const pipe of [child.stdin, child.stdout]) {
      /** @type {any} */ (pipe)?.unref();
    }
    child.unref();
  }

  /**
   * If a handler throws or `signal` aborts, the call is cancelled, and fails with that error or reason.
   *
   * @param {string} method
   * @param {object} params
   * @param {Handlers} [handlers]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async call(method, params, handlers = {}, signal) {
    signal?.throwIfAborted();
    const id = ++this.#lastNumber;
    this.#send({ jsonrpc: "2.0", id, method, params });
    const abort = () => this.#abandon(id, signal?.reason);
    signal?.addEventListener("abort", abort);
    this.#child.ref();
    try {
      return await new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject, handlers }));
    } catch (error) {
      // Its stack would otherwise show the pipe, and not the caller.
      if (error instanceof KeywayError) Error.captureStackTrace(error);
      throw error;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#calls.delete(id);
      if (this.#calls.size === 0) this.#child.unref();
    }
  }

  /**
   * Ends the process if it still runs, and fails every call, now and later.
   *
   * @param {string} cause
   * @param {string} [hint]
   */
  stop(cause, hint, code = "disconnected") {
    this.failure ??= () => new KeywayError(cause, { code, exception: "UnknownError", hint });
    this.#child.stdin?.destroy();
    for (const call of this.#calls.values()) call.reject(this.failure());
  }

  /** @param {object} message */
  #send(message) {
    if (this.failure) throw this.failure();
    const line = toJSON(message);
    // JSON.stringify escapes a surrogate only if it lacks its other half.
    if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(line)) {
      throw badInput("an argument is not valid Unicode");
    }
    if (Buffer.byteLength(line) >= longestLine) {
      throw badInput(
        "the arguments are larger than the limit of 4 MiB",
        "limitExceeded",
      );
    }
    this.#child.stdin?.write(line + "\n");
  }

  /**
   * @param {number} id
   * @param {unknown} error
   */
  #abandon(id, error) {
    this.#calls.get(id)?.reject(error);
    if (!this.failure) {
      this.#send({
        jsonrpc: "2.0",
        id: ++this.#lastNumber,
        method: "cancel",
        params: { id },
      });
    }
  }

  /** @param {string} line */
  #deliver(line) {
    try {
      const message = JSON.parse(line);
      if (message.method) {
        return void this.#handle(message, message.params.call);
      }
      if ("result" in message) {
        return this.#calls.get(message.id)?.resolve(message.result);
      }
      const { message: cause, data } = message.error;
      if (message.id !== null) {
        return this.#calls.get(message.id)?.reject(
          new KeywayError(cause, data),
        );
      }
      // Keyway could not read a line, and so cannot say whose it was. None may be left to wait for ever.
      for (const id of this.#calls.keys()) {
        this.#abandon(id, new KeywayError(cause, data));
      }
    } catch {
      this.stop(
        "keyway rpc wrote a line that is not JSON-RPC",
        "check KEYWAY_BINARY",
      );
      this.#child.kill("SIGKILL");
    }
  }

  /**
   * @param {{id?: string, method: string, params: object}} request
   * @param {number} number The call that it belongs to.
   */
  async #handle({ id, method, params }, number) {
    try {
      const handler = this.#calls.get(number)?.handlers[method];
      const answer = handler ? { result: await handler(params) ?? null } : methodNotFound;
      if (id !== undefined) this.#send({ jsonrpc: "2.0", id, ...answer });
    } catch (error) {
      this.#abandon(number, error);
    }
  }
}

/**
 * @param {unknown} value
 * @param {(name: string, value: unknown) => unknown} [replacer]
 */
function toJSON(value, replacer) {
  try {
    return JSON.stringify(value, replacer);
  } catch (error) {
    throw badInput(
      `an argument cannot be sent: ${/** @type {Error} */ (error).message}`,
    );
  }
}

/**
 * A server's reply as text, so that whatever is wrong with it is an error of its own call, and not of the line.
 * @param {unknown} document
 */
export function asText(document) {
  if (typeof document === "string") return document;
  if (document instanceof Promise) {
    throw badInput("the options are a promise; was `await` left out?");
  }
  const whole = asBuffer(document);
  if (!whole) {
    return toJSON(
      document,
      (_, value) => asBuffer(value)?.toString("base64url") ?? value,
    );
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(whole);
  } catch {
    throw badInput("the options are not UTF-8 text", "malformedInput");
  }
}

/** @param {unknown} value */
function asBuffer(value) {
  if (ArrayBuffer.isView(value)) {
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  }
  return value instanceof ArrayBuffer ? Buffer.from(value) : undefined;
}
