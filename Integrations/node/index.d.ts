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
  { attestationObject: string; publicKey?: string; publicKeyAlgorithm: number; transports: string[] }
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
  askPin?: (request: { rpId?: string; device: string; triesLeft?: number; wrong: boolean; message: string }) => Answer;
  /** Returns the name of one of the accounts. */
  chooseAccount?: (
    request: { rpId: string; accounts: { id: string; name?: string; displayName?: string }[] },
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
  install(context: { pages(): unknown[] }, settings?: { unchecked?: boolean }): Promise<User>;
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
