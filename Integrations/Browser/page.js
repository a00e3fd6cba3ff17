// Has a page's WebAuthn calls answered by Keyway. Run it in every frame, before the page's own scripts.
//
// The driver supplies `keywayBridge(request)`, which takes a string and returns a promise of a string:
// - For "cancel", it ends the requests that still run for this frame. It need not answer.
// - For anything else, it runs `keyway virtual browser answer` and returns its output. The input is the JSON
//   {"request": request, "frames": [the URL of this frame, of its parent, ..., of the top frame]}.
//   The method `page` of `keyway rpc` takes the same, with a `key`, and gives the same.
(() => {
  "use strict";

  // Built-ins are taken now, because pages replace them: Prototype.js has an `Array.from` that ignores its second
  // argument. Whatever runs later uses only these.
  const { AbortController, Boolean, DOMException, Promise, Proxy, TypeError, Uint8Array } = globalThis;
  const { atob, btoa, keywayBridge, structuredClone } = globalThis;
  const { assign, create, defineProperty, entries, fromEntries, getOwnPropertyDescriptor, keys } = Object;
  const { from: arrayFrom, isArray } = Array;
  const { isView } = ArrayBuffer;
  const { parse, stringify } = JSON;
  const { apply, deleteProperty } = Reflect;
  const { fromCharCode } = String;
  const uncurried = ({ prototype }, ...names) =>
    names.map((name) => prototype[name]).map((method) => (self, ...parameters) => apply(method, self, parameters));
  const [join, sort] = uncurried(Array, "join", "sort");
  const [charCodeAt, replaceAll] = uncurried(String, "charCodeAt", "replaceAll");
  const [then] = uncurried(Promise, "then");
  const [lookUp, remember] = uncurried(WeakMap, "get", "set");
  const [abort] = uncurried(AbortController, "abort");
  const [listen] = uncurried(EventTarget, "addEventListener");
  const anySignal = AbortSignal.any.bind(AbortSignal);
  const jsonPrototypes = [Array.prototype, Object.prototype];

  /** Sends `request` as JSON. A page's `toJSON` on arrays or objects is hidden meanwhile, from the driver too. */
  function send(request) {
    const hidden = arrayFrom(jsonPrototypes, (owner) => [owner, getOwnPropertyDescriptor(owner, "toJSON")]);
    for (const [owner] of hidden) deleteProperty(owner, "toJSON");
    try {
      return keywayBridge(typeof request === "string" ? request : stringify(request));
    } finally {
      for (const [owner, property] of hidden) if (property) defineProperty(owner, "toJSON", property);
    }
  }

  // The requests of the frame's previous document are over.
  const cancel = () => then(send("cancel"), null, () => {});
  cancel();
  defineProperty(globalThis, "keywayBridge", { enumerable: false });

  // Browsers offer WebAuthn in secure contexts only.
  if (!globalThis.PublicKeyCredential) return;

  const { AuthenticatorAssertionResponse, AuthenticatorAttestationResponse, PublicKeyCredential } = globalThis;
  const isFirefox = "mozInnerScreenX" in globalThis;
  const frameOrigin = globalThis.origin;
  const isObject = (value) => typeof value === "function" || typeof value === "object" && value !== null;
  const mapValues = (object, change) => fromEntries(arrayFrom(entries(object), ([k, v]) => [k, change(v, k)]));

  /** Wraps a native method. A proxy keeps its name and length, and still prints as native code. */
  function override(owner, name, apply) {
    if (owner[name]) owner[name] = new Proxy(owner[name], { apply });
  }

  // Options, from WebIDL values to WebAuthn's JSON. Each type is a function that converts as WebIDL does.

  const string = (value) => `${value}`;
  const sequence = (type) => (value) => arrayFrom(value, (element) => type(element));
  const record = (type) => (value) => mapValues(value, (member) => type(member));
  const dictionary = (members) => (value) =>
    mapValues(members, (type, name) => value?.[name] === undefined ? undefined : type(value[name]));

  function bytes(value) {
    const view = isView(value) ? [value.buffer, value.byteOffset, value.byteLength] : [value];
    const binary = join(arrayFrom(new Uint8Array(...view), (byte) => fromCharCode(byte)), "");
    return replaceAll(replaceAll(replaceAll(btoa(binary), "+", "-"), "/", "_"), "=", "");
  }

  const descriptors = sequence(dictionary({ type: string, id: bytes, transports: sequence(string) }));
  const prfValues = dictionary({ first: bytes, second: bytes });
  const sharedMembers = {
    challenge: bytes,
    timeout: (value) => value >>> 0,
    extensions: dictionary({
      appid: string,
      appidExclude: string,
      credBlob: bytes,
      credProps: Boolean,
      credentialProtectionPolicy: string,
      enforceCredentialProtectionPolicy: Boolean,
      getCredBlob: Boolean,
      hmacCreateSecret: Boolean,
      largeBlob: dictionary({ support: string, read: Boolean, write: bytes }),
      minPinLength: Boolean,
      prf: dictionary({ eval: prfValues, evalByCredential: record(prfValues) }),
    }),
  };
  const optionsToJSON = {
    create: dictionary({
      ...sharedMembers,
      rp: dictionary({ id: string, name: string }),
      user: dictionary({ id: bytes, name: string, displayName: string }),
      pubKeyCredParams: sequence(dictionary({ type: string, alg: (value) => value | 0 })),
      excludeCredentials: descriptors,
      authenticatorSelection: dictionary({
        authenticatorAttachment: (value) =>
          `${value}` === "platform" || `${value}` === "cross-platform" ? `${value}` : undefined,
        residentKey: string,
        requireResidentKey: Boolean,
        userVerification: string,
      }),
      attestation: string,
    }),
    get: dictionary({ ...sharedMembers, rpId: string, allowCredentials: descriptors, userVerification: string }),
  };

  // Credentials, from WebAuthn's JSON to objects. A script cannot construct the browser's classes, so these objects
  // only share their prototypes, whose getters and methods look here first.

  const ownMembers = new WeakMap();

  function instance({ prototype }, members) {
    const object = create(prototype);
    remember(ownMembers, object, members);
    return object;
  }

  const classes = [
    Credential,
    PublicKeyCredential,
    AuthenticatorResponse,
    AuthenticatorAttestationResponse,
    AuthenticatorAssertionResponse,
  ];
  for (const { prototype } of classes) {
    for (const [name, property] of entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (name === "constructor") continue;
      override(property, property.get ? "get" : "value", (native, self, parameters) => {
        const member = lookUp(ownMembers, self)?.[name];
        if (member === undefined) return apply(native, self, parameters);
        return property.get ? member : member();
      });
      defineProperty(prototype, name, property);
    }
  }

  function buffer(base64URL) {
    if (typeof base64URL !== "string") return null;
    const binary = atob(replaceAll(replaceAll(base64URL, "-", "+"), "_", "/"));
    return new Uint8Array(arrayFrom(binary, (character) => charCodeAt(character, 0))).buffer;
  }

  /** A deep copy with each object's members in alphabetical order, as WebIDL gives a dictionary's. */
  function copy(value, convertString = string) {
    if (typeof value === "string") return convertString(value);
    if (!isObject(value) || isArray(value)) return structuredClone(value);
    return fromEntries(arrayFrom(sort(keys(value)), (name) => [name, copy(value[name], convertString)]));
  }

  function credentialFromJSON(json) {
    const { response } = json;
    const clientDataJSON = buffer(response.clientDataJSON);
    return instance(PublicKeyCredential, {
      id: json.id,
      type: json.type,
      rawId: buffer(json.rawId),
      authenticatorAttachment: json.authenticatorAttachment ?? null,
      response: response.attestationObject
        ? instance(AuthenticatorAttestationResponse, {
          clientDataJSON,
          attestationObject: buffer(response.attestationObject),
          getAuthenticatorData: () => buffer(response.authenticatorData),
          getPublicKey: () => buffer(response.publicKey),
          getPublicKeyAlgorithm: () => response.publicKeyAlgorithm,
          getTransports: () => sort(arrayFrom(response.transports)),
        })
        : instance(AuthenticatorAssertionResponse, {
          clientDataJSON,
          authenticatorData: buffer(response.authenticatorData),
          signature: buffer(response.signature),
          userHandle: buffer(response.userHandle),
        }),
      // Every string among the extension results stands for bytes.
      getClientExtensionResults: () => copy(json.clientExtensionResults, buffer),
      toJSON: () => copy(json),
    });
  }

  // Ceremonies.

  /** A browser does not tell a page why these failed. Keyway gives the cause to the test, on standard error. */
  const browserMessages = {
    NotAllowedError: isFirefox
      ? "The request is not allowed by the user agent or the platform in the current context, possibly because " +
        "the user denied permission."
      : "The operation either timed out or was not allowed. " +
        "See: https://www.w3.org/TR/webauthn-2/#sctn-privacy-considerations-client.",
    InvalidStateError: isFirefox
      ? "An attempt was made to use an object that is not, or is no longer, usable"
      : "The user attempted to register an authenticator that contains one of the credentials already registered " +
        "with the relying party.",
  };

  function exception(name, message) {
    return name === "TypeError" ? new TypeError(message) : new DOMException(browserMessages[name] ?? message, name);
  }

  async function askKeyway(request) {
    const reply = await send({ ...request, origin: frameOrigin });
    const { result, error } = reply ? parse(reply) : { error: { name: "NotAllowedError" } };
    if (error) throw exception(error.name, error.message);
    return result;
  }

  /** A view of `object` in which the member at `path` is `value`. What is no object stays, for the browser to refuse. */
  function replacing(object, [name, ...path], value) {
    if (name === undefined) return value;
    if (!isObject(object)) return object;
    return new Proxy({}, { get: (_, key) => key === name ? replacing(object[key], path, value) : object[key] });
  }

  /**
   * Has the browser apply its own rules to a call: types, permissions policy, user activation and the abort signal.
   * It gets an rp id that no origin may use, so it stops with SecurityError before it looks for an authenticator.
   */
  async function checkWithBrowser(native, container, options) {
    const path = native.name === "create" ? ["publicKey", "rp", "id"] : ["publicKey", "rpId"];
    try {
      await apply(native, container, [replacing(options, path, "[")]);
    } catch (error) {
      if (options.signal?.aborted || error.name !== "SecurityError") throw error;
    }
  }

  /** The AbortController of the ceremony that is under way. */
  let pending = null;
  /** Settles when the last ceremony's process has ended, and so has let go of the key. */
  let keyIsFree = Promise.resolve();

  /** Runs one ceremony at a time: a second one fails in Chromium, and takes the first one's place in Firefox. */
  function runCeremony(request, pageSignal) {
    if (isFirefox && pending) abort(pending);
    if (pending) throw new DOMException("A request is already pending.", "OperationError");
    const controller = pending = new AbortController();
    const signal = anySignal([controller.signal, ...(pageSignal ? [pageSignal] : [])]);
    return new Promise((resolve, reject) => {
      const end = (settle) => (outcome) => {
        if (pending === controller) pending = null;
        settle(outcome);
      };
      listen(signal, "abort", () => {
        if (pending === controller) cancel();
        end(reject)(signal.reason);
      });
      keyIsFree = then(then(keyIsFree, () => signal.aborted || askKeyway(request)), end(resolve), end(reject));
    });
  }

  for (const name of ["create", "get"]) {
    override(CredentialsContainer.prototype, name, async (native, container, parameters) => {
      const [options] = parameters;
      if (options?.publicKey === undefined) return await apply(native, container, parameters);
      const { mediation, uiMode, signal } = options;
      // The options are copied before the page can change them. If they are malformed, the browser's error comes first.
      const copied = new Promise((resolve) => resolve(optionsToJSON[name](options.publicKey)));
      then(copied, null, () => {});
      await checkWithBrowser(native, container, options);
      const json = await copied;
      const isConditional = mediation === "conditional";
      // Only a passkey provider creates conditionally. Without one, Firefox takes it as an ordinary request.
      const isUpgrade = name === "create" && isConditional && (!isFirefox || await isPlatformKey());
      if (signal?.aborted) throw signal.reason;
      // This mode serves only the passkeys of the browser's own password manager.
      if (!isFirefox && name === "get" && uiMode === "immediate") throw exception("NotAllowedError");
      const method = name === "get" && isConditional ? "autofill" : name;
      const credential = await runCeremony(
        { method, options: json, mediation: isUpgrade ? mediation : undefined },
        signal,
      );
      // A browser reports these two whenever they are named, even with no input.
      for (const extension of ["prf", "largeBlob"]) {
        if (json.extensions?.[extension]) credential.clientExtensionResults[extension] ??= {};
      }
      return credentialFromJSON(credential);
    });
  }

  override(CredentialsContainer.prototype, "store", (native, container, parameters) => {
    if (!lookUp(ownMembers, parameters[0])) return apply(native, container, parameters);
    const refusal = exception("NotSupportedError", "Store operation not permitted for this credential type.");
    return new Promise((_, reject) => reject(refusal));
  });

  const signals = {
    signalUnknownCredential: dictionary({ rpId: string, credentialId: string }),
    signalAllAcceptedCredentials: dictionary({
      rpId: string,
      userId: string,
      allAcceptedCredentialIds: sequence(string),
    }),
    signalCurrentUserDetails: dictionary({ rpId: string, userId: string, name: string, displayName: string }),
  };
  for (const [name, toJSON] of entries(signals)) {
    override(PublicKeyCredential, name, async (native, self, parameters) => {
      // The key is told at once, since the page may be about to leave. Only the browser's own errors reach the page.
      const told = new Promise((resolve) =>
        resolve(askKeyway({ method: "signal", name, options: toJSON(parameters[0]) }))
      );
      const settled = then(told, null, () => {});
      await apply(native, self, parameters);
      await settled;
    });
  }

  // A page that waits in the back/forward cache must not keep the key.
  globalThis.addEventListener("pagehide", () => pending && abort(pending));

  const isPlatformKey = () => then(askKeyway({ method: "isPlatformKey" }), null, () => false);
  override(PublicKeyCredential, "isUserVerifyingPlatformAuthenticatorAvailable", isPlatformKey);
  override(PublicKeyCredential, "isConditionalMediationAvailable", () => new Promise((resolve) => resolve(true)));
  override(PublicKeyCredential, "getClientCapabilities", async (native, self) => {
    const capabilities = await apply(native, self, []);
    const isPlatform = await isPlatformKey();
    return assign(capabilities, {
      ...(isPlatform && { conditionalCreate: true }),
      conditionalGet: true,
      hybridTransport: false,
      passkeyPlatformAuthenticator: isPlatform,
      relatedOrigins: false,
      userVerifyingPlatformAuthenticator: isPlatform,
    });
  });
})();
