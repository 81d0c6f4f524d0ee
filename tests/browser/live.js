// Uses the demo's live page in Chromium. Usage: node live.js URL [DOCS_FOLDER], which retakes the manual's pictures.

import assert from "node:assert/strict";
import { launch, watched } from "./browser.js";

const [url, docs] = process.argv.slice(2);
const browser = await launch();

/** How many of the body's pixels have the measured colour, and how high they are on average. */
function measuredPixels() {
  const canvas = document.getElementById("body");
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
  let [count, rows] = [0, 0];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] === 255 && data[at + 1] > data[at] + 50) [count, rows] = [count + 1, rows + at / 4 / width];
  }
  return { count, row: rows / count };
}

try {
  const faults = [];
  const page = await watched(browser, url, faults);
  let hangUp;
  await page.routeWebSocket("**/live", (socket) => {
    socket.connectToServer();
    hangUp = () => socket.close();
  });
  await page.goto(url);

  await page.getByText("Live", { exact: true }).waitFor();
  assert(await page.getByText("Simulated motion").isVisible());
  await page.locator("#sensors .streaming").nth(5).waitFor();
  await page.locator("#shares .chosen").waitFor();
  assert.equal(await page.locator("#manifolds canvas").count(), 11);

  const first = await page.evaluate(measuredPixels);
  assert(first.count > 2000, `only ${first.count} pixels show measured limbs`);
  for (let tries = 0; Math.abs((await page.evaluate(measuredPixels)).row - first.row) < 10; tries++) {
    assert(tries < 300, "the body does not move");
    await page.waitForTimeout(100);
  }

  if (docs) {
    await page.locator("#activity", { hasText: "Walking" }).waitFor();
    await page.waitForTimeout(4000);
    await page.screenshot({ path: `${docs}/screenshot.png` });
  }

  const trace = page.locator(".trace").first();
  await trace.getByRole("combobox").selectOption("trunk_flexion");
  await trace.getByText(/^-?\d+° ± \d+° inferred$/).waitFor();

  await page.setViewportSize({ width: 360, height: 740 });
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "a narrow window scrolls sideways");

  // Once the session has ended the body holds still, so only turning it changes the picture.
  await hangUp();
  await page.getByText("The session has ended").waitFor();
  const picture = () =>
    page.evaluate(async () => {
      await new Promise(requestAnimationFrame);
      return document.getElementById("body").toDataURL();
    });
  const angled = await picture();
  await page.locator("#body").press("ArrowLeft");
  assert(angled !== (await picture()), "the arrow key did not turn the body");
  await page.getByRole("button", { name: "Angled" }).click();
  assert(angled === (await picture()), "the button did not restore the view");
  await page.locator("#body").dragTo(page.locator("#doing"), { force: true });
  assert(angled !== (await picture()), "dragging did not turn the body");

  // The demo's two ends, with the simulated patient's history.
  const [homeUrl, clinicUrl] = await page.locator("#links a").evaluateAll((links) => links.map((link) => link.href));
  await page.close();
  const clinic = await watched(browser, clinicUrl, faults);
  await clinic.goto(clinicUrl);
  await clinic.getByRole("button", { name: "Log in" }).click();
  await clinic.getByRole("row", { name: /patient B.*16 days ago/ }).waitFor();
  await clinic.getByRole("link", { name: "Simulated patient A" }).click();
  await clinic.getByRole("link", { name: "Replay" }).nth(8).waitFor();
  if (docs) await clinic.screenshot({ path: `${docs}/guides/clinician.png` });
  await clinic.goto(await clinic.getByRole("link", { name: "Progress report" }).evaluate((link) => link.href));
  await clinic.getByRole("row", { name: /Knee flexion range, right.*rose/ }).first().waitFor();
  assert.equal(await clinic.getByRole("row", { name: /Knee flexion range, left.*(rose|fell)/ }).count(), 0);
  const home = await watched(browser, homeUrl, faults);
  await home.goto(homeUrl);
  await home.getByText("Knee bends, right side: 1 set of 5").first().waitFor();
  if (docs) {
    await home.setViewportSize({ width: 1280, height: 720 });
    await home.waitForTimeout(1000);
    await home.getByRole("button", { name: "Start today's exercises" }).click();
    await home.getByRole("heading", { name: "Put on your sensors" }).waitFor();
    await home.waitForTimeout(1000);
    await home.getByRole("button", { name: "They are on" }).click();
    await home.getByRole("heading", { name: "Knee bends" }).waitFor();
    await home.waitForTimeout(8000);
    await home.screenshot({ path: `${docs}/guides/patient.png` });
  }

  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
