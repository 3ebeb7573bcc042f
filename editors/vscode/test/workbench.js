"use strict";
// Runs VS Code (as code-server) on loopback with the packaged extension, and drives it in Chromium.

const { execFile, spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const { chromium } = require("playwright-core");

const PATIENCE = 300_000; // Milliseconds for any one step, on a machine that is busy.
const ATTEMPT = 20_000; // Then a key press that had no effect is repeated.
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

class Workbench {
  /** `home` takes all that the editor writes, and `searchPath` is its PATH. */
  async start({ codeServer, browser, extension, home, searchPath }) {
    const password = randomUUID();
    // conda's code-server runs the `node` on PATH, and needs the one that lies beside it.
    const PATH = [path.dirname(codeServer), searchPath].join(path.delimiter);
    const env = { HOME: home, PATH, PASSWORD: password, EXTENSIONS_GALLERY: "{}" };
    if (process.env.PYTHONPATH) env.PYTHONPATH = process.env.PYTHONPATH;
    const folders = ["--extensions-dir", path.join(home, "extensions"), "--user-data-dir", path.join(home, "data")];
    fs.mkdirSync(path.join(home, "data", "User"), { recursive: true });
    fs.writeFileSync(path.join(home, "data", "User", "settings.json"), JSON.stringify(SETTINGS));
    await promisify(execFile)(codeServer, [...folders, "--install-extension", extension], { env, timeout: PATIENCE });

    const flags = ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    this.log = "";
    this.logs = path.join(home, "data", "logs");
    this.server = spawn(codeServer, [...folders, ...flags], { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [this.server.stdout, this.server.stderr]) stream.on("data", (text) => (this.log += text));
    this.origin = await until(() => this.log.match(/listening on (http:\/\/127\.0\.0\.1:\d+)/)[1]);

    const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    this.browser = await chromium.launch({ executablePath: browser, args, timeout: PATIENCE });
    this.page = await this.browser.newPage({ viewport: { width: 1500, height: 900 }, locale: "en-US", reducedMotion: "reduce" });
    this.page.setDefaultTimeout(PATIENCE);
    await this.page.request.post(`${this.origin}/login`, { form: { password }, maxRedirects: 0, timeout: PATIENCE });
  }

  async openFolder(folder) {
    await this.page.goto(`${this.origin}/?folder=${encodeURIComponent(folder)}`, { waitUntil: "commit" });
  }

  async openFile(name) {
    const entry = this.page.locator(".explorer-folders-view").getByRole("treeitem", { name });
    await this.repeat(() => entry.dblclick(), this.page.locator(".editor-instance .view-line"));
  }

  /** Does `action` until `locator` shows. The editor drops keys that come before it is ready. */
  async repeat(action, locator) {
    await until(async () => {
      await action();
      await locator.first().waitFor({ timeout: ATTEMPT });
    });
  }

  /** Runs the entry of the command palette that has this title. */
  async command(title) {
    const entry = this.page.locator(".quick-input-list .monaco-list-row", { hasText: title });
    await this.repeat(async () => {
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(`>${title}`, { timeout: ATTEMPT });
    }, entry);
    await entry.first().click();
  }

  /** Puts the cursor on the first word of the source that is spelt so. */
  async clickWord(word) {
    await this.page.keyboard.press("Escape");
    const token = this.page.locator(".view-line span span", { hasText: new RegExp(`^\\s*${word}$`) });
    await token.first().click({ timeout: ATTEMPT, force: true });
  }

  /** What the page shows, and what the editor and the extension have logged. */
  async state() {
    const logs = fs.readdirSync(this.logs, { recursive: true }).filter((name) => /(exthost|ascendlint)\.log$/.test(name));
    const texts = logs.map((name) => fs.readFileSync(path.join(this.logs, name), "utf8"));
    return [await this.page.locator("body").innerText(), this.log, ...texts].join("\n");
  }

  async stop() {
    await this.browser?.close();
    if (this.server && this.server.exitCode === null && this.server.signalCode === null) {
      process.kill(-this.server.pid, "SIGKILL"); // Its whole process group.
      await once(this.server, "exit");
    }
  }
}

/** What `attempt` gives once it no longer throws. */
async function until(attempt) {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(250)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

module.exports = { Workbench, until };
