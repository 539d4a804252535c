// Counts are whole, and nothing hides a failure or a run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { amend, follow, pageTest, press, row, sees } from "./rig.js";

const failing = { run: "false", at: "startup" };

/** Makes it as if the stopped daemon had been away for so many minutes. */
function addDowntime(daemon, minutes) {
  const change = `UPDATE jobs SET last_tick = last_tick - ${minutes} * 60000000000`;

  execFileSync("sqlite3", ["state/state.db", change], daemon.options);
}

pageTest(
  "the last 24 hours count every failure of every job, and each missed slot",
  {
    jobs: {
      noisy: { run: ["false"], schedule: "0 0 2 * * * 2020" },
      tick: { run: "true", every: "10m", "catch-up": "none" },
      a: failing,
      b: failing,
    },
    settings: { history: { runs: 2000 } },
    async prepare(daemon) {
      await daemon.start();
      daemon.fails("backfill", "noisy", "--from", "2020-01-01", "--until", "2020-07-28", "--wait");
      await daemon.stop();
      addDowntime(daemon, 305);
    },
  },
  async (page, daemon) => {
    await sees(page, ".last-day", "214 runs went wrong and 30 slots were missed, in 4 jobs");
    await sees(page, ".chip", "noisy×210");

    daemon.fails("trigger", "noisy", "--wait");
    await sees(page, ".last-day", "215 runs went wrong");

    // The oldest of them is more than a page of history back.
    const oldest = daemon.json("history", "noisy").at(-1).id;
    await daemon.open(`jobs/noisy?run=${oldest}`);
    await sees(page, ".history [aria-current]", "Jan 1, 2020");
    await daemon.open(`jobs/noisy?before=${oldest}`);
    await sees(page, ".blank", "No older runs are kept");

    // The missed slots share a record, which begins before the grid does.
    await daemon.open("chains/tick");
    await page.locator(".slots td a").last().click();
    assert.equal(await page.locator(".slots a[aria-label*=Missed]").count(), 10);
    await press(page, "Run again from here…");
    await press(page, "Run");
    await sees(page, ".toast", "Started tick, for ");
    await page.locator(".slots td:last-child [data-tone=good]").waitFor();
    assert.equal(await page.locator(".slots a[aria-label*=Missed]").count(), 9);
  },
);

pageTest(
  "while the state cannot be read, the list does not say that all is well",
  {
    jobs: { a: failing },
    prepare(daemon) {
      mkdirSync(join(daemon.folder, "state"), { mode: 0o700 });
      daemon.write("state/state.db", "not a database");
    },
  },
  async (page) => {
    await sees(page, ".notice", "No job starts");
    await sees(page, ".verdict[data-tone=warn]", /^The jobs' state is not known1 job in all$/);
    await sees(page, `${row("a")} .badge`, "Unknown");
  },
);

pageTest(
  "a cancelled rerun hides no failure in the grid, and a skipped cell leads to the failure",
  {
    jobs: {
      top: { schedule: "0 0 2 * * * 2020", run: "test ! -e hang || sleep 100; test -e mended" },
      middle: { after: "top", run: "true" },
      end: { after: "middle", run: "true" },
    },
  },
  async (page, daemon) => {
    daemon.fails("backfill", "top", "--from", "2020-12-30", "--until", "2020-12-31", "--wait");
    daemon.write("hang");
    daemon.rota("trigger", "top", "--due", "2020-12-30");
    daemon.rota("cancel", "top");
    await daemon.open(`chains/top?job=end&slot=${Date.parse("2020-12-30T02:00Z")}`);
    await follow(page, "Go to top, where it stopped");
    await sees(page, ".cell", /^top · .*Failed/);
  },
);

const flaky = {
  run: "mkdir once && { echo first; echo the disk is full; echo; exit 1; }; sleep 100",
  at: "startup",
};

pageTest(
  "a cancelled rerun hides no failure, and a removed job stays while it runs",
  { jobs: { flaky, leaving: { run: "echo still here; sleep 100", at: "startup" } } },
  async (page, daemon) => {
    await sees(page, row("flaky"), "exit status 1 · the disk is full");

    // The job fails again between the page's two questions.
    await amend(page, /overview.*recent/, ([, first]) => {
      first.failure.id += 100;
      first.failure.message = "exit status 2";
    });
    await page.reload();
    await sees(page, `${row("flaky")} .bad`, /^exit status 2/);
    await page.unrouteAll({ behavior: "wait" });
    await press(page, "Run now: flaky");
    await press(page, "Cancel: flaky");
    await sees(
      page,
      row("flaky"),
      /Failing.*cancelled · before that: exit status 1 · the disk is full/,
    );

    daemon.configure({ flaky });
    daemon.rota("reload");
    await sees(page, `${row("leaving")} .badge`, "Removed");
    await sees(page, ".segments", "Running1");
    await follow(page, "leaving");
    await press(page, `Cancel run ${daemon.json("status")[1].runs[0].id}`);
    await sees(page, ".heading", "no longer in the file");
    await page.reload();
    await sees(page, ".output", "still here");
  },
);

const LONG = "export-the-customers-of-the-region-and-all-their-orders-to-the-warehouse";

pageTest(
  "the timeline has waiting retries, a day ahead, each run of a bar, and labels in a repeated hour",
  {
    jobs: {
      retried: { ...failing, retry: { attempts: 2, delay: "30m" } },
      often: { run: "true" },
      resting: { run: "true", every: "10h" },
      [`${LONG}-1`]: { run: "true", every: "20h" },
    },
    browsing: { timezoneId: "Europe/Berlin" },
  },
  async (page, daemon) => {
    for (let i = 0; i < 3; i++) daemon.rota("trigger", "often", "--wait");
    daemon.rota("pause", "resting", "--for", "15h");
    await daemon.open("timeline");
    await page.locator("[data-key=retried] .run[title^='Attempt 2 is due']").waitFor();
    assert.equal(await page.locator(`[data-key=${LONG}-1] .coming`).count(), 1);
    assert.equal(await page.locator("[data-key=resting] .coming").count(), 1);
    for (const label of await page.locator(".tick:not([data-minor])").allTextContents())
      assert.match(label, /^\w+ \d+$/, "a phone keeps the dates");

    const isCut = (name) => name.scrollWidth > name.clientWidth;
    assert.equal(await page.locator(".lane-name span").last().evaluate(isCut), false);

    const bar = await page.locator("[data-key=often] .run").getAttribute("href");
    daemon.rota("trigger", "often", "--wait");
    await page.goto(daemon.url + bar);
    await sees(page, ".aside", "one bar");
    assert.equal(await page.locator(".history a").count(), 3);

    await daemon.open("timeline?zoom=1h&at=2025-10-26T01:25:00Z");
    await sees(page, ".heading", "Oct 26");
    assert.deepEqual(await page.locator(".tick").allTextContents(), [
      "02:30",
      "02:40",
      "02:50",
      "02:00",
      "02:10",
      "02:20",
      "02:30",
      "02:40",
    ]);
  },
);
