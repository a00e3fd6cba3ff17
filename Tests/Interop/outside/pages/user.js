// What the user and the key do, as a page sees it. The test's server passes /control on to the key.
import { addFrame, create, discoverable, get, inFrame, naming, outcome, outcomes, sleep, text } from "./common.js";

const control = async (action) => (await fetch(`/control?${encodeURIComponent(action)}`)).json();
const who = async (request) => text((await request).response.userHandle);
const signIn = (outer) => who(get({ userVerification: "required" }, outer));
const autofill = (signal) => signIn({ mediation: "conditional", signal });
const isPending = (request) => Promise.race([request.then(() => false, () => false), sleep(700).then(() => true)]);

/** Waits until the key is, or is no longer, asking for a touch. */
export async function untilWaiting(isWaiting) {
  while ((await control("status")).waitingForTouch !== isWaiting) await sleep(20);
  return true;
}

/** Starts a request that waits for a touch. The result holds its outcome. */
export async function startWaiting(start = signIn) {
  await control("presence wait");
  const result = outcome(start);
  await untilWaiting(true);
  return { result };
}

async function after(action, request) {
  await control(action);
  return request();
}

export async function run() {
  const alice = await create(discoverable);
  return outcomes({
    "one account": signIn,
    "refusal": () => after("presence deny", signIn),
    "timeout": () => after("presence wait", () => get({ timeout: 300 })),
    "late touch": async () => {
      const { result } = await startWaiting();
      return after("touch", () => result);
    },
    "abort frees the key": async () => {
      const controller = new AbortController();
      const { result } = await startWaiting(() => signIn({ signal: controller.signal }));
      controller.abort();
      return [await result, await untilWaiting(false)];
    },
    "removing a frame frees the key": async () => {
      const frame = await addFrame(location.hostname);
      await startWaiting(() => inFrame(frame, "get", alice.rawId));
      frame.remove();
      return untilWaiting(false);
    },
    "closing a window frees the key": async () => {
      const popup = open("/frame.html");
      while (!popup.onmessage) await sleep(20);
      await startWaiting(() => inFrame({ contentWindow: popup }, "get", alice.rawId));
      popup.close();
      return untilWaiting(false);
    },
    "second request": async () => {
      const { result } = await startWaiting();
      const second = outcome(signIn);
      await Promise.race([result, second]);
      await control("presence approve");
      await control("touch");
      return [await result, await second];
    },
    "fault": () => after("fault error 0x7f on getAssertion", signIn),
    "full key": () => after("fault full-store", () => create(discoverable, {}, "carol")),
    "zero counter": async () => {
      const { response } = await after("fault zero-counter", () => get({ allowCredentials: naming(alice) }));
      return new DataView(response.authenticatorData).getUint32(33);
    },
    "unplugged": () => after("unplug", () => get({ timeout: 300 })),
    "plugged in late": async () => {
      const request = signIn();
      return [await isPending(request), await after("plug", () => request)];
    },
    "autofill, aborted for a dialog": async () => {
      const controller = new AbortController();
      const request = autofill(controller.signal);
      const wasPending = await isPending(request);
      controller.abort();
      return [wasPending, await signIn(), await outcome(() => request)];
    },
    "two accounts, no pick": () => create(discoverable, {}, "bob").then(() => signIn()),
    "autofill, picked late": async () => {
      const request = autofill();
      history.pushState(null, "", "#within-the-page");
      return [await isPending(request), await after("account bob", () => request)];
    },
    "two accounts, picked": () => after("account alice", signIn),
  });
}
