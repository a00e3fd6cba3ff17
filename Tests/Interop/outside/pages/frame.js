// Performs a ceremony when the page around this frame asks for one.
import { addFrame, clientData, create, get, inFrame, naming, outcome } from "./common.js";

function origins(credential) {
  const { origin, crossOrigin, topOrigin = null } = clientData(credential);
  return { origin, crossOrigin, topOrigin };
}

const actions = {
  create: async (changes) => origins(await create(changes)),
  get: async (rawId) => origins(await get({ rpId: "site.localhost", allowCredentials: naming({ rawId }) })),
  nest: async (host, attributes, ...action) => inFrame(await addFrame(host, attributes), ...action),
};

globalThis.onmessage = async ({ data: [name, ...parameters], ports: [port] }) =>
  port.postMessage(await outcome(() => actions[name](...parameters)));
