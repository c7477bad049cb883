/*
 * nccl-tests prints a row in three parts, with a measurement between each two. What NCCL, MPI or
 * UCX logs meanwhile begins straight after the row's last letter.
 */
#pragma once

#include "common/json.h"

/*
 * How much of @line is the row's. It is all of it if the two cannot be told apart, which leaves the
 * row unreadable. @hosts has the names of the run's hosts as its keys, or is NULL.
 */
size_t glue_find(const char *line, json_object *hosts);
