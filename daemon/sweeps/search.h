/* The search for the highest rate that loses nothing: which rate to try next, and when to stop. */
#pragma once

#include "results/trial.h"

/* Starts zeroed. */
struct search {
	bool begun;
	uint64_t rate;       /* to try next */
	double clean, lossy; /* the highest rate that lost nothing, and the lowest that did; or 0 */
	double stride;       /* how far beyond the one to look for the other */
	unsigned int lossy_tries; /* losses at @rate */
	struct trial best;        /* has no counts until one was clean */
	struct search_log log;
};

/* @ceiling may be RATE_MAX. */
void search_begin(struct search *search, uint64_t ceiling);

/*
 * Takes over a @trial at search->rate, and returns false to go on. At the end it frees @search, and
 * leaves the result in @trial: the best one, with the loss-free rate and a log of the others.
 */
bool search_take(struct search *search, struct trial *trial);

void search_free(struct search *search);
