// A click acts on what was aimed at, once, and the page says what has truly come of it.

import assert from "node:assert/strict";
import { TOKEN, YEARLY, button, pageTest, press, row, sees } from "./rig.js";

const sleeper = { run: "sleep 100", at: "startup" };
const states = (daemon) => daemon.json("status").map(({ state }) => state);

/** Runs a function in the page at the very moment when it first has an element that matches. */
async function onAppearing(page, selector, func) {
  const script = `(window.outcomes ??= []).push(new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      const element = document.querySelector(${JSON.stringify(selector)});
      if (!element) return;
      observer.disconnect();
      resolve((${func})(element));
    });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
  }))`;
  const count = await page.evaluate(script);

  return () => page.evaluate(`window.outcomes[${count - 1}]`);
}

function clickAtOnce(element) {
  element.click();
  return element.ariaDisabled;
}

function isOnTop(element) {
  const { x, y, width, height } = element.getBoundingClientRect();

  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}

pageTest(
  "a second click does not reach the button that has taken the first one's place",
  { jobs: { a: sleeper, b: sleeper, c: { run: "true" } } },
  async (page, daemon) => {
    await daemon.open("?show=running");
    await page.locator(row("c")).waitFor({ state: "detached" });
    await sees(page, `${row("b")} .badge`, "Running");

    const moved = await onAppearing(page, 'tr:first-child [aria-label="Cancel: b"]', clickAtOnce);
    const toast = await onAppearing(page, ".toast", isOnTop);
    await press(page, "Cancel: a");
    assert.equal(await moved(), "true");
    assert.ok(await toast(), "a toast takes the click that is aimed at it");

    // The second half of a double click, however late it comes.
    await button(page, "Cancel: b").click({ trial: true });
    await button(page, "Cancel: b").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    const toggled = await onAppearing(page, '[aria-label="Resume: b"]', clickAtOnce);
    await press(page, "Pause: b");
    assert.equal(await toggled(), "true");
    await button(page, "Resume: b").click({ trial: true });
    assert.deepEqual(states(daemon), ["idle", "running", "idle"]);
    assert.equal(daemon.json("status")[1].paused, true);

    const iconOf = (name) => button(page, name).locator("path").getAttribute("d");
    assert.doesNotMatch(await iconOf("Resume: b"), /z$/, "a closed triangle is Run now's");
    assert.match(await iconOf("Run now: b"), /z$/);
  },
);

pageTest(
  "Cancel stops the run that it names, and asks before it stops all",
  { jobs: { a: { ...sleeper, overlap: "allow" } } },
  async (page, daemon) => {
    const live = () => daemon.json("status")[0].runs.map(({ id }) => id);

    daemon.rota("trigger", "a");
    daemon.rota("trigger", "a");
    await daemon.open("jobs/a?run=2");
    await press(page, "Cancel run 2");
    await sees(page, ".facts", "Cancelled");
    await press(page, "Cancel all…");
    await press(page, "Close");
    assert.deepEqual(live(), [1, 3]);
    await press(page, "Cancel all…");
    await press(page, "Cancel all runs");
    await sees(page, ".toast", "Cancelled 2 runs of a");
  },
);

pageTest(
  "a run that waits is not said to have started, nor a lost answer to be a failure",
  {
    jobs: {
      holder: { ...sleeper, pool: "db" },
      next: { run: "true", pool: "db" },
      a: { run: "true" },
    },
    settings: { pools: { db: 1 } },
  },
  async (page, daemon) => {
    await sees(page, `${row("holder")} .badge`, "Running");
    await press(page, "Run now: next");
    await sees(page, ".toast", 'Run 2 of next waits for room in the pool "db"');
    daemon.rota("cancel", "next");
    assert.match(daemon.rota("trigger", "next"), /run 3 waits for room in the pool "db"/);

    const loseAnswer = async (route) => {
      await route.fetch();
      await route.abort();
    };
    await page.route(/\/trigger/, loseAnswer, { times: 1 });
    await press(page, "Run now: a");
    await sees(page, ".toast[data-tone=good]", "Asked for a: run 4");
    await sees(page, `${row("a")} .badge`, "OK");
    assert.equal(daemon.json("history", "a").length, 1);
    await page.route(/\/pause/, loseAnswer);
    await press(page, "Pause: a");
    await sees(page, ".toast[data-tone=warn]", "It may have done so");
  },
);

pageTest(
  "a frozen daemon is soon not called live, and the notice stays in sight",
  { jobs: Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`job-${i}`, { run: "true" }])) },
  async (page, daemon) => {
    const pid = (
      await (
        await page.request.get(`${daemon.url}api/v1/daemon`, {
          headers: { Authorization: `Bearer ${TOKEN}` },
        })
      ).json()
    ).daemon_pid;

    await page.clock.install();
    await page.reload();
    await page.locator(row("job-39")).scrollIntoViewIfNeeded();
    await page.clock.pauseAt(Date.now() + 60_000);
    await daemon.open("?show=all");
    await sees(page, ".pulse", "Live");
    process.kill(pid, "SIGSTOP");
    try {
      await daemon.open("?search=job");
      await page.clock.runFor(5000);
      await sees(page, ".pulse", "Offline");
      assert.ok(await page.evaluate(() => scrollY > 500));
      assert.ok((await page.locator(".notice").boundingBox()).y >= 0);
    } finally {
      process.kill(pid, "SIGCONT");
    }
    await page.clock.resume();
    await sees(page, ".pulse", "Live");
  },
);

const params = { region: { default: "eu", choices: ["eu", "us"] }, ticket: { pattern: "[0-9]+" } };
const daily = { schedule: "0 0 2 * * * 2020", timezone: "UTC" };

pageTest(
  "a form asks for a job's params, a backfill has a preview and progress, and deferrals and checkpoints show",
  {
    jobs: {
      deploy: { params, run: "echo $ROTA_PARAM_REGION $ROTA_PARAM_TICKET" },
      patient: { run: 'echo defer 1h >>"$ROTA_REPORT"' },
      broken: { run: 'echo checkpoint 12345 >>"$ROTA_REPORT"; false' },
      load: {
        ...daily,
        params: { region: params.region },
        run: "test $ROTA_DATE != 2020-03-03 || until [ -e go ]; do sleep 0.05; done",
      },
    },
  },
  async (page, daemon) => {
    await press(page, "Run now…: deploy");
    assert.equal(await page.getByLabel("region").inputValue(), "eu");
    await page.getByLabel("region").selectOption("us");
    await page.getByLabel("ticket").fill("a/b");
    await press(page, "Run");
    await sees(page, "dialog [role=alert]", 'the param "ticket" cannot be "a/b"');
    await page.getByLabel("ticket").fill("42");
    await page.keyboard.press("Enter");
    await sees(page, ".toast", "Started deploy");
    await daemon.open("jobs/deploy");
    await sees(page, ".output", "us 42");
    await sees(page, ".facts", /by web.*of processor time/);

    daemon.rota("trigger", "load", "--due", "2020-03-01", "--wait");
    await daemon.open("jobs/load");
    await press(page, "Backfill…");
    await page.getByLabel("From").fill("2020-03-01");
    assert.ok(await button(page, "Start backfill").isDisabled());
    await page.getByLabel("Until").fill("2020-03-05");
    await sees(page, ".preview", /4 slots will run.*Left out: 1 that succeeded/);
    await press(page, "Start backfill");
    await sees(page, ".backfill", "Going: 2 of 4 slots begun");
    daemon.write("go");
    await sees(page, ".backfill", "Finished: 4 of 4");

    daemon.rota("trigger", "patient");
    await daemon.open("jobs/patient");
    await sees(page, ".title", "Deferred");
    await sees(page, ".figures", /Goes on in (59m|1h)/);
    daemon.fails("trigger", "broken", "--wait");
    await daemon.open("jobs/broken");
    await sees(page, ".settings", /Checkpoint5 bytes, saved by run/);
  },
);

pageTest(
  "a pause has an end, a reason and an author, and a late job counts as failing",
  {
    jobs: {
      a: { run: "true", schedule: YEARLY, "on-success": "slow" },
      slow: { ...sleeper, "warn-after": "100ms" },
    },
  },
  async (page, daemon) => {
    await sees(page, "h1", "1 job is failing");
    await sees(page, row("slow"), /Late.*Running/);
    await daemon.open("jobs/slow");
    await sees(page, ".settings", "It is past its warn-after of 100ms");
    await press(page, "Cancel run 1");
    await sees(page, ".runs", /Cancelled.*by web/);

    await daemon.open("jobs/a");
    await sees(page, ".settings", "On success, runsslow");
    await press(page, "Pause…");
    await page.getByRole("textbox", { name: "For" }).fill("a while");
    await page.getByLabel("Reason").fill("<b>a move</b>");
    await press(page, "Pause");
    await sees(page, "dialog [role=alert]", "a while");
    await page.getByRole("textbox", { name: "For" }).fill("2h");
    await press(page, "Pause");
    await sees(page, ".settings", /Paused until .* by web: <b>a move<\/b>/);
    await press(page, "Backfill…");
    await sees(page, ".preview", "The job is paused");
    await press(page, "Close");
    await daemon.open("");
    await sees(page, row("a"), /Paused until .* by web: <b>a move<\/b>/);
  },
);

const tokens = {
  reader: { file: "reader" },
  starter: { file: "starter", access: "trigger" },
  keeper: { file: "keeper", access: "all", jobs: ["a"] },
};

pageTest(
  "a token sees only the buttons that it may use",
  {
    jobs: { a: { ...sleeper, schedule: YEARLY }, b: { run: "true" } },
    settings: { web: { tokens } },
    prepare: (daemon) =>
      Object.keys(tokens).forEach((name) => daemon.write(name, `the-token-of-the-${name}`)),
  },
  async (page, daemon) => {
    await daemon.open("jobs/a");
    for (const [name, buttons] of [
      ["reader", []],
      ["starter", ["Run now"]],
      ["keeper", ["Cancel run 1", "Backfill…", "Pause…", "Run now"]],
    ]) {
      await page.locator(".figures").waitFor();
      await page.goto(`${daemon.url}#token=the-token-of-the-${name}`);
      await sees(page, ".pulse", `as ${name}`);
      assert.deepEqual(await page.locator("[data-order]").allTextContents(), buttons);
    }
    await daemon.open("");
    await sees(page, ".verdict", "1 job in all");
  },
);
