// The frame rules. The page is at site.localhost, and its credential serves the hosts under that name too.
import { addFrame, create, inFrame, outcomes } from "./common.js";

const mayGet = { allow: "publickey-credentials-get" };
const mayCreate = { allow: "publickey-credentials-create" };
const other = "other.site.localhost";

export async function run() {
  const { rawId } = await create();
  const getIn = async (host, attributes) => inFrame(await addFrame(host, attributes), "get", rawId);
  const createIn = async (host, attributes) => inFrame(await addFrame(host, attributes), "create");
  const getInNested = async (outer, inner) =>
    inFrame(await addFrame(other, outer), "nest", "site.localhost", inner, "get", rawId);
  const found = await outcomes({
    "get, same origin": () => getIn("site.localhost"),
    "create, same origin": () => createIn("site.localhost"),
    "get, same origin, forbidden": () => getIn("site.localhost", { allow: "publickey-credentials-get 'none'" }),
    "get, srcdoc": () => getIn(null, { srcdoc: '<script type="module" src="/frame.js"></script>' }),
    "get, sandboxed": () => getIn("site.localhost", { sandbox: "allow-scripts", allow: "publickey-credentials-get *" }),
    "get, not allowed": () => getIn(other),
    "get, allowed": () => getIn(other, mayGet),
    "get, only create allowed": () => getIn(other, mayCreate),
    "get, another site's rp id": () => getIn("elsewhere.localhost", mayGet),
    "get, own origin inside another": () => getInNested(mayGet, mayGet),
    "get, allowed by a frame that is not": () => getInNested({}, mayGet),
    "create, not allowed": () => createIn(other),
    "create, allowed but not clicked": () => createIn(other, mayCreate),
  });
  document.body.replaceChildren();
  await addFrame(other, { id: "clicked", ...mayCreate });
  return found;
}

/** A click on the frame allows one registration. */
export function afterClick() {
  const createInFrame = () => inFrame(document.getElementById("clicked"), "create");
  return outcomes({ "create, allowed and clicked": createInFrame, "create, the click used up": createInFrame });
}
