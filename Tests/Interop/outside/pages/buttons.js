// The page that the manual's examples drive.
import { register, signIn } from "./accounts.js";

const [first, second, output] = document.querySelectorAll("button, output");
first.onclick = () => register("alice").then(() => output.value = "Registered");
second.onclick = () => signIn().then((outcome) => output.value = outcome);
