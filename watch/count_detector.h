/*
 * Judges counts of rare events, such as lost messages, as counts: 3 of 300 are weaker evidence than
 * 300 of 30,000. It asks, for each recent interval that had many, how much better a new ratio from
 * there on explains them than the background does.
 */
#pragma once

#include "watch/episode.h"
#include "watch/path_interval.h"

#define COUNT_HISTORY 32

/* A ratio of less than this many times the background is no trouble, however sure it is. */
#define ABOVE_BACKGROUND (10.0 / 3)

/* Starts zeroed. */
struct count_detector {
	struct episode episode;
	struct count_sums {
		double events, total;
		double credited, expected; /* as they weigh as evidence */
	} sums;
	unsigned int
		count; /* of intervals above the background: those remembered, or the episode's */
	struct possible_start {
		uint64_t time;
		struct count_sums before;
	} start[COUNT_HISTORY];
};

/* @background is the highest ratio that a sound path is taken to have. */
void count_detector_add(struct count_detector *detector, const struct counted *counted,
			double background);
