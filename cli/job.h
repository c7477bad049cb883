/* The Slurm job that a command runs in. */
#pragma once

#include "common/json.h"

/* NULL outside one. */
const char *job_id(void);

/* Inside a job: until its time limit; 0 if that is unknown. */
uint64_t job_seconds_left(void);

/* Inside a job: adds "job" to a sweep request, and "holder" unless it has one. */
void job_tag_request(json_object *request);
