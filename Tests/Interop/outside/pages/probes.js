// What a page can learn about the WebAuthn API. Each result is the same for any correct authenticator.
import { bytes, clientData, create, creationOptions, discoverable, get, naming, outcomes, text } from "./common.js";

/** The types in a value, without its random content. */
function shape(value) {
  if (value instanceof ArrayBuffer) return "ArrayBuffer";
  if (typeof value === "string") return "string";
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value)) return [...new Set(value.map(shape))];
  const members = [];
  for (const name in value) members.push([name, typeof value[name] === "function" ? "function" : shape(value[name])]);
  return [Object.prototype.toString.call(value), Object.keys(value), members];
}

const flags = (data) => new Uint8Array(data)[32] & 0b101;
const hex = (buffer) => new Uint8Array(buffer).toHex();
const user = (changes) => ({ user: { ...creationOptions().user, ...changes } });
const made = async (...options) => (await create(...options)).type;
const extensionsOf = async (credential) => shape((await credential).getClientExtensionResults());

async function isSignatureValid(registration, { response }) {
  const key = await crypto.subtle.importKey("spki", registration.response.getPublicKey(), "Ed25519", false, ["verify"]);
  const hash = await crypto.subtle.digest("SHA-256", response.clientDataJSON);
  const signed = await new Blob([response.authenticatorData, hash]).arrayBuffer();
  return crypto.subtle.verify("Ed25519", key, response.signature, signed);
}

export async function run() {
  const extensions = { prf: {}, largeBlob: { support: "required" }, credProps: true, credBlob: bytes("blob") };
  const passkey = await create({ ...discoverable, extensions });
  const getWith = (changes, outer) =>
    get({ allowCredentials: naming(passkey), userVerification: "required", ...changes }, outer);
  const got = async (...options) => (await getWith(...options)).id === passkey.id;
  const assertion = await getWith();
  const prf = async (inputs) =>
    (await getWith({ extensions: { prf: inputs } })).getClientExtensionResults().prf.results;
  const [one, two] = [bytes("one"), bytes("two")];

  // The messages count too, but for those in which Keyway explains what is wrong with the options.
  const withMessages = await outcomes({
    "challenge as a string": () => made({ challenge: "abc" }),
    "challenge as an array": () => got({ challenge: [1, 2, 3] }),
    "challenge missing": () => got({ challenge: undefined }),
    "user id as a string": () => made(user({ id: "abc" })),
    "user id too long": () => made(user({ id: new Uint8Array(65) })),
    "user without a name": () => made(user({ name: undefined })),
    "rp missing": () => made({ rp: undefined }),
    "rp without a name": () => made({ rp: {} }),
    "credential id as a string": () => got({ allowCredentials: [{ type: "public-key", id: passkey.id }] }),
    "credential without a type": () => got({ allowCredentials: [{ id: passkey.rawId }] }),
    "list as an object": () => got({ allowCredentials: {} }),
    "list as null": () => made({ excludeCredentials: null }),
    "prf input as a string": () => prf({ eval: { first: "one" } }),
    "options as null": () => navigator.credentials.get({ publicKey: null }),
    "options as a string": () => navigator.credentials.create({ publicKey: "{}" }),
    "no options": () => navigator.credentials.create(),
    "unknown mediation": () => got({}, { mediation: "sometimes" }),
    "signal as an object": () => got({}, { signal: {} }),
    "wrong receiver": () => navigator.credentials.get.call({}, { publicKey: { challenge: one } }),
    "aborted before": () => got({}, { signal: AbortSignal.abort() }),
    "aborted with a reason": () => made({}, { signal: AbortSignal.abort(new RangeError("mine")) }),
    "aborted at once": () => {
      const controller = new AbortController();
      const request = got({}, { signal: controller.signal });
      controller.abort();
      return request;
    },
    "two at once": async () => (await Promise.allSettled([got(), got()])).map((end) => end.value ?? end.reason.name),
    "excluded": () => made({ excludeCredentials: naming(passkey) }),
    "unknown credential": () => got({ allowCredentials: naming({ rawId: one }) }),
    "unknown algorithm": () => made({ pubKeyCredParams: [{ type: "public-key", alg: -12345 }] }),
    "toJSON of something else": () => PublicKeyCredential.prototype.toJSON.call({}),
    "getter on the prototype": () => PublicKeyCredential.prototype.rawId,
    "constructor": () => new PublicKeyCredential(),
    "store": () => navigator.credentials.store(passkey),
  }, (error) => `${error.constructor.name} ${error.name}: ${error.message}`);

  return Object.assign(
    withMessages,
    await outcomes({
      "foreign rp id": () => made({ rp: { id: "example.com", name: "" } }),
      "foreign rp id, get": () => got({ rpId: "example.com" }),
      "foreign rp id, autofill": () => get({ rpId: "example.com" }, { mediation: "conditional" }),
      "rp id as a URL": () => got({ rpId: location.origin }),
      "rp id with a port": () => got({ rpId: location.host }),
      "rp id in capitals": () => got({ rpId: location.hostname.toUpperCase() }),
      "rp id empty": () => got({ rpId: "" }),
      "rp id null": () => got({ rpId: null }),
      "foreign appid": () => got({ extensions: { appid: "https://example.com/app" } }),
      "challenge empty": () => got({ challenge: new Uint8Array() }),
      "user id empty": () => made(user({ id: new Uint8Array() })),
      "no algorithms": async () => (await create({ pubKeyCredParams: [] })).response.getPublicKeyAlgorithm(),
      "unknown credential type": () => made({ pubKeyCredParams: [{ type: "other", alg: -7 }] }),
      "loose values": () =>
        made({
          pubKeyCredParams: new Set([{ type: "public-key", alg: "-7" }]),
          timeout: "60000",
          attestation: "unheard of",
          authenticatorSelection: { authenticatorAttachment: null, userVerification: 1, requireResidentKey: 0 },
          extensions: { unknown: document.body },
          ...user({ name: 5 }),
        }),
      "null dictionaries": () => made({ authenticatorSelection: null, extensions: null }),
      "frozen options": async () =>
        (await navigator.credentials.create(Object.freeze({ publicKey: Object.freeze(creationOptions()) }))).type,
      "part of a buffer": async () =>
        clientData(await getWith({ challenge: new DataView(one.buffer, 1, 1) })).challenge,
      "buffer changed after the call": async () => {
        const challenge = bytes("before");
        const request = getWith({ challenge });
        challenge.fill(0);
        return clientData(await request).challenge;
      },
      "registration": () => shape(passkey),
      "assertion": () => shape(assertion),
      "registration JSON": () => shape(PublicKeyCredential.prototype.toJSON.call(passkey)),
      "assertion JSON": () => shape(JSON.parse(JSON.stringify(assertion))),
      "no user handle": async () => {
        const credential = await get({ allowCredentials: naming(await create()) });
        return [shape(credential.response), shape(credential.toJSON())];
      },
      "instanceof": () => [
        passkey instanceof PublicKeyCredential && passkey instanceof Credential,
        passkey.response instanceof AuthenticatorAttestationResponse,
        assertion.response instanceof AuthenticatorAssertionResponse,
        assertion.response instanceof AuthenticatorAttestationResponse,
      ],
      "same objects each time": () => [passkey.rawId === passkey.rawId, passkey.response === passkey.response],
      "read-only": () => [Reflect.set(passkey, "id", ""), Reflect.set(passkey.response, "clientDataJSON", null)],
      "functions": () =>
        [navigator.credentials.get, passkey.toJSON, PublicKeyCredential.getClientCapabilities]
          .map((method) => [method.name, method.length, String(method).includes("[native code]")]),
      "own properties": () => [Reflect.ownKeys(navigator.credentials), Reflect.ownKeys(passkey)],
      "structuredClone": () => shape(structuredClone(passkey)),
      "client data": () => [passkey, assertion].map(clientData).map((data) => Object.entries(data).slice(0, 4)),
      "flags": () => [passkey.response.getAuthenticatorData(), assertion.response.authenticatorData].map(flags),
      "attachment": () => [passkey.authenticatorAttachment, assertion.authenticatorAttachment],
      "user handle": async () => text((await get({ userVerification: "required" })).response.userHandle),
      "signature": async () => {
        const credential = await create({ pubKeyCredParams: [{ type: "public-key", alg: -8 }] });
        return isSignatureValid(credential, await get({ allowCredentials: naming(credential) }));
      },
      "parsed from JSON": async () => {
        const json = { challenge: "AAEC", allowCredentials: [{ type: "public-key", id: passkey.id }] };
        return clientData(await get(PublicKeyCredential.parseRequestOptionsFromJSON(json))).challenge;
      },
      "extensions of a registration": () => extensionsOf(passkey),
      "no extensions": () => extensionsOf(assertion),
      "prf": async () => {
        const both = await prf({ eval: { first: one, second: two } });
        const named = await prf({ evalByCredential: { [passkey.id]: { first: two } } });
        return [
          shape(both),
          both.first.byteLength,
          hex(both.first) === hex(both.second),
          hex(both.second) === hex(named.first),
        ];
      },
      "prf as JSON": async () => shape((await getWith({ extensions: { prf: { eval: { first: one } } } })).toJSON()),
      "prf with no input": () => extensionsOf(getWith({ extensions: { prf: {} } })),
      "prf for a stranger": () => prf({ evalByCredential: { AAAA: { first: one } } }),
      "prf by credential, create": () => made({ extensions: { prf: { evalByCredential: { AAAA: { first: one } } } } }),
      "largeBlob": async () => {
        const written = await extensionsOf(getWith({ extensions: { largeBlob: { write: bytes("kept") } } }));
        const read = await getWith({ extensions: { largeBlob: { read: true } } });
        return [written, text(read.getClientExtensionResults().largeBlob.blob)];
      },
      "largeBlob, both": () => got({ extensions: { largeBlob: { read: true, write: one } } }),
      "credBlob": async () =>
        text((await getWith({ extensions: { getCredBlob: true } })).getClientExtensionResults().getCredBlob),
      "platform authenticator": () => PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable(),
      "autofill available": () => PublicKeyCredential.isConditionalMediationAvailable(),
      "capabilities": async () => {
        const { relatedOrigins: _, conditionalGet: __, ...others } = await PublicKeyCredential.getClientCapabilities();
        return others;
      },
      "autofill capability": async () => (await PublicKeyCredential.getClientCapabilities()).conditionalGet,
      "related origins": async () => (await PublicKeyCredential.getClientCapabilities()).relatedOrigins,
      "signal": async () =>
        shape(await PublicKeyCredential.signalUnknownCredential({ rpId: location.hostname, credentialId: "AAAA" })),
      "signal, foreign rp id": () =>
        PublicKeyCredential.signalUnknownCredential({ rpId: "example.com", credentialId: "AAAA" }),
    }),
  );
}
