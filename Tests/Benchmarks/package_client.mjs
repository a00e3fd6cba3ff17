// Does the job in its argument with the Node package, and prints the figures. package_client.py does the same.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import process from "node:process";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Key } from "../../Integrations/node/index.js";

const origin = "https://example.com";
const challenge = "c2VydmVyLW5vbmNlLTAwMQ";

/** Returns the user id. */
async function register(key, name) {
  const user = { id: randomBytes(18).toString("hex"), name };
  const authenticatorSelection = { residentKey: "required" };
  await key.create({
    challenge,
    rp: {},
    user,
    pubKeyCredParams: [],
    authenticatorSelection,
  }, { origin });
  return user.id;
}

async function time(
  { pin, accounts, options, calls, command: [program, ...words] },
) {
  const [key, times, processTimes] = [await Key.create({ pin }), [], []];
  const account = await register(key, "user0");
  for (let number = 1; number < accounts; number++) {
    await register(key, `user${number}`);
  }
  while (times.length < calls) {
    if (times.length % 40 === 0) {
      const start = performance.now();
      JSON.parse(
        execFileSync(program, words, {
          input: JSON.stringify(options),
          stdio: "pipe",
        }),
      );
      processTimes.push(performance.now() - start);
    }
    const start = performance.now();
    await key.get(options, { origin, account });
    times.push(performance.now() - start);
  }
  const median = (list) => list.sort((a, b) => a - b)[list.length >> 1];
  return { call: median(times), process: median(processTimes) };
}

/** What is still in use. V8 grows its heap as it sees fit, so the resident size would say little. */
function ownMegabytes() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  const { heapUsed, external } = process.memoryUsage();
  return (heapUsed + external) / 1e6;
}

function childMegabytes() {
  const child = Number(readFileSync("/proc/thread-self/children", "utf8"));
  return readFileSync(`/proc/${child}/status`, "utf8").match(
    /VmRSS:\s*(\d+)/,
  )[1] * 1024 / 1e6;
}

async function memory({ ceremonies, keys }) {
  const [sizes, total] = [{ client: [], keyway: [] }, ceremonies * keys];
  for (let done = 0; done < total;) {
    const key = await Key.create();
    await register(key, "alice");
    do {
      await key.get({ challenge }, { origin });
      if (![Math.floor(total / 5), total].includes(++done)) continue;
      sizes.client.push(ownMegabytes());
      sizes.keyway.push(childMegabytes());
    } while (done % ceremonies);
    await key.close();
  }
  return sizes;
}

const job = JSON.parse(process.argv[2]);
console.log(JSON.stringify(await { time, memory }[job.job](job)));
