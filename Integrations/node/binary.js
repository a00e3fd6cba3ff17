// Finds the `keyway` command.

import { existsSync } from "node:fs";
import process from "node:process";
import { fileURLToPath } from "node:url";

/**
 * KEYWAY_BINARY if it is set, or else the command that was installed with this package, or else the one on PATH.
 * @returns {string}
 */
export function command() {
  const carried = fileURLToPath(new URL("bin/keyway", import.meta.url));
  return process.env.KEYWAY_BINARY ||
    (existsSync(carried) ? carried : "keyway");
}
