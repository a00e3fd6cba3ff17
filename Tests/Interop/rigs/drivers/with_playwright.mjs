// Runs steps in Chromium through Playwright's JavaScript library, whose folder is the argument.
import process from "node:process";
import { json } from "node:stream/consumers";
import { install } from "./keyway-playwright.mjs";

const { chromium } = await import(`${process.argv[2]}/index.mjs`);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const context = await browser.newContext();
  await install(context);
  const page = await context.newPage();
  const values = [];
  for (const [name, ...parameters] of await json(process.stdin)) {
    const value = await page[name === "wait" ? "waitForSelector" : name](...parameters);
    if (name === "evaluate") values.push(value);
  }
  console.log(JSON.stringify(values));
} finally {
  await browser.close();
}
