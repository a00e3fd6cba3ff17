// The connection that serves this whole process.

import { command } from "./binary.js";
import { Connection } from "./connection.js";

/** @type {Connection | undefined} */
let connection;

/** Starts `keyway rpc` at first use, and after it has died. */
export function shared() {
  if (!connection || connection.failure) connection = new Connection(command());
  return connection;
}
