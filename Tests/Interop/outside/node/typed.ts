// What a TypeScript user writes. It is only checked, against the installed package and Playwright's own types.
import { check, Key, KeywayError, Passkey, type User } from "keyway-webauthn";
import { expect, test } from "keyway-webauthn/playwright";

test.use({ securityKeySettings: { profile: "platform" } });
test("types", async ({ context, securityKey }) => {
  await using key = await Key.attached({
    askPin: ({ wrong }) => wrong ? null : "1234",
  });
  const user: User = await key.install(context, { unchecked: true });
  user.use(securityKey);
  const { response } = await key.get("{}", { origin: "https://example.com" });
  expect(response.signature.length).toBeGreaterThan(
    new KeywayError().code.length,
  );
  // @ts-expect-error: the origin is required.
  await securityKey.create({}, {});
  // @ts-expect-error: a context is no key.
  user.use(context);
});

test("the types of Passkey and check", async () => {
  const origin = "https://example.com";
  const [passkey] = await Passkey.create("{}", { origin });
  const [assertion] = await Passkey.getMany([[
    await Passkey.fromJSON(passkey.toJSON()),
    "{}",
  ]], { origin });
  const report = await check({
    beginRegistration: (visitor) => visitor.options,
    finishRegistration: (_visitor, _account, { id }) => Promise.resolve(id === assertion.id),
    beginSignIn: () => null,
    finishSignIn: (_visitor, account) => account,
  }, { origin, expect: { "cross-origin": "refuse" } });
  expect(report.cases[0].verdict).toBe("pass");
});
