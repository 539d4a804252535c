/* What the tests of runs share: a folder, real plugins, the runners, and a listener that notes. */

#pragma once

#include "runners/catalog.h"
#include "runners/runners.h"

typedef struct {
    const char *mode;
    char *dir;
    Catalog *catalog;
    RotaScheduler *scheduler;
    Runners *runners;
    RunParams params; /* for the next run, but for its job */
    GPtrArray *configs, *heard;
} Rig;

/* All that one run has reported. */
typedef struct {
    Execution *execution; /* NULL once it has finished */
    GString *log, *output, *errors;
    GBytes *checkpoint;
    int64_t done, total;
    pid_t child;
    Ending ending;
    char *message;
    GString *late_output; /* of the processes that it left */
    bool is_still_read;
} Heard;

typedef void (*RigTest)(Rig *rig);

/* Adds a test that is handed a fresh rig, and that must leave no process behind. */
void rig_add(const char *mode, const char *name, RigTest test);

/* Loads a file with these jobs, in YAML's flow style. The rig owns the result. */
const Config *rig_load(Rig *rig, const char *jobs, GError **error);

/* Loads one job that has these keys and the rig's mode. */
const JobSpec *rig_job(Rig *rig, const char *keys);

/* The rig owns what these return. The second also waits for the run to finish. */
Heard *rig_start(Rig *rig, const JobSpec *job);
Heard *rig_run(Rig *rig, const char *keys);

/* Files in the rig's folder. The caller frees the results; a missing file reads as empty. */
char *rig_path(const Rig *rig, const char *name);
char *rig_read(const Rig *rig, const char *name);
void rig_write(const Rig *rig, const char *name, const char *text);

/* Where a test plugin was built. The caller frees it. */
char *built_plugin(const char *name);

/* Whether a process group has a member that is no zombie. */
bool group_is_alive(pid_t group);

unsigned count_open_descriptors(void);
size_t count_allocated_bytes(void);

/* Iterates the main loop once, or waits a moment. It fails the test past the deadline. */
void rig_iterate(int64_t deadline, const char *awaited);

#define AWAIT(condition)                                                                           \
    for (int64_t deadline = g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND; !(condition);)       \
    rig_iterate(deadline, #condition)

#define AWAIT_END(heard) AWAIT(!(heard)->execution)
#define AWAIT_TEXT(string, text) AWAIT(strstr((string)->str, text))

#define assert_has(text, part) assert_has_at(text, part, G_STRLOC)
void assert_has_at(const char *text, const char *part, const char *place);

#define RIG_ADD(mode, test) rig_add(mode, #test, test)
#define RIG_ADD_EVERY_MODE(test)                                                                   \
    (RIG_ADD("loop", test), RIG_ADD("thread", test), RIG_ADD("process", test))
