/* The JSON of a run and of a job. Each function adds members to the object that is open. */

#pragma once

#include "jobs/jobs.h"
#include "lib/base/json.h"

void put_run(Json *json, const RotaRecord *run);

/* `output`, and `output_base64` too if the bytes are not text. */
void put_output(Json *json, const char *bytes, size_t size);

void put_job(Json *json, const JobView *view);

/* Its settings with secrets hidden, and its links to the other jobs of `config`. */
void put_job_details(Json *json, const JobView *view, const Config *config);

/* What is known of a job's checkpoint, without its bytes. */
void put_checkpoint(Json *json, const JobView *view);
