// The view of a chain.

import assert from "node:assert/strict";
import { follow, pageTest, press, row, sees } from "./rig.js";

const daily = (hour) => ({ schedule: `0 0 ${hour} * * * 2020` });
const words = (page, job) =>
  page
    .locator(`${row(job)} td a`)
    .evaluateAll((cells) => cells.slice(-3).map((cell) => cell.ariaLabel.split(": ")[1]));

pageTest(
  "the grid shows which night stopped where and who waits, and a cell runs it again from there",
  {
    jobs: {
      early: {
        ...daily(1),
        params: { region: "eu" },
        run: 'echo result rows=7 >>"$ROTA_REPORT"; test $ROTA_DATE != 2020-12-31 -o -e mended || { echo no file; exit 1; }',
      },
      late: { ...daily(2), run: "true" },
      join: { after: ["early", "late"], run: "true" },
      report: { after: "join", run: "true" },
      apart: { run: "true" },
    },
  },
  async (page, daemon) => {
    for (const day of ["2020-12-30", "2020-12-31"]) {
      daemon.rota("trigger", "late", "--due", day, "--wait");
      daemon[day.endsWith("31") ? "fails" : "rota"](
        "trigger",
        "early",
        "--due",
        day,
        "--set",
        "region=us",
        "--wait-all",
      );
    }
    await daemon.open("jobs/join");
    await sees(page, ".settings", /Waits forearly for Dec 31, 2020/);
    await follow(page, "See its chain");
    await sees(page, ".verdict-line", /Dec 31, 2020.*1 of 4 succeeded · stopped at early/);
    assert.deepEqual(await page.locator(".graph a").allTextContents(), [
      "early",
      "late",
      "join",
      "report",
    ]);
    assert.equal(await page.locator(".edges path").count(), 3);
    assert.deepEqual(await words(page, "early"), ["No record", "OK", "Failed"]);
    assert.deepEqual(await words(page, "late"), ["No record", "OK", "OK"]);
    assert.deepEqual(await words(page, "join"), ["No record", "OK", "Waiting"]);

    // Tab has one stop in the grid, which is the failure.
    await page.locator('.slots [tabindex="0"]').press("ArrowDown");
    await page.keyboard.press("ArrowDown");
    await sees(page, ".cell", /join.*Waits for.*early did not succeed/);
    for (const key of ["PageUp", "ArrowLeft"]) await page.keyboard.press(key);
    await sees(page, ".cell", /early · Dec 30.*Param regionus.*Result rows7/);
    await page.keyboard.press("End");
    await sees(page, ".cell .output", "no file");

    daemon.write("mended");
    await press(page, "Run again from here…");
    assert.equal(await page.getByLabel("region").inputValue(), "us");
    await press(page, "Run");
    await sees(page, ".verdict-line", /Dec 31, 2020.*4 of 4 succeeded/);
    assert.equal(daemon.json("history", "late").length, 2);

    await follow(page, "Earlier");
    await sees(page, ".slots th:last-child", "Dec 21");
  },
);

pageTest(
  "each event has a column and can be run again with its params, and a watcher's state shows",
  {
    jobs: {
      ingest: {
        events: { plugin: "files", with: { dir: ".", match: "*.csv", settle: "10ms" } },
        run: 'echo "$ROTA_PARAM_PATH"; test -s "$ROTA_PARAM_PATH" -o -e mended',
      },
      archive: { after: "ingest", run: "true" },
      lost: { events: { plugin: "files", with: { dir: "nowhere" } }, run: "true" },
    },
    prepare: (daemon) =>
      ["a", "b", "c"].forEach((name) => daemon.write(`${name}.csv`, name === "b" ? "" : "1")),
  },
  async (page, daemon) => {
    await sees(page, row("lost"), /(ago|now)its watcher failed: cannot watch .*nowhere/);
    await daemon.open("jobs/ingest");
    await sees(page, ".settings", "WatcherWatching");
    await follow(page, "See its chain");
    await page
      .locator(`${row("archive")} [data-tone=good]`)
      .nth(1)
      .waitFor();
    await page.locator(`${row("ingest")} [data-tone=bad]`).click();
    assert.deepEqual((await words(page, "ingest")).sort(), ["Failed", "OK", "OK"]);
    await sees(page, ".cell .output", "b.csv");
    await sees(page, ".slots thead", /\d\d:\d\d:\d\d/);
    daemon.write("mended");
    await press(page, "Run again from here…");
    await press(page, "Run");
    await page
      .locator(`${row("archive")} [data-tone=good]`)
      .nth(2)
      .waitFor();
    await sees(page, ".cell", /OK.*by web.*b\.csv/);
  },
);

const shards = Array.from({ length: 48 }, (_, i) => `shard-${i}`);

pageTest(
  "a chain of 50 jobs without slots fits a phone, and begins with what has not succeeded",
  {
    jobs: {
      top: { run: ["true"] },
      ...Object.fromEntries(
        shards.map((name) => [
          name,
          { after: "top", run: name === "shard-40" ? "test -e mended" : ["true"] },
        ]),
      ),
      merge: { after: shards, run: ["true"] },
    },
    browsing: { viewport: { width: 360, height: 740 } },
  },
  async (page, daemon) => {
    await daemon.open("chains/merge");
    await sees(page, ".blank", "No runs yet");
    daemon.fails("trigger", "top", "--wait-all");
    await sees(page, ".verdict-line", "48 of 50 succeeded · stopped at shard-40");
    assert.deepEqual(await page.locator(".slots tbody th a").allTextContents(), [
      "shard-40",
      "merge",
    ]);
    await page.locator(`${row("shard-40")} td a`).click();
    await sees(page, ".cell", "exit status 1");
    await follow(page, "All 50");
    await page.locator(row("shard-47")).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

    // A newer column without a failure adds no row that a click would take away again.
    daemon.write("mended");
    daemon.rota("trigger", "top", "--wait-all");
    await daemon.open("chains/merge");
    await sees(page, ".verdict-line", "50 of 50 succeeded");
    assert.equal(await page.locator(".slots tbody tr").count(), 2);
  },
);
