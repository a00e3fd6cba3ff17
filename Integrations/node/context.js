// Connects the page script to a `User`, under Playwright.

import { badInput } from "./error.js";
import { Handle } from "./handle.js";
import { User } from "./user.js";

/**
 * What this needs of Playwright's classes, whichever package they come from.
 * @typedef {{url(): string, parentFrame(): Frame | null, evaluate(script: string): Promise<unknown>}} Frame
 * @typedef {{frames(): Frame[], on(event: any, listener: (subject: any) => void): unknown}} Page
 * @typedef {object} Context
 * @property {() => Page[]} pages
 * @property {Page["on"]} on
 * @property {(name: string, callback: (source: any, ...parameters: any[]) => any) => Promise<unknown>} exposeBinding
 * @property {(script: string) => Promise<unknown>} addInitScript
 */

/** @type {WeakMap<Context, Promise<User>>} */
const userOf = new WeakMap();

/**
 * Has the key answer the context's pages, in place of any that did before.
 *
 * @param {Context} context
 * @param {object} key
 * @param {boolean} unchecked
 * @returns {Promise<User>}
 */
export async function installInContext(context, key, unchecked) {
  Handle.of(key);
  if (!context?.pages) throw badInput("install takes a BrowserContext of Playwright, such as page.context()");
  const installed = userOf.get(context) ?? connect(context, key, unchecked);
  userOf.set(context, installed);
  const user = await installed;
  User.bridge(user).reinstall(key, unchecked);
  return user;
}

/** @type {typeof installInContext} */
async function connect(context, key, unchecked) {
  const { script } = await Handle.of(key).connection.call("page.script", {});
  const user = new User(key, unchecked);
  const { ask, cancel } = User.bridge(user);

  /** @param {Page} page */
  function watch(page) {
    page.on("framedetached", (detached) => cancel((frame) => frame === detached));
    for (const event of ["close", "crash"]) page.on(event, () => cancel((frame) => page.frames().includes(frame)));
  }

  context.pages().forEach(watch);
  context.on("page", watch);
  context.on("close", () => cancel(() => true));
  await context.exposeBinding("keywayBridge", ({ frame }, request) => {
    if (request !== "cancel") return ask(frame, urls(frame), request);
    cancel((other) => other === frame);
    // No answer: Playwright would deliver it as a user gesture, which every new page would then have had.
    return new Promise(() => {});
  });
  await context.addInitScript(script);
  // This fails in a frame that is navigating, whose next document gets the script.
  await Promise.allSettled(context.pages().flatMap((page) => page.frames()).map((frame) => frame.evaluate(script)));
  return user;
}

/**
 * The address of the frame, and of each frame around it.
 * @param {Frame | null} frame
 * @returns {string[]}
 */
function urls(frame) {
  return frame ? [frame.url(), ...urls(frame.parentFrame())] : [];
}
