// Runs the programs in a file on React's mock scheduler, and prints a line of steps for each.
// tests/unit/react.c writes the file, and says what a program is.

const fs = require('fs');

// The mock's clock and queues are global, so each program gets a copy of its own.
function freshScheduler() {
  for (const name of Object.keys(require.cache)) delete require.cache[name];
  return require('scheduler/unstable_mock');
}

function run({ tasks, calls }) {
  const scheduler = freshScheduler();
  const handles = [];
  const log = [];

  const stepOf = (task, index) => (overdue) => {
    log.push(`${task}.${index}/${scheduler.unstable_getCurrentPriorityLevel()}${overdue ? '!' : ''}`);
    tasks[task].steps[index].forEach(perform);
    return index + 1 < tasks[task].steps.length ? stepOf(task, index + 1) : null;
  };

  function perform([call, argument]) {
    if (call === 'add') {
      const { priority, delay, timeout } = tasks[argument];
      const step = stepOf(argument, 0);
      handles[argument] = scheduler.unstable_scheduleCallback(priority, step, { delay, timeout });
    } else if (call === 'cancel') {
      if (handles[argument]) scheduler.unstable_cancelCallback(handles[argument]);
    } else {
      scheduler.unstable_advanceTime(argument);
      // The mock forgets a timeout that is set while another fires. This makes it look again.
      scheduler.unstable_continueExecution();
      scheduler.unstable_flushAllWithoutAsserting();
      log.push('|');
    }
  }

  calls.forEach(perform);
  return log.join(' ');
}

process.env.NODE_ENV = 'development';
for (const program of JSON.parse(fs.readFileSync(process.argv[2], 'utf8'))) {
  console.log(run(program));
}
