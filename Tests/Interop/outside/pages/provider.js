// A page that upgrades its user to a passkey, and later withdraws it.
import { create, discoverable, get, outcomes, text } from "./common.js";

const rpId = location.hostname;
const userId = btoa("id of alice").replaceAll("=", "");
const signIn = async () => text((await get()).response.userHandle);
const accept = (allAcceptedCredentialIds) =>
  PublicKeyCredential.signalAllAcceptedCredentials({ rpId, userId, allAcceptedCredentialIds });

export async function run() {
  const upgraded = await create({ authenticatorSelection: { residentKey: "required" } }, { mediation: "conditional" });
  return outcomes({
    "capability": async () => (await PublicKeyCredential.getClientCapabilities()).conditionalCreate,
    "presence and verification": () => new Uint8Array(upgraded.response.getAuthenticatorData())[32] & 0x05,
    "listed": () => accept([upgraded.id]).then(signIn),
    "malformed signal": () => accept(["not base64url!"]),
    "not listed": () => accept([]).then(signIn),
    "unknown": async () => {
      await PublicKeyCredential.signalUnknownCredential({ rpId, credentialId: (await create(discoverable)).id });
      return signIn();
    },
  });
}
