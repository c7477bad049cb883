/*
 * What a cell is compared with. Pure functions of an object with these members:
 *
 *   basis          "history", "pinned" or "given"
 *   samples        the last few, oldest first
 *   best           of a history, by measure: the best that their median has ever been
 *   sweep          the last one that was at the baseline's level
 *   circumstances  that sweep's
 *   set_aside      of a history, as keys: the pinned sweeps of a level that was given up
 */
#pragma once

#include "results/old/sample.h"

#define BASELINE_SAMPLES 10

json_object *baseline_create(const char *basis);

/* Leaves out a sample that is not clean. */
void old_baseline_add(json_object *baseline, json_object *sample, const char *sweep,
		      json_object *circumstances);

struct old_level {
	size_t count; /* 0 if there is no level */
	double value;
	double noise; /* between sweeps, as a deviation of scores */
};

/* @baseline may be NULL. */
struct old_level old_baseline_level(json_object *baseline, const struct measure *measure,
				    bool asleep);

/* The name under which a cell is found in other sweeps. */
struct text;
void cell_key(json_object *cell, struct text *key);

/*
 * All that a baseline needs of a sweep, in a small part of its size:
 * {"id", "samples": {KEY: sample}, "circumstances": {ROUTE: ...}}
 */
json_object *old_digest_of(json_object *sweep);
void old_digest_add(json_object *digest, json_object *cell, json_object *sample,
		    json_object *circumstances);

json_object *baseline_from_digests(json_object *digests, json_object *cell);
