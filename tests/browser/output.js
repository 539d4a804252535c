// Output stays put, and stays readable.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { follow, pageTest, polled, press, sees } from "./rig.js";

const JUNK = [
  "\\033[1m\\033[31mred\\033(B\\033[m",
  "\\033]0;a title\\007plain",
  "\\033]8;;http://example.invalid\\033\\134link\\033]8;;\\033\\134",
  "b\\bbo\\bold 10%%\\b\\b\\b99%%",
  "old\\r\\033[Knew\\017",
].join("\\n");

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

pageTest(
  "a run stays while newer ones come, without a terminal's junk, and little of a long one is fetched",
  {
    jobs: {
      tty: { run: `printf '${JUNK}'`, at: "startup" },
      long: { run: `seq -f %099g 50000; ${waitFor("more")}; seq -f %099g 50001 53000; sleep 100` },
    },
    settings: { history: { output: "8MiB" } },
  },
  async (page, daemon) => {
    await daemon.open("jobs/tty");
    await sees(page, ".output", "new");
    assert.match(await page.locator(".output").textContent(), /^red\nplain\nlink\nbold 99%\nnew\n/);
    assert.match(page.url(), /#\/jobs\/tty\?run=1$/);
    daemon.rota("trigger", "tty", "--wait");
    await sees(page, ".link", "run 2");
    await sees(page, ".facts", "Run 1");
    await follow(page, "Go to the newest");
    await sees(page, ".facts", "Run 2");

    await daemon.open("jobs/long");
    await sees(page, "h1", "long");
    await press(page, "Run now");
    await sees(page, ".output", "50000");
    await sees(page, ".output-note", "The first 4.6 MiB are not shown");
    await polled(page, /output\?/);
    assert.ok((await (await page.waitForResponse(/output\?/)).body()).length < 1000);

    const read = await page.locator(".output").textContent();
    await page.locator(".output").evaluate((output) => (output.scrollTop = 100));
    daemon.write("more");
    await sees(page, ".output-note", "scroll to the end");
    assert.equal(await page.locator(".output").textContent(), read);
    await page.locator(".output").evaluate((output) => (output.scrollTop = output.scrollHeight));
    await sees(page, ".output", "53000");

    const [download] = await Promise.all([
      page.waitForEvent("download"),
      press(page, "Download all"),
    ]);
    assert.equal(readFileSync(await download.path(), "utf8").split("\n").length, 53_001);

    daemon.configure({ tty: { run: "echo something" } }, { history: { output: 0 } });
    daemon.rota("reload");
    daemon.rota("trigger", "tty", "--wait");
    await daemon.open("jobs/tty");
    await sees(page, ".output", "Output is not kept");
  },
);
