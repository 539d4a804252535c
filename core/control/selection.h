/* Picks one page of a file's jobs for the dashboard: failing ones first, then the file's order. */

#pragma once

#include "jobs/jobs.h"

typedef enum { SHOW_ALL, SHOW_FAILING, SHOW_RUNNING, SHOW_PAUSED, SHOW_COUNT } Show;

/* Ends with NULL. */
extern const char *const show_names[SHOW_COUNT + 1];

typedef struct {
    Config *config;
    GStrv words; /* each must be in a job's name or description */
    Show show;
    size_t next;                 /* in the file */
    int64_t in_file[SHOW_COUNT]; /* how many of the jobs so far each Show has */
    int64_t found[SHOW_COUNT];   /* the same, of those that have the words */
    GPtrArray *failing, *others; /* of JobSpec */
} Selection;

/* `search` may be NULL. The caller owns it. */
Selection *selection_new(Config *config, const char *search, Show show);
void selection_free(Selection *selection);

/* Looks at a few more jobs. False once it has seen them all. */
bool selection_step(Selection *selection, Jobs *jobs);

/* NULL past the last. */
const JobSpec *selection_get(const Selection *selection, size_t index);

bool job_is_failing(const JobView *view);
