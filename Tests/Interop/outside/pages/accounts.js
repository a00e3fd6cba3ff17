// A sign-in page's three parts: registration, the button and autofill.
import { create, discoverable, get, outcome, sleep, text } from "./common.js";

export const register = async (name) => (await create(discoverable, {}, name)).id;

export const signIn = (outer) =>
  outcome(async () => {
    const { response } = await get({ userVerification: "required" }, outer);
    return text(response.userHandle) + (new Uint8Array(response.authenticatorData)[32] & 4 ? "" : ", not verified");
  });

/** The request is kept on the document, since Firefox gives each script of Selenium its own modules. */
export function startAutofill() {
  document.autofill = signIn({ mediation: "conditional" });
  return Promise.race([document.autofill, sleep(500).then(() => "pending")]);
}

export const autofilled = () => document.autofill;
