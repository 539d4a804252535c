// The page of a cluster's node. tests/cli/web/web-cluster.bats runs it, with a database.

import assert from "node:assert/strict";
import { YEARLY, amend, follow, pageTest, press, row, sees } from "./rig.js";

pageTest(
  "the page lists the nodes, and says that a run waits for a label that none has",
  {
    jobs: {
      render: { run: "true", nodes: ["gpu"] },
      everywhere: { run: "true", nodes: "all", schedule: YEARLY },
    },
    settings: { cluster: { url: "postgresql://" } },
    flags: ["--node", "here", "--label", "small"],
  },
  async (page, daemon) => {
    await daemon.open("jobs/render");
    await sees(page, ".settings div", "nodesgpu");
    await press(page, "Run now");
    await sees(page, ".toast", "waits for a node with its labels");
    await sees(page, ".output", "It has not started yet");
    daemon.rota("cancel", "render");
    assert.match(daemon.rota("trigger", "render"), /waits for a node with its labels/);

    await daemon.open("jobs/everywhere");
    await press(page, "Backfill…");
    await sees(page, ".preview", "cannot be backfilled");
    await press(page, "Close");

    await amend(page, /overview/, ([, ...jobs]) => {
      for (const run of jobs.flatMap((job) => job.runs))
        Object.assign(run, { phase: "orphaned", node: "gone" });
    });
    await daemon.open("");
    await sees(page, row("render"), /Node lost.*May still be going/);
    await page.unrouteAll({ behavior: "wait" });
    await follow(page, "Nodes");
    await sees(page, ".node", /hereUp.*small/);
  },
);
