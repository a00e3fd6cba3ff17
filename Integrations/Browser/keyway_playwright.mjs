// Gives Playwright's pages Keyway's virtual key: `await install(context)`.
//
// Printed by `keyway virtual browser playwright-js`. Run the tests with `keyway virtual run -- npx playwright test`.
import { spawn, spawnSync } from "node:child_process";
import process from "node:process";

// `keyway virtual browser` puts the text of page.js here.
const pageScript = "@page.js@";

const command = ["keyway", ["virtual", "browser", "answer"]];

/**
 * Has the key of KEYWAY_DEVICE answer the context's pages.
 *
 * @param {import("playwright-core").BrowserContext} context
 * @param {{env?: Record<string, string>}} [options] `env` adds to the environment that `keyway` gets.
 * @returns {Promise<void>}
 */
export async function install(context, { env } = {}) {
  const environment = () => ({ ...process.env, ...env });
  requireVirtualKey(environment());

  // The frame that each running `keyway` process works for.
  const frameOf = new Map();
  const cancel = (...frames) => frameOf.forEach((frame, child) => frames.includes(frame) && child.kill());

  function answer({ frame }, request) {
    if (request === "cancel") {
      cancel(frame);
      // No answer: Playwright would deliver it as a user gesture, which every new page would then have had.
      return new Promise(() => {});
    }
    const child = spawn(...command, { env: environment(), stdio: ["pipe", "pipe", "inherit"] });
    frameOf.set(child, frame);
    return outputOf(child, JSON.stringify({ request, frames: urls(frame) })).finally(() => frameOf.delete(child));
  }

  function watch(page) {
    page.on("framedetached", cancel);
    page.on("close", () => cancel(...page.frames()));
    page.on("crash", () => cancel(...page.frames()));
  }

  context.pages().forEach(watch);
  context.on("page", watch);
  context.on("close", () => cancel(...frameOf.values()));
  await context.exposeBinding("keywayBridge", answer);
  await context.addInitScript(pageScript);
  // This fails in a frame that is navigating, whose next document gets the script.
  await Promise.allSettled(context.pages().flatMap((page) => page.frames()).map((frame) => frame.evaluate(pageScript)));
}

/** Fails now, and not in some page later, unless `keyway` runs and its key is virtual. */
function requireVirtualKey(env) {
  const input = JSON.stringify({ request: JSON.stringify({ method: "isPlatformKey" }), frames: [] });
  const { error, status, stderr } = spawnSync(...command, { env, input, encoding: "utf8" });
  if (status !== 0) throw stderr ? new Error(stderr.trim()) : error ?? new Error("keyway was killed");
}

function outputOf(child, input) {
  return new Promise((resolve, reject) => {
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text) => output += text);
    child.on("error", reject).on("close", () => resolve(output));
    // A process that is cancelled may not read its input.
    child.stdin.on("error", () => {}).end(input);
  });
}

/** The address of the frame, and of each frame around it. */
function urls(frame) {
  return frame ? [frame.url(), ...urls(frame.parentFrame())] : [];
}
