// Virtual and real security keys for WebAuthn tests. The `keyway` command does the work, and this carries messages.

export { check } from "./check.js";
export { KeywayError } from "./error.js";
export { Key } from "./key.js";
export { Passkey } from "./passkey.js";
