/* The rate in each short window between two marks, since an average hides a link that dips. */
#pragma once

#include "common/json.h"

#define MOST_WINDOWS 2048

/* Starts zeroed. */
struct windows {
	uint64_t length; /* 0 while none is open */
	uint64_t opened, bytes;
	size_t count;
	double *rate; /* room for MOST_WINDOWS */
};

/* @bytes is the count of the whole run. */
void windows_begin(struct windows *windows, uint64_t length, uint64_t bytes);

/* When windows_sample() should be called; NEVER if it need not. */
uint64_t windows_due(const struct windows *windows);
void windows_sample(struct windows *windows, uint64_t bytes);

/* Their percentiles, named as measures; NULL if there were too few. */
json_object *windows_end(struct windows *windows);

void windows_free(struct windows *windows);
