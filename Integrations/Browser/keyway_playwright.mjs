// Gives Playwright's pages Keyway's virtual key: `await install(context)`.
//
// Printed by `keyway virtual browser playwright-js`. Run the tests with `keyway virtual run -- npx playwright test`.

import process from "node:process";
import { Connection } from "../node/connection.js";
import { installInContext } from "../node/context.js";
import { Handle, handles } from "../node/handle.js";

/**
 * Has the key of KEYWAY_DEVICE answer the context's pages, through the `keyway` on PATH.
 *
 * @param {Parameters<typeof installInContext>[0]} context
 * @param {{env?: Record<string, string>, unchecked?: boolean}} [options] `env` adds to the environment of `keyway`.
 */
export async function install(context, { env, unchecked = false } = {}) {
  const environment = { ...process.env, ...env };
  const connection = new Connection("keyway", environment);
  try {
    const key = await connection.call("key.attached", {
      device: environment.KEYWAY_DEVICE || undefined,
      virtualOnly: true,
    });
    handles.set(key, new Handle(connection, key.key, {}, { pin: environment.KEYWAY_PIN || undefined }));
    const user = await installInContext(context, key, unchecked);
    context.on("close", () => connection.stop("the browser has closed", undefined, "cancelled"));
    return user;
  } catch (error) {
    connection.stop("the adapter was not installed");
    throw error;
  }
}
