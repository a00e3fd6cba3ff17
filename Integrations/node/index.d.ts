/// <reference lib="esnext.disposable" />

/** Any failure. */
export class KeywayError extends Error {
  /** The kind of failure, stable across releases, such as `declined`. */
  readonly code: string;
  /** The exception that a browser would give, such as `NotAllowedError`, or else `KeywayError`. */
  readonly name: string;
  /** What may help. The message ends with it. */
  readonly hint?: string;
}

/** A server's reply that holds the options: a value, its text or its bytes. */
export type Options = object | string | Uint8Array;

export interface CeremonyParams {
  /** Where the options came from, such as `https://example.com`. */
  origin: string;
  /** The top page's origin, for a call from a frame of another. */
  topOrigin?: string;
  /** The account to pick if several match: its name, display name or user id. */
  account?: string;
  /** By default a virtual key's own. */
  pin?: string;
  /** In seconds. */
  timeout?: number;
  /** Evaluates prf and reads a large blob, and puts them in the result. */
  secrets?: boolean;
  /** Replaces a passkey that the key holds for the same account. */
  replace?: boolean;
  /** Returns a response even if it lacks presence or verification. */
  unchecked?: boolean;
  /** Which set of options to take if the reply has several, counted from 1. */
  pick?: number;
  /** The server means the challenge's own text, and not the bytes that it decodes to. */
  challengeIsText?: boolean;
  /** Lets the origin use a foreign rp id whose `/.well-known/webauthn` lists it. That file is then downloaded. */
  relatedOrigins?: boolean;
  /** Cancels the call, which then fails with the signal's reason. */
  signal?: AbortSignal;
}

/** A credential's JSON, to post as it is. Bytes are base64url. */
export interface Credential<Response> {
  id: string;
  rawId: string;
  type: "public-key";
  authenticatorAttachment?: "platform" | "cross-platform";
  response: Response & { clientDataJSON: string; authenticatorData: string };
  // deno-lint-ignore no-explicit-any
  clientExtensionResults: Record<string, any>;
}
export type Registration = Credential<
  {
    attestationObject: string;
    publicKey?: string;
    publicKeyAlgorithm: number;
    transports: string[];
  }
>;
export type Assertion = Credential<{ signature: string; userHandle?: string }>;

export interface KeyEvent {
  /** Such as `touch` or `notice`. */
  event: string;
  message: string;
}

export interface VirtualKeySettings {
  pin?: string;
  /** A name, the path of a .json file, or what that file would hold. */
  profile?: string | object;
  /** Makes ids and keys the same on every run. */
  seed?: string;
  /** Keeps the key between runs. */
  file?: string;
  /** Without it, notices go to standard error. */
  onEvent?: (event: KeyEvent) => unknown;
}

/** Null declines. */
type Answer = string | null | Promise<string | null>;

export interface AttachedKeySettings {
  /** A name as for `--device`. The default is `auto`. */
  device?: string;
  askPin?: (
    request: {
      rpId?: string;
      device: string;
      triesLeft?: number;
      wrong: boolean;
      message: string;
    },
  ) => Answer;
  /** Returns the name of one of the accounts. */
  chooseAccount?: (
    request: {
      rpId: string;
      accounts: { id: string; name?: string; displayName?: string }[];
    },
  ) => Answer;
  /** Without it, notices go to standard error. */
  onEvent?: (event: KeyEvent) => unknown;
}

export class Key implements AsyncDisposable {
  private constructor();
  /** A fresh virtual key, which approves every touch and gives its own PIN. */
  static create(settings?: VirtualKeySettings): Promise<Key>;
  /** A real key. */
  static attached(settings?: AttachedKeySettings): Promise<Key>;

  /** Registers with a server's creation options, as `navigator.credentials.create` does. */
  create(options: Options, params: CeremonyParams): Promise<Registration>;
  /** Signs a server's request options, as `navigator.credentials.get` does. */
  get(options: Options, params: CeremonyParams): Promise<Assertion>;
  /** Does what `keyway virtual control` does with these words, and returns what it prints with `--json`. */
  // deno-lint-ignore no-explicit-any
  control(...words: (string | number)[]): Promise<any>;
  /** The variables through which a child process's `keyway` finds this key. */
  env(): Promise<Record<string, string>>;
  /**
   * Has this key answer the pages of a Playwright context. With `unchecked`, a response that lacks presence or
   * verification reaches the page.
   */
  install(
    context: { pages(): unknown[] },
    settings?: { unchecked?: boolean },
  ): Promise<User>;
  /** Ends the key's calls, and discards it unless it has a file. Closing twice does no harm. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** One call of a page. Once it ends, it has `result` or `error`. */
export interface PageRequest {
  method: "create" | "get" | "autofill" | "signal";
  origin: string;
  // deno-lint-ignore no-explicit-any
  options: Record<string, any>;
  result?: Registration | Assertion | null;
  error?: { name: string; message: string };
}

/** The person at a browser. */
export interface User {
  /** The pages' calls so far. */
  readonly requests: PageRequest[];
  /** Swaps keys. A request that is waiting goes to the new key. */
  use(key: Key): void;
  /** Sets the account to pick whenever a dialog offers several. Autofill is left waiting. */
  choose(account: string | null): void;
  /** Picks an account from the autofill list, once: for the request that is waiting, or else for the next. */
  autofill(account: string): void;
}

export interface PasskeyParams {
  /** Where the options came from, such as `https://example.com`. */
  origin: string;
  /** Alters the response, as the case of this name in `check` does. */
  case?: string;
}

/** All of a passkey's state, as a credential of WebDriver's. */
export interface PasskeyRecord {
  credentialId: string;
  isResidentCredential: boolean;
  rpId: string;
  privateKey: string;
  userHandle?: string;
  userName?: string;
  /** Null for a passkey with no counter. */
  signCount: number | null;
}

/** A credential that answers options with no device, for load tests and altered responses. */
export class Passkey {
  private constructor();
  /** A new passkey and its registration, by position or by name. */
  static create(
    options: Options,
    params: PasskeyParams,
  ): Promise<
    [Passkey, Registration] & { passkey: Passkey; credential: Registration }
  >;
  /** Reads what `toJSON` gave, or one of the credentials that `keyway virtual export` prints. */
  static fromJSON(record: object | string | Uint8Array): Promise<Passkey>;
  /** The same as `fromJSON`. */
  static fromJson: typeof Passkey.fromJSON;
  /** Does `get` for each passkey and its options, on every core. Results, and each counter, are in their order. */
  static getMany(
    requests: Iterable<readonly [Passkey, Options]>,
    params: { origin: string },
  ): Promise<Assertion[]>;

  /** Raises the counter, and signs a server's request options. */
  get(options: Options, params: PasskeyParams): Promise<Assertion>;
  /** Its record, private key and counter included. */
  toJSON(): PasskeyRecord;
  /** The same as `toJSON`. */
  toJson(): PasskeyRecord;
}

/** One browser. Keep its cookies here as plain data, since it is copied to replay a request. */
// deno-lint-ignore no-explicit-any
export type Visitor = Record<string, any>;
type OrRefusal<Value> =
  | Value
  | false
  | null
  | undefined
  | Promise<Value | false | null | undefined>;

/** Carries requests to the server. Each method gives a false value for a refusal, and throws for an error. */
export interface Driver {
  /** Makes the account if it is new, and gives the server's reply with the options. */
  beginRegistration(visitor: Visitor, account: string): OrRefusal<Options>;
  /** Posts the response, and says whether the server took it. */
  finishRegistration(
    visitor: Visitor,
    account: string,
    response: Registration,
  ): OrRefusal<boolean>;
  /** Gives the server's reply with the options. An empty `account` names nobody. */
  beginSignIn(visitor: Visitor, account: string): OrRefusal<Options>;
  /** Posts the response, and gives the name of the account that is now signed in. */
  finishSignIn(
    visitor: Visitor,
    account: string,
    response: Assertion,
  ): OrRefusal<string>;
}

export interface CheckSettings {
  /** The site's origin. Further ones are others that the server should accept. */
  origin: string | string[];
  /** The cases to run; by default all. */
  cases?: string[];
  /** Makes warnings fail. */
  strict?: boolean;
  /** The server's policy, by the name of the case. */
  expect?: Record<string, "accept" | "refuse">;
  /** The seconds that one method of the driver may take; 30 by default. */
  timeout?: number;
}

export interface Report {
  /** Whether no case failed. */
  ok: boolean;
  cases: {
    name: string;
    ceremony: "registration" | "sign-in";
    outcome: "accepted" | "refused" | "error" | "skipped" | "read";
    verdict: "pass" | "fail" | "warn" | "policy" | "skip";
    step: string;
    detail: string;
    remedy?: string;
  }[];
  /** The report as JUnit XML. */
  junit: string;
  /** The report for people. */
  toString(): string;
}

/**
 * Finds what your own test server gets wrong, and makes about 100 accounts on it. Fails with `baselineFailed` if the
 * server does not take a right response, since the run then proves nothing.
 */
export function check(driver: Driver, settings: CheckSettings): Promise<Report>;
