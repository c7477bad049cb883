/*
 * How well a rate of trouble explains the counts of flows. A trial is a packet or an echo, and a
 * hit is one that was lost or slow. Costs and gains are natural logarithms of likelihood.
 */
#pragma once

#include "fabric/suspects.h"

struct flow_count {
	double trials, hits;
	double seconds, began_ago, seen_ago;
	double explained; /* the hits that are expected of the faults found so far */
	unsigned int flows;
};

/* For each flow of the survey. */
struct flow_counts {
	enum symptom symptom; /* loss or latency */
	struct flow_count *item;
	size_t count;
	double background; /* the rate of hits where nothing is wrong */
};

/* Trouble at one place. */
struct trouble {
	double rate, began_ago, seen_ago;
	bool ended;
	double gain, witnessed; /* on all its flows, and on its witnesses */
};

/* Returns whether there is a hit. */
bool flow_counts_take(struct flow_counts *counts, const struct survey *survey,
		      enum symptom symptom);

/* From the flows that no fault explains. */
void flow_counts_fit_background(struct flow_counts *counts);

/* Likewise, but however high it is. */
double prevailing_rate(const struct flow_counts *counts);

/* Whether @flows together have hits at more than @rate. */
bool exceeds(const struct flow_counts *counts, const flow_set *flows, double rate);

/* Below this there is no fault: any busy link delays some packets. */
double least_rate_of(const struct flow_counts *counts);

/* The trials of a flow that fell while the trouble lasted. */
double trials_during(const struct flow_count *count, const struct trouble *trouble);

/* What is gained by expecting @more hits of a flow. */
double gain_of(const struct flow_counts *counts, const struct flow_count *count, double more);

/* The most that one more fault can gain on a flow. */
double unexplained_cost(const struct flow_counts *counts, const struct flow_count *count);

/* When the hits of @flows began and were last seen, and whether they have ended. */
void trouble_time(struct trouble *trouble, const struct flow_counts *counts, const flow_set *flows);

/*
 * The trouble that best explains @crossing if it hurts them all alike; its gain is 0 if there is
 * none. @witnesses, which has room for them all, gets those that no other fault accounts for.
 */
struct trouble trouble_fit(const struct flow_counts *counts, const flow_set *crossing,
			   flow_set *witnesses);

/* The gain if @trouble hurts only some of @flows. *@share is the most that it may, and is fitted.
 */
double gain_if_some(const struct flow_counts *counts, const flow_set *flows,
		    const struct trouble *trouble, double *share);

/* A fault makes at least this many times the hits that there would be without it. */
#define LEAST_RATIO 3
