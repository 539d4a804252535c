// The side of React's scheduler in the benchmark. side.h describes its arguments and output.

"use strict";

process.env.NODE_ENV = "production";
const scheduler = require("scheduler");

const PRIORITIES = [
  scheduler.unstable_ImmediatePriority,
  scheduler.unstable_UserBlockingPriority,
  scheduler.unstable_NormalPriority,
  scheduler.unstable_LowPriority,
  scheduler.unstable_IdlePriority,
];

/**
 * The same priorities as the sides in C draw.
 * @param {number} count
 * @returns {Uint8Array}
 */
function drawPriorities(count) {
  let random = 2027;
  return new Uint8Array(count).map(() => {
    random = (random * 48271) % 2147483647;
    return PRIORITIES[random % PRIORITIES.length];
  });
}

/**
 * @returns {() => number} the lesser of elapsed and processor time since this call, in nanoseconds
 */
function startWatch() {
  const processor = process.cpuUsage();
  const start = process.hrtime.bigint();
  return () => {
    const { user, system } = process.cpuUsage(processor);
    return Math.min(Number(process.hrtime.bigint() - start), (user + system) * 1000);
  };
}

/**
 * A callback takes no argument of the caller's, so each task is a closure.
 * @param {number} count
 * @returns {Promise<{time: number, work: number}>}
 */
function runTasks(count) {
  const priorities = drawPriorities(count);
  return new Promise((resolve) => {
    const readWatch = startWatch();
    let work = 0;
    let left = count;
    for (let i = 0; i < count; i++) {
      scheduler.unstable_scheduleCallback(priorities[i], () => {
        work += i;
        if (--left === 0) resolve({ time: readWatch() / count, work });
      });
    }
  });
}

/** @returns {Promise<void>} */
async function main() {
  const [count, passes] = process.argv.slice(3).map(Number);
  for (let pass = 0; pass < passes; pass++) console.log(JSON.stringify(await runTasks(count)));
}

main();
