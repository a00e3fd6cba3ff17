// The fixtures for Playwright Test, and the `User` behind them. test_node_package.py runs this beside the package.
import { expect, test } from "keyway-webauthn/playwright";

/** Calls a function of the test pages' accounts.js. */
const call = (page, action) => page.evaluate(`import("/accounts.js").then((module) => module.${action})`);

test.use({ securityKeySettings: { pin: "1234" } });

test("keys are swapped, and autofill is apart from the button", async ({ page, securityKeyUser, makeSecurityKey }) => {
  await page.goto("/");
  for (const name of ["alice", "bob"]) await call(page, `register("${name}")`);
  securityKeyUser.choose("bob");
  expect(await call(page, "signIn()")).toBe("id of bob");
  expect(await call(page, "startAutofill()")).toBe("pending");
  securityKeyUser.autofill("alice");
  expect(await call(page, "autofilled()")).toBe("id of alice");

  const other = await makeSecurityKey({ pin: "5678" });
  await other.control("presence", "wait");
  expect(await other.install(page.context())).toBe(securityKeyUser);
  const registration = call(page, 'register("carol")');
  await expect.poll(async () => (await other.control("status")).waitingForTouch).toBe(true);
  const third = await makeSecurityKey({ pin: "5678" });
  securityKeyUser.use(third);
  await registration;
  securityKeyUser.choose(null);
  expect(await call(page, "signIn()")).toBe("id of carol");
  expect((await other.control("status")).waitingForTouch).toBe(false);
  expect(securityKeyUser.requests.map(({ method, result }) => result && method))
    .toEqual(["create", "create", "get", "autofill", "create", "get"]);
});

test("an unchecked fault reaches the page", async ({ page, context, securityKey }) => {
  await page.goto("/");
  await call(page, 'register("alice")');
  await securityKey.control("fault", "no-verification");
  expect(await call(page, "signIn()")).toBe("NotAllowedError");
  await securityKey.install(context, { unchecked: true });
  await securityKey.control("fault", "no-verification");
  expect(await call(page, "signIn()")).toBe("id of alice, not verified");
});

test("this fails, to show the key's log", async ({ page, securityKey }) => {
  await securityKey.control("presence", "deny");
  await page.goto("/");
  await call(page, 'register("alice")');
});
