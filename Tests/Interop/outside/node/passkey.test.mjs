// The Node package's `Passkey`, judged by Node's own cryptography, and `check` against the server at SITE.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash, randomBytes, verify } from "node:crypto";
import process from "node:process";
import { test } from "node:test";
import { inspect } from "node:util";
import { check, Passkey } from "keyway-webauthn";

const origin = "https://example.com";
const bytes = (text) => Buffer.from(text, "base64url");
const request = (more) => ({
  challenge: randomBytes(16).toString("base64url"),
  ...more,
});
const creation = request({
  rp: { name: "Example" },
  user: { id: "AAAA", name: "alice" },
  pubKeyCredParams: [{ type: "public-key", alg: -7 }],
});

/** Checks the challenge and the signature, and gives the count. */
function countOf({ response }, credential, options) {
  const [client, data] = [
    bytes(response.clientDataJSON),
    bytes(response.authenticatorData),
  ];
  assert.equal(JSON.parse(client).challenge, options.challenge);
  const key = {
    key: bytes(credential.response.publicKey),
    format: "der",
    type: "spki",
  };
  const signed = Buffer.concat([
    data,
    createHash("sha256").update(client).digest(),
  ]);
  assert(verify("sha256", signed, key, bytes(response.signature)));
  return data.readUInt32BE(33);
}

test("a record carries the key and the counter, and inspect shows neither", async () => {
  const [passkey, credential] = await Passkey.create(creation, { origin });
  const options = request();
  assert.equal(
    countOf(await passkey.get(options, { origin }), credential, options),
    2,
  );
  const copy = await Passkey.fromJSON(JSON.stringify(passkey));
  assert.equal(
    countOf(await copy.get(options, { origin }), credential, options),
    3,
  );
  assert(
    !inspect(passkey, { showHidden: true }).includes(
      passkey.toJSON().privateKey,
    ),
  );
  await assert.rejects(
    Passkey.fromJson({ ...passkey.toJson(), privateKey: "AAAA" }),
    /privateKey/,
  );

  const { response } = await copy.get(options, {
    origin,
    case: "origin-foreign",
  });
  assert.notEqual(JSON.parse(bytes(response.clientDataJSON)).origin, origin);
});

test("getMany keeps the order, past the size of a line, and names a failure", async () => {
  const { passkey, credential } = await Passkey.create(creation, { origin });
  const requests = Array.from(
    { length: 600 },
    () => [passkey, request({ padding: "x".repeat(8000) })],
  );
  const assertions = await Passkey.getMany(requests, { origin });
  const counts = assertions.map((assertion, index) => countOf(assertion, credential, requests[index][1]));
  assert.deepEqual(counts, requests.map((_, index) => index + 2));
  assert.equal(passkey.toJSON().signCount, 601);
  assert.deepEqual(await Passkey.getMany([], { origin }), []);
  requests[77][1] = "rubbish";
  await assert.rejects(Passkey.getMany(requests, { origin }), /at index 77: /);
});

async function post(verb, visitor, account, body = {}) {
  const init = {
    method: "POST",
    headers: { cookie: visitor.cookie ?? "" },
    body: JSON.stringify(body),
  };
  const reply = await fetch(
    `${process.env.SITE}/${verb}?account=${account}`,
    init,
  );
  visitor.cookie = reply.headers.get("set-cookie").split(";")[0];
  const text = await reply.text();
  if (reply.status >= 500) throw new Error(text);
  return reply.ok && text;
}

const driver = {
  beginRegistration: (...rest) => post("begin-registration", ...rest),
  finishRegistration: (...rest) => post("finish-registration", ...rest),
  beginSignIn: (...rest) => post("begin-sign-in", ...rest),
  finishSignIn: (...rest) => post("finish-sign-in", ...rest),
};

test("check finds the planted fault, and nothing else", async () => {
  const report = await check(driver, { origin: process.env.ORIGIN });
  const failed = report.cases.filter(({ verdict }) => verdict === "fail");
  assert(
    !report.ok && failed.length > 0 &&
      failed.every(({ name }) => name.startsWith("origin-")),
  );
  assert(report.cases.filter(({ verdict }) => verdict === "pass").length > 70);
  assert.match(String(report), /^FAIL origin-/);
  assert(
    (await check(driver, {
      origin: process.env.ORIGIN,
      cases: ["challenge-wrong"],
    })).ok,
  );
});

test("a broken driver proves nothing", async () => {
  for (
    const [change, message] of [
      [
        { beginRegistration: () => new Promise(() => {}) },
        /beginRegistration timed out after 1 seconds/,
      ],
      [
        { beginRegistration: () => Promise.reject(new Error("no route")) },
        /threw Error: no route/,
      ],
      [
        { finishRegistration: () => new Response("", { status: 400 }) },
        /returned a Response/,
      ],
      [
        { finishSignIn: () => true },
        /returned a boolean, and not the account's name/,
      ],
    ]
  ) {
    const run = check({ ...driver, ...change }, {
      origin: process.env.ORIGIN,
      timeout: 1,
    });
    await assert.rejects(run, { code: "baselineFailed", message });
  }
  await assert.rejects(check({}, { origin }), /no method beginRegistration/);
});
