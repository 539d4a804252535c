// The side of graphile-worker in the benchmark: `graphile.js URL` is one worker process, with the
// batching that its manual advises.
//
// It says "ready" once it listens. At the end of its input it prints a line for each job that it
// has begun: the job's id, when it was given, and when it began, in nanoseconds since 1970.

"use strict";

const { once } = require("node:events");
const { Logger, run } = require("graphile-worker");

/** @returns {Promise<void>} */
async function main() {
  /** @type {string[]} */
  const stamps = [];
  const runner = await run({
    connectionString: process.argv[2],
    logger: new Logger(() => () => {}),
    taskList: {
      stamp: (_, { job }) => {
        const now = performance.timeOrigin + performance.now();
        stamps.push(`${job.id} ${job.run_at.getTime()}000000 ${Math.round(now * 1000)}000`);
      },
    },
    preset: {
      worker: {
        concurrentJobs: 24,
        maxPoolSize: 25,
        localQueue: { size: 500 },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
  });
  console.log("ready");
  await once(process.stdin.resume(), "end");
  await runner.stop();
  console.log(stamps.join("\n"));
}

main();
