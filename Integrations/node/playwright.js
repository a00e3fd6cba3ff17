// Playwright Test with fixtures for security keys. playwright.d.ts describes them.

import { createRequire } from "node:module";
import { Key } from "./key.js";

/** @import * as api from "./playwright.d.ts" */

/** Playwright Test comes in two packages, and a project has either. @returns {typeof import("@playwright/test")} */
function playwrightTest() {
  const require = createRequire(import.meta.url);
  try {
    require.resolve("@playwright/test");
  } catch {
    return require("playwright/test");
  }
  return require("@playwright/test");
}

const base = playwrightTest();

export const expect = base.expect;

/** @type {typeof api.test} */
export const test = base.test.extend(
  /** @type {import("@playwright/test").Fixtures<api.KeywayFixtures, object, api.BaseFixtures>} */ ({
    securityKeySettings: [{}, { option: true }],

    // deno-lint-ignore no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async makeSecurityKey({}, use, testInfo) {
      /** @type {Key[]} */
      const keys = [];
      await use(async (settings) => {
        const key = await Key.create(settings);
        keys.push(key);
        return key;
      });
      for (const [index, key] of keys.entries()) {
        if (testInfo.status !== testInfo.expectedStatus) {
          const log = await key.control("log").catch(() => []);
          const body = log.slice(-30).map((/** @type {object} */ entry) => JSON.stringify(entry)).join("\n");
          await testInfo.attach(`log of security key ${index + 1}`, { body, contentType: "text/plain" });
        }
        await key.close();
      }
    },

    async securityKey({ context, makeSecurityKey, securityKeySettings }, use) {
      const key = await makeSecurityKey(securityKeySettings);
      await key.install(context);
      await use(key);
    },

    async securityKeyUser({ context, securityKey }, use) {
      await use(await securityKey.install(context));
    },
  }),
);
