import type * as playwright from "@playwright/test";
import type { Key, User, VirtualKeySettings } from "./index.d.ts";

export interface KeywayFixtures {
  /** A fresh virtual key, which answers the pages of the test's context. */
  securityKey: Key;
  /** The person who holds `securityKey`. */
  securityKeyUser: User;
  /** The settings of `securityKey`, for `test.use`. */
  securityKeySettings: VirtualKeySettings;
  /** Makes more keys, and closes them after the test. */
  makeSecurityKey: (settings?: VirtualKeySettings) => Promise<Key>;
}

export type BaseFixtures = playwright.PlaywrightTestArgs & playwright.PlaywrightTestOptions;

export const test: playwright.TestType<
  BaseFixtures & KeywayFixtures,
  playwright.PlaywrightWorkerArgs & playwright.PlaywrightWorkerOptions
>;
export const expect: typeof playwright.expect;
