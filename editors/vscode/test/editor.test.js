"use strict";
// The packaged extension in a real editor. SCREENSHOTS names a folder for a picture of each step.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { locate } = require("../src/locate");
const { Workbench, until } = require("./workbench");

const KERNEL = fs.readFileSync(path.join(__dirname, "twice.asc"), "utf8");
const extension = path.join(__dirname, "..", "ascendlint.vsix");
const find = (setting, searchPath = process.env.PATH) => locate({ setting, searchPath, trustedFolders: [] });
const needs = {
  "code-server (on PATH, or in CODE_SERVER)": find(process.env.CODE_SERVER || "code-server"),
  Chromium: ["chromium", "chromium-browser", "google-chrome"].map((name) => find(name)).find(Boolean),
  ascendlint: find("ascendlint"),
  "ascendlint.vsix (from `npm run package`)": fs.existsSync(extension),
};
const [codeServer, browser, ascendlint] = Object.values(needs);
const missing = Object.keys(needs).filter((name) => !needs[name]);

test("the extension in VS Code", { skip: missing.length > 0 && `not found: ${missing.join(", ")}` }, async (t) => {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "vscode-"));
  const project = path.join(home, "project"), file = path.join(project, "twice.asc");
  // The only ascendlint that the editor can find is the one in the project's virtual environment.
  const searchPath = process.env.PATH.split(path.delimiter).filter((x) => !find("ascendlint", x)).join(path.delimiter);
  fs.mkdirSync(path.join(project, ".venv", "bin"), { recursive: true });
  fs.symlinkSync(ascendlint, path.join(project, ".venv", "bin", "ascendlint"));
  fs.writeFileSync(file, KERNEL);

  const editor = new Workbench();
  t.after(async () => {
    await editor.stop();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  });
  await editor.start({ codeServer, browser, extension, home, searchPath });
  const { page } = editor;
  const squiggle = page.locator(".squiggly-error");

  // Each step builds on the one before it, so the first failure ends the test.
  async function step(name, action) {
    try {
      await action();
      t.diagnostic(`passed: ${name}`);
    } catch (error) {
      console.error(`failed: ${name}\n${await editor.state()}`);
      throw error;
    } finally {
      if (process.env.SCREENSHOTS) await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    }
  }

  await step("an untrusted workspace supplies no server", async () => {
    await editor.openFolder(project);
    await editor.openFile("twice.asc");
    await page.locator(".notifications-toasts").getByText("trust the workspace to use its .venv").waitFor();
    assert.equal(await squiggle.count(), 0);
  });

  await step("once it is trusted, the race is a diagnostic", async () => {
    await editor.command("Workspaces: Manage Workspace Trust");
    await page.getByRole("button", { name: /^Trust\b/ }).first().click();
    await page.getByText("You trust this folder").waitFor();
    await page.locator(".monaco-modal-editor-block").getByRole("button", { name: /^Close/ }).first().click();
    await editor.command("Notifications: Clear All Notifications");
    await squiggle.first().waitFor();
    await editor.command("Problems: Focus on Problems View");
    await page.locator(".markers-panel").getByText("race/read-after-write").first().waitFor();
  });

  await step("a hover gives the pipe and the bytes", async () => {
    const hover = page.locator(".monaco-hover:visible", { hasText: "runs on MTE2" });
    await editor.repeat(async () => {
      await editor.clickWord("DataCopy");
      await editor.command("Show or Focus Hover");
    }, hover);
    assert.match(await hover.first().innerText(), /writes in in UB: 1024 bytes/);
  });

  await step("a quick fix repairs the race", async () => {
    const fix = page.locator(".action-widget").getByText("Add the synchronisation that repairs");
    await editor.repeat(async () => {
      await editor.clickWord("Muls");
      await page.keyboard.press("Control+Period");
    }, fix);
    await page.keyboard.press("Enter");
    await page.locator(".view-line", { hasText: "WaitFlag<HardEvent::MTE2_V>" }).waitFor();
    await page.getByText("No problems have been detected").first().waitFor();
    assert.equal(fs.readFileSync(file, "utf8"), KERNEL);
  });

  await step("the report draws the unsaved text", async () => {
    await editor.command("ascendlint: Open Report");
    const report = page.frameLocator("iframe.webview").frameLocator("#active-frame");
    await report.locator("#lanes .event.work").first().waitFor();
    assert.deepEqual(await report.locator("text.lane").allTextContents(), ["S", "MTE2", "V", "MTE3"]);
    await until(async () => assert.match(await report.locator("#source").innerText(), /WaitFlag<HardEvent::MTE2_V>/));
  });
});
