// Follows a run's page from under way to finished, then opens a page in each other state.
// A line on standard output asks the test to move the run on.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(`${process.env.LOADGATE_TEST_NODE_MODULES}/`)("playwright-core");
const [executablePath, link, file, hostileLine, token, states] = process.argv.slice(2);
const { origin } = new URL(link);
const args = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const browser = await chromium.launch({ executablePath, args, timeout: 120_000 });
const problems = [];

/**
 * @param {string} address
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function open(address, options) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 500 }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => {
    const url = request.url();
    if (url !== address && !url.startsWith(`${origin}/runs/`)) problems.push(`a request for ${url}`);
  });
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  await page.goto(address);
  return page;
}

/**
 * Checks that the page does not scroll sideways, and that nothing spills out of its card.
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
async function checkFits(page, name) {
  const { width } = page.viewportSize();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${name} scrolls sideways at ${width} px`);
  const spilling = await page.locator(".card, .callout, .endpoint").evaluateAll((cards) => {
    const spills = (card) => {
      const edge = card.getBoundingClientRect().right - parseFloat(getComputedStyle(card).paddingRight) + 1;
      return [...card.querySelectorAll(":scope > *, .machine td")].some((part) => part.checkVisibility() && part.getBoundingClientRect().right > edge);
    };
    return cards.filter(spills).map((card) => card.closest("[id]").id);
  });
  assert.deepEqual(spilling, [], `${name} spills at ${width} px`);
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
async function checkFitsUnfolded(page, name) {
  await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
  await checkFits(page, `${name}, unfolded,`);
}

/**
 * @param {import("playwright-core").Page} page
 * @param {{name: string, url: string, status: number, shows: string[]}} state
 */
async function checkState(page, { name, url, status, shows }) {
  assert.equal((await page.goto(url)).status(), status, name);
  const text = await page.locator("main").innerText();
  for (const part of shows) assert.ok(text.includes(part), `${name} does not show ${part}:\n${text}`);
  await checkLayout(page, name);
  await checkFitsUnfolded(page, name);
}

async function checkLayout(page, name) {
  for (const width of [1200, 360, 320]) {
    await page.setViewportSize({ width, height: 800 });
    await checkFits(page, name);
    const backgrounds = new Set();
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      const folder = process.env.LOADGATE_TEST_SCREENSHOTS;
      if (folder && width !== 360) await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png`, fullPage: true });
    }
    assert.equal(backgrounds.size, 2, `${name} has no dark mode`);
  }
}

const words = async (page) => (await page.locator("main").textContent()).replace(/\s/g, "");

async function checkFinished(page, name) {
  await page.locator("#logs-0 summary").press("Enter");
  assert.ok((await page.locator("#logs-0").innerText()).includes(hostileLine), "the log line is not shown as text");
  assert.equal(await page.locator("main script, main img, pre *").count(), 0);
  assert.match(await page.title(), /^Regression/);
  await page.locator("#cause a.cite").first().click();
  assert.match(await page.locator(":target").innerText(), /51 queries a request/);
  await checkLayout(page, name);
  await checkFitsUnfolded(page, name);
}

try {
  const still = await open(link, { javaScriptEnabled: false });
  assert.equal(await still.locator("h1").innerText(), "Measuring base against head");
  assert.ok(await still.locator("noscript a").isVisible());
  await still.close();

  const live = await open(link);
  await checkLayout(live, "live");
  await live.setViewportSize({ width: 1200, height: 500 });
  const summary = live.locator("#script-0 summary");
  await summary.press("Enter");
  await summary.evaluate((node) => node.scrollIntoView({ block: "center" }));
  const top = (await summary.boundingBox()).y;
  for (const [request, sign] of [["measure", "#step-preflight.current"], ["finish", "main:not([data-live])"]]) {
    console.log(request);
    await live.locator(sign).waitFor();
    assert.ok(await live.locator("#endpoint-1 svg.plot").first().isVisible());
    assert.ok(await summary.evaluate((node) => node === document.activeElement && node.parentElement.open), "focus or an open section was lost");
    assert.ok(Math.abs((await summary.boundingBox()).y - top) < 100, "the page moved under its reader");
  }
  assert.match(await live.title(), /^Regression/);

  const finished = await open(link);
  assert.equal(await words(live), await words(finished), "the updated page differs from a fresh one");
  await checkFinished(finished, "finished");
  await finished.getByText("History of this endpoint").first().click();
  await finished.getByRole("heading", { name: "History of GET /items" }).waitFor();
  await checkLayout(finished, "history");
  await checkFinished(await open(pathToFileURL(file).href), "file");

  const operator = await open(`${origin}/runs/`, { httpCredentials: { username: "operator", password: token } });
  await checkLayout(operator, "operator");
  await operator.locator("#recent a").click();
  await operator.locator("#cause").waitFor();
  assert.deepEqual(problems, []);

  const tab = await browser.newPage({ reducedMotion: "reduce" });
  tab.setDefaultTimeout(120_000);
  for (const state of JSON.parse(states)) await checkState(tab, state);
} finally {
  await browser.close();
}
