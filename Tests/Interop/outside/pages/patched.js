// A page that replaces built-ins, as Prototype.js, polyfills and test doubles do.
import { bytes, clientData, creationOptions, discoverable, naming, text } from "./common.js";

const wrong = () => "wrong";
const { assign, defineProperty, getOwnPropertyDescriptor } = Object;

/** Sets each [owner, name, value] until `action` has ended. */
async function withReplaced(replacements, action) {
  const originals = replacements.map(([owner, name]) => [owner, name, getOwnPropertyDescriptor(owner, name)]);
  for (const [owner, name, value] of replacements) {
    defineProperty(owner, name, { value, configurable: true, writable: true });
  }
  try {
    return await action();
  } finally {
    for (const [owner, name, property] of originals) {
      if (property) defineProperty(owner, name, property);
      else delete owner[name];
    }
  }
}

const libraries = {
  "Prototype.js": [
    [Array, "from", (items) => [...items]],
    [Array.prototype, "toJSON", () => "[an array]"],
    [Array.prototype, "find", wrong],
  ],
  "text": [
    [globalThis, "atob", wrong],
    [globalThis, "btoa", wrong],
    [String, "fromCharCode", wrong],
    [String.prototype, "replaceAll", wrong],
    [Uint8Array, "from", wrong],
    [ArrayBuffer, "isView", () => false],
  ],
  "objects": [
    [Object, "fromEntries", wrong],
    [Object, "assign", wrong],
    [Object.prototype, "toJSON", wrong],
    [Array.prototype, "sort", wrong],
    [WeakMap.prototype, "get", wrong],
    [globalThis, "structuredClone", wrong],
    [Promise, "allSettled", wrong],
    [AbortSignal, "any", wrong],
    [Reflect, "apply", wrong],
  ],
};

export async function run() {
  const found = {};
  for (const [name, replacements] of Object.entries(libraries)) {
    const publicKey = creationOptions(assign({ challenge: bytes("to register?") }, discoverable), name);
    const [made, signed] = await withReplaced(replacements, async () => {
      const made = await navigator.credentials.create({ publicKey });
      const request = { challenge: bytes("to sign in?>"), allowCredentials: naming(made) };
      return [made, await navigator.credentials.get({ publicKey: request })];
    });
    found[name] = [clientData(made).challenge, clientData(signed).challenge, text(signed.response.userHandle)];
  }
  return found;
}
