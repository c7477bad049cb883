/* The search for the highest rate that loses nothing: which rate to try next, and when to stop. */
#pragma once

#include "common/json.h"

/* For estimates of a sweep's time. */
#define TYPICAL_PROBES 10

struct search {
	uint64_t rate;       /* to try next */
	double clean, lossy; /* the highest rate that lost nothing, and the lowest that did; or 0 */
	double stride;       /* how far beyond the one to look for the other */
	unsigned int strikes; /* losses at @rate */
	json_object *best, *probes;
};

/* @ceiling may be RATE_MAX. @search starts zeroed, and may be begun again. */
void search_begin(struct search *search, uint64_t ceiling);

/*
 * Takes over the record of a trial at search->rate. Returns NULL to go on, or else the result:
 * the record of the best trial, with "lossfree_bps" and a list of the others.
 */
json_object *search_take(struct search *search, json_object *record);

void search_free(struct search *search);
