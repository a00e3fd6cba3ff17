// The one exception.

/** Any failure. Programs match `code`, or `name`, which is the exception that a browser would give. */
export class KeywayError extends Error {
  /**
   * @param {string} message
   * @param {{code?: string, exception?: string, hint?: string}} [details]
   */
  constructor(message, { code = "usage", exception = "KeywayError", hint } = {}) {
    super(hint ? `${message}; ${hint}` : message);
    this.name = exception;
    this.code = code;
    this.hint = hint;
  }
}

/** @param {string} message */
export function badInput(message, code = "invalidInput") {
  return new KeywayError(message, { code, exception: "TypeError" });
}
