// The Node package's `Key`, judged by Node's own cryptography. test_node_package.py runs this beside the package.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes, verify } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import process from "node:process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Key, KeywayError } from "keyway-webauthn";

const origin = "https://example.com";
const bytes = (text) => Buffer.from(text, "base64url");
const creation = (name = "alice") => ({
  challenge: randomBytes(16),
  rp: { name: "Example" },
  user: { id: new TextEncoder().encode(name), name },
  pubKeyCredParams: [{ type: "public-key", alg: -7 }],
  authenticatorSelection: { residentKey: "required" },
});
const failure = (promise) => promise.then(() => assert.fail("it succeeded"), (error) => error);

async function signIn(key, credential, params, encode = (options) => options) {
  const challenge = randomBytes(16).toString("base64url");
  const { response } = await key.get(encode({ challenge }), {
    origin,
    ...params,
  });
  assert.equal(JSON.parse(bytes(response.clientDataJSON)).challenge, challenge);
  const hash = createHash("sha256").update(bytes(response.clientDataJSON))
    .digest();
  const publicKey = {
    key: bytes(credential.response.publicKey),
    format: "der",
    type: "spki",
  };
  assert(
    verify(
      "sha256",
      Buffer.concat([bytes(response.authenticatorData), hash]),
      publicKey,
      bytes(response.signature),
    ),
  );
}

/** Starts a registration that waits for a touch. */
async function startWaiting(key, params) {
  await key.control("presence", "wait");
  const outcome = key.create(creation(), { origin, ...params }).catch((error) => error);
  while (!(await key.control("status")).waitingForTouch) await sleep(10);
  return { outcome };
}

test("options are a value, text or bytes", async () => {
  const key = await Key.create({ pin: "1234" });
  const credential = await key.create(creation("Zoë 🔑"), { origin });
  for (
    const encode of [
      undefined,
      JSON.stringify,
      (options) => Buffer.from("\ufeff" + JSON.stringify(options)),
    ]
  ) {
    await signIn(key, credential, { account: "Zoë 🔑" }, encode);
  }
});

test("calls side by side get their own replies", async () => {
  await Promise.all(Array.from({ length: 30 }, async () => {
    const key = await Key.create();
    const credential = await key.create({
      ...creation(),
      padding: "é".repeat(50_000),
    }, { origin });
    await Promise.all([signIn(key, credential), signIn(key, credential)]);
    await key.close();
  }));
});

test("an error has a code and a name", async () => {
  const key = await Key.create();
  await key.control("presence", "deny");
  const error = await failure(key.create(creation(), { origin }));
  assert(error instanceof KeywayError);
  assert.deepEqual([error.code, error.name], ["declined", "NotAllowedError"]);
  assert.match(
    (await failure(key.get({}, { origin, top_origin: origin }))).message,
    /top_origin/,
  );
  assert.throws(() => new Key(), /await Key.create/);
  assert.match(
    (await failure(Key.attached("virtual"))).message,
    /takes an object/,
  );
});

test("a bad argument fails its own call alone", async () => {
  const [key, other] = [await Key.create(), await Key.create()];
  const { outcome } = await startWaiting(other);
  const deep = JSON.parse("[".repeat(100) + "]".repeat(100));
  for (
    const options of [
      "{",
      undefined,
      { challenge: 1n },
      { deep },
      "A".repeat(5 << 20),
      "\ud800",
      Buffer.of(255),
    ]
  ) {
    assert(
      (await failure(key.get(options, { origin }))) instanceof KeywayError,
    );
  }
  assert.match(
    (await failure(key.get(Promise.resolve({}), { origin }))).message,
    /await/,
  );
  for (
    const call of [
      key.get({}, origin),
      key.get({}, null),
      Key.create(1234),
      Key.create({ file: 1 }),
    ].map(failure)
  ) {
    assert.match((await call).message, /takes .*an object|must be a string/);
  }
  await other.control("touch");
  assert.equal((await outcome).type, "public-key");
  assert.match(
    (await failure(Key.create({ profile: { deep } }))).message,
    /64/,
  );
});

test("a signal cancels a call and frees the key", async () => {
  const [key, controller] = [await Key.create(), new AbortController()];
  const { outcome } = await startWaiting(key, { signal: controller.signal });
  controller.abort();
  assert.equal((await outcome).name, "AbortError");
  await key.control("presence", "approve");
  await signIn(key, await key.create(creation("bob"), { origin }), {
    account: "bob",
  });
});

test("closing ends a waiting call and refuses later ones", async () => {
  const key = await Key.create();
  const { outcome } = await startWaiting(key);
  await key.close();
  await key[Symbol.asyncDispose]();
  assert.equal((await outcome).code, "cancelled");
  assert.match(
    (await failure(key.control("log"))).message,
    /the key is closed/,
  );
});

test("a served key is found by a child process, and as an attached key that prompts", async () => {
  const key = await Key.create({ pin: "1234" });
  const env = await key.env();
  const register = [
    "register",
    "--rp",
    "example.com",
    "--user",
    "alice",
    "--discoverable",
  ];
  execFileSync("node_modules/.bin/keyway", register, { env, stdio: "pipe" });
  const events = [];
  const attached = await Key.attached({
    device: env.KEYWAY_DEVICE,
    askPin: () => sleep(1, "1234"),
    chooseAccount: ({ accounts }) => accounts.find(({ name }) => name !== "alice").name,
    onEvent: ({ event }) => events.push(event),
  });
  await signIn(attached, await attached.create(creation("bob"), { origin }));
  assert(events.includes("touch"));

  const noDialog = await Key.attached({
    device: env.KEYWAY_DEVICE,
    askPin: () => "1234",
  });
  assert.equal(
    (await failure(noDialog.get({ challenge: "AAEC" }, { origin }))).code,
    "accountChoiceNeeded",
  );

  const broken = await Key.attached({
    device: env.KEYWAY_DEVICE,
    askPin: () => Promise.reject(new RangeError()),
  });
  assert(
    (await failure(broken.create(creation("carol"), { origin }))) instanceof
      RangeError,
  );
});

test("a file is relative to the current folder", async (t) => {
  const before = process.cwd();
  t.after(() => process.chdir(before));
  process.chdir(mkdtempSync(`${process.env.TMPDIR}/folder-`));
  const key = await Key.create({ file: "key.db" });
  await signIn(
    await Key.attached({ device: "virtual:key.db" }),
    await key.create(creation(), { origin }).finally(() => key.close()),
  );
  assert(existsSync("key.db"));
});

test("a killed keyway fails every call, and a new key starts another", async () => {
  const key = await Key.create();
  const { outcome } = await startWaiting(key);
  process.kill(
    Number(readFileSync(`/proc/self/task/${process.pid}/children`, "utf8")),
    "SIGKILL",
  );
  for (const error of [await outcome, await failure(key.control("log"))]) {
    assert.match(error.message, /killed by SIGKILL/);
  }
  await key.close();
  assert.deepEqual(await (await Key.create()).control("log"), []);
});
