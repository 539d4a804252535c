// Gives a test a real daemon, and a page in a headless browser that is signed in to it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium, firefox } from "playwright-core";

const build = process.env.G_TEST_BUILDDIR;

export const TOKEN = "the-token-of-this-test";
export const YEARLY = "0 0 1 1 *";

const LAUNCHERS = {
  chromium: () =>
    chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--disable-quic"],
    }),

  // This channel speaks WebDriver BiDi, and so needs no patched build.
  firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX }),
};

/** Each is started when a test first needs it, and then shared. */
const browsers = {};

after(() => Promise.all(Object.values(browsers).map(async (browser) => (await browser).close())));

class Daemon {
  folder = mkdtempSync(join(tmpdir(), "rota-page-"));
  options = {
    cwd: this.folder,
    encoding: "utf8",
    stdio: "pipe",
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
    const web = { "token-file": "token", ...settings.web };

    this.write("rota.yaml", JSON.stringify({ ...settings, jobs, web }));
  }

  /** A second start takes the port of the first. */
  async start(...flags) {
    const port = this.url ? new URL(this.url).port : "0";
    let log = "";

    this.process = spawn(join(build, "rota"), ["run", "--web", port, ...flags], this.options);
    this.exit = once(this.process, "exit");
    await new Promise((resolve, reject) => {
      this.process.stderr.on("data", (piece) => {
        if (!log.includes("is ready") && (log += piece).includes("is ready")) resolve();
      });
      this.exit.then(() => reject(new Error(log)));
    });
    this.url = /https?:\S+\//.exec(log)[0];
  }

  async stop() {
    this.process.kill("SIGINT");
    assert.deepEqual(await this.exit, [0, null]);
  }

  rota(...words) {
    return execFileSync(join(build, "rota"), words, this.options).trim();
  }

  json(...words) {
    return JSON.parse(this.rota(...words, "--json"));
  }

  /** For a command that waits for a run which fails. */
  fails(...words) {
    assert.throws(() => this.rota(...words), { status: 1 });
  }
}

/** What a page must never do: throw, break its policy, or ask any other server. */
function watchForFaults(page, daemon) {
  const faults = [];
  const isOwn = (url) => url.replace(/^blob:/, "").startsWith(daemon.base);

  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => /Content.Security|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => isOwn(request.url()) || faults.push(request.url()));
  return faults;
}

/**
 * `prepare` gets the daemon before it starts. `front` gets it afterwards, and gives the address of
 * a proxy. `daemon.base` is where the browser goes, and `daemon.open()` shows a view.
 */
export function pageTest(name, setup, body) {
  const {
    jobs,
    settings,
    flags = [],
    browser = "chromium",
    browsing,
    prepare,
    front,
    skip,
  } = setup;

  test(name, { skip }, async (t) => {
    const daemon = new Daemon();
    const context = await (
      await (browsers[browser] ??= LAUNCHERS[browser]())
    ).newContext({ locale: "en-US", ...browsing });
    const page = await context.newPage();
    const faults = watchForFaults(page, daemon);

    context.setDefaultTimeout(Number(process.env.ROTA_TEST_PAGE_TIMEOUT ?? 60_000));
    daemon.write("token", TOKEN);
    daemon.configure(jobs, settings);
    daemon.open = (view) => page.goto(`${daemon.base}#/${view}`);
    try {
      await prepare?.(daemon);
      await daemon.start(...flags);
      daemon.base = (await front?.(daemon, t)) ?? daemon.url;
      await page.goto(flags.length || front ? `${daemon.base}#token=${TOKEN}` : daemon.rota("web"));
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

export const row = (job) => `tr[data-key="${job}"]`;
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const press = (page, name) => button(page, name).click();
export const follow = (page, name) => page.getByRole("link", { name }).first().click();

/** Waits until the page has asked for such a path twice, and so has drawn what the first gave. */
export async function polled(page, path) {
  for (let i = 0; i < 2; i++) await page.waitForRequest(path);
}

/** Changes the daemon's answers, for a state that only a race or a long wait would bring about. */
export function amend(page, path, change) {
  return page.route(path, async (route) => {
    const json = await (await route.fetch()).json();

    change(json);
    await route.fulfill({ json });
  });
}

/** Waits until an element that the selector finds has the text. */
export function sees(page, selector, text) {
  return page.locator(selector, { hasText: text }).first().waitFor();
}
