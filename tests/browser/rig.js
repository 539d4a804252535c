// Gives a test a real daemon, and a page in headless Chromium that is signed in to it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const build = process.env.G_TEST_BUILDDIR;
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});

after(() => browser.close());

class Daemon {
  folder = mkdtempSync(join(tmpdir(), "rota-page-"));
  options = {
    cwd: this.folder,
    encoding: "utf8",
    env: {
      ...process.env,
      TZ: "UTC",
      ROTA_FILE: "rota.yaml",
      ROTA_STATE: join(this.folder, "state"),
      ROTA_PLUGIN_PATH: join(build, "tests/plugins/.libs"),
    },
  };

  write(name, text = "") {
    writeFileSync(join(this.folder, name), text);
  }

  configure(jobs, settings = {}) {
    this.write("rota.yaml", JSON.stringify({ ...settings, jobs, web: { "token-file": "token" } }));
  }

  /** A second start takes the port of the first. */
  async start(...flags) {
    const port = this.url ? new URL(this.url).port : "0";
    let log = "";

    this.process = spawn(join(build, "rota"), ["run", "--web", port, ...flags], this.options);
    this.exit = once(this.process, "exit");
    await new Promise((resolve, reject) => {
      this.process.stderr.on("data", (piece) => (log += piece).includes("is ready") && resolve());
      this.exit.then(() => reject(new Error(log)));
    });
    this.url = /http:\S+\//.exec(log)[0];
  }

  async stop() {
    this.process.kill("SIGINT");
    assert.deepEqual(await this.exit, [0, null]);
  }

  rota(...words) {
    return execFileSync(join(build, "rota"), words, this.options).trim();
  }
}

export const TOKEN = "the-token-of-this-test";

/** The test also fails if the page throws, breaks its policy or asks any other server. */
export function pageTest(name, { jobs, settings, flags = [], browsing = {} }, body) {
  test(name, async () => {
    const daemon = new Daemon();
    const context = await browser.newContext({ locale: "en-US", ...browsing });
    const page = await context.newPage();
    const faults = [];

    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()),
    );
    page.on(
      "request",
      (request) => request.url().startsWith(daemon.url) || faults.push(request.url()),
    );
    daemon.write("token", TOKEN);
    daemon.configure(jobs, settings);
    try {
      await daemon.start(...flags);
      await page.goto(flags.length ? `${daemon.url}#token=${TOKEN}` : daemon.rota("web"));
      await page.locator("main .card").first().waitFor();
      await body(page, daemon);
      assert.deepEqual(faults, []);
    } finally {
      await context.close();
      await daemon.stop();
      rmSync(daemon.folder, { recursive: true });
    }
  });
}

/** Waits until an element that the selector finds has the text. */
export function sees(page, selector, text) {
  return page.locator(selector, { hasText: text }).first().waitFor();
}
