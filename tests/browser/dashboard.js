// The dashboard, driven as a person would drive it.

import assert from "node:assert/strict";
import { TOKEN, YEARLY, pageTest, press, row, sees } from "./rig.js";

const HTML = `<img src=x onerror="window.ran=1"></a><script>window.ran=1</script>`;

const jobs = {
  good: { run: "echo fine", at: "startup", schedule: YEARLY, env: { PASSWORD: "hunter2" } },
  sequel: { run: "true", after: "good", description: "Größe prüfen" },
  bad: { run: "echo no luck; exit 3", at: "startup" },
  busy: { plugin: "busy", with: { manner: "sleep" } },
  talker: { run: "echo first; until [ -e more ]; do sleep 0.02; done; echo second; sleep 100" },
};

pageTest(
  "the link signs in and leaves no token in the address; others get a form",
  { jobs },
  async (page, daemon) => {
    assert.equal(page.url(), daemon.url);
    await press(page, "Sign out");
    await sees(page, "h1", "Sign in to rota");
    await page.goto(`${daemon.url}#/jobs/bad`);
    await page.getByLabel("token").fill("a-wrong-token");
    await press(page, "Sign in");
    await sees(page, "[role=alert]", "not this daemon's token");
    await page.getByLabel("token").fill(TOKEN);
    await press(page, "Sign in");
    await sees(page, ".output", "no luck");
  },
);

pageTest(
  "failing jobs come first, told in words, with schedule, strip and next run",
  { jobs },
  async (page) => {
    await sees(page, "h1", "1 job is failing");
    await sees(page, "tbody tr:first-child", /Failed.*bad.*exit status 3/);
    await sees(page, row("good"), /OK.*January.*in \d/);
    await page.locator(row("bad")).getByRole("img", { name: "Recent runs: 1 failed" }).waitFor();
    await sees(page, ".last-day", "1 run went wrong");
    await page.getByLabel("Search jobs").fill("PRÜFEN");
    await sees(page, "tbody tr:only-child", "sequel");
  },
);

pageTest(
  "run now, cancel, pause and resume each act and say so",
  { jobs },
  async (page, daemon) => {
    await press(page, "Run now: busy");
    await sees(page, ".toast", "Started busy");
    await page.locator(`${row("busy")} [role=progressbar][aria-valuenow="40"]`).waitFor();
    await press(page, "Run now: busy");
    await sees(page, ".toast", "already running");
    await press(page, "Cancel: busy");
    await sees(page, ".toast", /Cancelled run \d+ of busy/);
    await press(page, "Pause: good");
    await sees(page, ".toast", "Paused good");
    assert.equal(JSON.parse(daemon.rota("status", "--json"))[0].paused, true);
    await press(page, "Resume: good");
    await sees(page, `${row("good")} .badge`, "OK");
    await sees(page, `${row("busy")} .badge`, "Cancelled");
  },
);

pageTest(
  "no jobs yet is said plainly, and a reload shows its errors or its jobs",
  { jobs: {} },
  async (page, daemon) => {
    await sees(page, "h2", "No jobs yet");
    daemon.configure({ a: { rnu: "true" } });
    await press(page, "Reload");
    await sees(page, ".notice", 'did you mean "run"');
    daemon.configure({ a: { run: "true" } });
    await press(page, "Reload");
    await sees(page, ".toast", "Reloaded: 1 job added");
    await sees(page, row("a"), "No runs");
  },
);

pageTest(
  "a job shows its durations, history, links and settings, but no secret",
  { jobs },
  async (page, daemon) => {
    await sees(page, `${row("sequel")} .badge`, "OK");
    daemon.rota("trigger", "good", "--wait");
    await page.getByRole("link", { name: "good", exact: true }).click();
    await page.getByRole("img", { name: "Durations of 2 runs" }).waitFor();
    await page.locator(".history a").last().click();
    await page.reload();
    await sees(page, ".facts", "startup");
    await sees(page, ".settings", "PASSWORD: ***");
    assert.doesNotMatch(await page.content(), /hunter2/);
    await page.getByRole("link", { name: "sequel" }).click();
    await sees(page, ".settings div", "Followsgood");
    await page.goto(`${daemon.url}#/jobs/god`);
    await sees(page, ".blank", 'did you mean "good"');
  },
);

pageTest("a run's output grows while it runs", { jobs }, async (page, daemon) => {
  await page.goto(`${daemon.url}#/jobs/talker`);
  await press(page, "Run now");
  await sees(page, ".output", "first");
  daemon.write("more");
  await sees(page, ".output", /first\nsecond/);
  await sees(page, ".facts", "Running");
});

const marked = { [HTML]: { run: ["sh", "-c", 'echo "$0"; exit 1', HTML], description: HTML } };

pageTest(
  "a name and output that are HTML stay text in every view",
  { jobs: marked },
  async (page) => {
    const isInert = async () => {
      assert.equal(await page.locator("main img, main script, #toasts img").count(), 0);
      assert.equal(await page.evaluate(() => window.ran), undefined);
    };

    await press(page, `Run now: ${HTML}`);
    await sees(page, ".toast", HTML);
    await sees(page, ".chip", HTML);
    await isInert();
    await page.getByRole("link", { name: "Timeline" }).click();
    await sees(page, ".lane-name", HTML);
    await isInert();
    await page.locator(".lane-name").click();
    await sees(page, ".output", HTML);
    assert.equal(await page.locator("h1").textContent(), HTML);
    await isInert();
  },
);

const timed = {
  both: { plugin: "busy", with: { manner: "sleep" }, overlap: "allow" },
  tick: { run: "true", every: "1m", at: "startup" },
};

pageTest(
  "the timeline has past runs left of now, coming ones right, and overlaps apart",
  { jobs: timed },
  async (page, daemon) => {
    const boxOf = (selector) => page.locator(selector).first().boundingBox();

    daemon.rota("trigger", "both");
    daemon.rota("trigger", "both");
    await page.goto(`${daemon.url}#/timeline?zoom=10m`);
    await page.locator('[data-key=both] .run[style*="--tier: 1"]').waitFor();

    const now = await boxOf(".now");
    assert.ok((await boxOf("[data-key=tick] .run")).x <= now.x + 1);
    assert.ok((await boxOf("[data-key=tick] .coming")).x > now.x);
    assert.equal(await page.locator("[data-key=tick] .coming").count(), 3);
    await page.goto(`${daemon.url}#/timeline?zoom=10m&at=2020-01-01T00:00:00Z`);
    await page.locator(".now").waitFor({ state: "detached" });
    assert.equal(await page.locator(".track > :not(.unknown)").count(), 0);
  },
);

pageTest(
  "runs that are no longer kept leave a note in the timeline, not a gap",
  { jobs: { a: { run: "true" }, b: { run: "true" } }, settings: { history: { runs: 2 } } },
  async (page, daemon) => {
    for (const job of "aaab") daemon.rota("trigger", job, "--wait");
    await page.goto(`${daemon.url}#/timeline`);
    await sees(page, "[data-key=a] .unknown", "no record");
    assert.equal(await page.locator(".unknown").count(), 1);
  },
);

pageTest(
  "a link to an old run shows that run in the history",
  { jobs: { a: { run: "true" } } },
  async (page, daemon) => {
    for (let i = 0; i < 20; i++) daemon.rota("trigger", "a", "--wait");
    await page.goto(`${daemon.url}#/jobs/a?run=1`);

    const item = await page.locator(".history [aria-current]").boundingBox();
    const list = await page.locator(".history").boundingBox();
    assert.ok(item.y >= list.y && item.y < list.y + list.height);
  },
);

pageTest(
  "the focus follows a job that fails and moves to the top",
  { jobs: { a: { run: "true" }, z: { run: "false" } } },
  async (page) => {
    await page.getByRole("button", { name: "Run now: z" }).press("Enter");
    await page.locator(`${row("z")}:first-child`).waitFor();
    assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Run now: z");
  },
);

pageTest(
  "the reason for a failure is not taken for that of the run that is going",
  { jobs: { a: { run: "mkdir once && exit 3; sleep 100", at: "startup" } } },
  async (page) => {
    await sees(page, `${row("a")} .last`, /ago|now/);
    await press(page, "Run now: a");
    await sees(page, `${row("a")} .last`, /Running.*last time: exit status 3/);
  },
);

pageTest("a button stays busy until its action is answered", { jobs }, async (page, daemon) => {
  const held = new Promise((resolve) => page.route(/\/trigger/, resolve));

  await press(page, "Run now: busy");
  daemon.rota("pause", "busy");
  await sees(page, `${row("busy")} .next`, "Paused");
  assert.equal(await page.locator("[aria-busy]").count(), 1);
  await (await held).continue();
  await page.locator("[aria-busy]").waitFor({ state: "detached" });
});

const many = Object.fromEntries(
  Array.from({ length: 10_000 }, (_, i) => [`job-${i}`, { run: "true", schedule: YEARLY }]),
);

pageTest(
  "of 10,000 jobs one page is drawn, and the keyboard finds and runs any",
  { jobs: { ...many, bad: jobs.bad } },
  async (page) => {
    await sees(page, "tbody tr:first-child", "bad");
    assert.equal(await page.locator("tbody tr").count(), 50);
    await page.getByRole("link", { name: "Next" }).last().click();
    await sees(page, ".pager", "Page 2 of 201");
    assert.equal(await page.evaluate(() => scrollY), 0);
    await page.locator(".pager:first-child a:focus", { hasText: "Next" }).waitFor();
    await page.keyboard.press("Enter");
    await sees(page, ".pager:first-child", "Page 3 of 201");
    await page.keyboard.press("/");
    await page.keyboard.type("9876");
    await sees(page, "tbody tr:only-child", "job-9876");
    assert.match(page.url(), /#\/\?search=9876$/);

    const focused = () => page.evaluate(() => document.activeElement.ariaLabel);
    for (let i = 0; i < 10 && (await focused()) !== "Run now: job-9876"; i++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await sees(page, `${row("job-9876")} .badge`, "OK");
    assert.equal(await focused(), "Run now: job-9876");

    await page.keyboard.press("/");
    await page.goBack();
    await sees(page, ".pager", "Page 2 of 201");
    assert.equal(await page.getByLabel("Search jobs").inputValue(), "");
  },
);

pageTest(
  "a daemon that is gone is said to be unreachable, until it is back",
  { jobs },
  async (page, daemon) => {
    await daemon.stop();
    await sees(page, ".notice", "Daemon unreachable");
    await press(page, "Run now: good");
    await sees(page, ".toast", "the daemon did not answer");
    await page.getByRole("link", { name: "Timeline" }).click();
    await page.locator(".jobs").waitFor({ state: "detached" });
    await daemon.start();
    await page.locator(".notice").waitFor({ state: "detached" });
  },
);

pageTest(
  "with --state none the page works, and says that it has no history",
  { jobs, flags: ["--state", "none"] },
  async (page, daemon) => {
    await sees(page, ".verdict", "no history is kept");
    await page.goto(`${daemon.url}#/jobs/bad`);
    await sees(page, ".history", "Failed");
    await sees(page, ".aside", "no history is kept");
  },
);

const phone = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };

pageTest(
  "every view fits a phone, and is dark or light as asked",
  { jobs: { ...jobs, ...marked }, browsing: phone },
  async (page, daemon) => {
    const red = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));

    for (const [view, part] of [
      ["", ".jobs"],
      ["timeline", ".lane"],
      ["chains/sequel", ".slots"],
      [`jobs/${encodeURIComponent(HTML)}`, ".figures"],
    ]) {
      await page.goto(`${daemon.url}#/${view}`);
      await page.locator(part).first().waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    }
    assert.ok((await red()) < 50);
    await press(page, "Switch between light and dark");
    await page.reload();
    assert.ok((await red()) > 200);
  },
);

pageTest(
  "a run shows its slot, params and results as text, and a follower that it blocks says so",
  {
    jobs: {
      load: {
        schedule: YEARLY,
        params: { note: { default: "none", pattern: "(?s).*" } },
        run: `echo 'result page=${HTML}' >>"$ROTA_REPORT"; exit 1`,
      },
      report: { after: "load", run: "true" },
    },
  },
  async (page, daemon) => {
    const note = `-x "quoted" $(id)\n${HTML}`;

    daemon.rota("trigger", "load", "--due", "2020-01-01", "--set", `note=${note}`);
    await sees(page, `${row("report")} .badge`, "Blocked");
    await page.goto(`${daemon.url}#/jobs/load`);
    await sees(page, ".values", "Result page");
    assert.deepEqual(await page.locator(".values code").allTextContents(), [note, HTML]);
    assert.equal(
      await page.locator(".values time").getAttribute("datetime"),
      "2020-01-01T00:00:00Z",
    );
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal(await page.evaluate("window.ran"), undefined);
  },
);
