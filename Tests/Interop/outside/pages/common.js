// What the test pages and their frames share.

export const bytes = (text) => new TextEncoder().encode(text);
export const text = (buffer) => new TextDecoder().decode(buffer);
export const clientData = (credential) => JSON.parse(text(credential.response.clientDataJSON));
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const creationOptions = (changes = {}, name = "alice") => ({
  challenge: bytes("a challenge"),
  rp: { name: "Example" },
  user: { id: bytes(`id of ${name}`), name, displayName: name.toUpperCase() },
  pubKeyCredParams: [{ type: "public-key", alg: -7 }],
  ...changes,
});
export const discoverable = { authenticatorSelection: { residentKey: "required", userVerification: "required" } };
export const naming = ({ rawId }) => [{ type: "public-key", id: rawId }];

export const create = (changes, outer, name) =>
  navigator.credentials.create({ publicKey: creationOptions(changes, name), ...outer });
export const get = (changes, outer) =>
  navigator.credentials.get({ publicKey: { challenge: bytes("a challenge"), ...changes }, ...outer });

/** The value of `action`, or the name of what it throws. */
export async function outcome(action, describe = (error) => error.name ?? error) {
  try {
    return await action();
  } catch (error) {
    return describe(error);
  }
}

/** Runs the named actions in turn, and gives the outcome of each. */
export async function outcomes(actions, describe) {
  const found = {};
  for (const [name, action] of Object.entries(actions)) found[name] = await outcome(action, describe);
  return found;
}

/** Adds a frame that shows frame.html from `host`, and waits until that listens. */
export function addFrame(host, attributes = {}) {
  const frame = document.createElement("iframe");
  if (host) frame.src = `http://${host}:${location.port}/frame.html`;
  for (const [name, value] of Object.entries(attributes)) frame.setAttribute(name, value);
  return new Promise((resolve) => {
    frame.onload = () => resolve(frame);
    document.body.append(frame);
  });
}

/** Has a frame perform one of the actions of frame.js, and gives the outcome. */
export function inFrame(frame, ...action) {
  const { port1, port2 } = new MessageChannel();
  frame.contentWindow.postMessage(action, "*", [port2]);
  return new Promise((resolve) => port1.onmessage = ({ data }) => resolve(data));
}
