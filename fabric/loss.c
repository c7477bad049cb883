#include "fabric/loss.h"

#include <math.h>

/* Ages are no finer than this, so a black hole may seem to pass what was sent in it. */
#define AGE_ERROR_SECONDS 1.5
#define BLACK_HOLE 0.95

/*
 * The flows of one path that have lost something, or those that have not. The former are traced
 * first, so until all routes are known they are too many among those that cross a place. Each
 * witness therefore also stands for its share of the untraced flows of its group.
 */
struct flow_group {
	double traced, untraced;
};

static size_t group_of(const struct surveyed_flow *flow)
{
	return 2 * (size_t)flow->path + (flow->evidence->lost > 0);
}

static struct flow_group *group_flows(const struct survey *survey, const struct suspect *suspect)
{
	struct flow_group *groups = must_calloc(2 * survey->paths.count, sizeof(*groups));

	if (!suspect)
		return groups;
	list_for_each(flow, &survey->flows) {
		struct flow_group *group = &groups[group_of(flow)];

		*(flow->hop_count ? &group->traced : &group->untraced) += flow->flows;
	}
	/* It takes no trace to know that a flow crosses its own cable and leaf. */
	list_for_each(number, &suspect->flows) {
		const struct surveyed_flow *flow = &survey->flows.item[*number];

		if (!flow->hop_count)
			groups[group_of(flow)].untraced = 0;
	}
	return groups;
}

static double weight_of(const struct flow_group *group)
{
	return group->untraced > 0 ? 1 + group->untraced / group->traced : 1;
}

/* The mean loss of flows, from that of those among them that have lost anything. */
static double with_those_spared(double mean_of_hit)
{
	double mean = mean_of_hit;

	for (int step = 0; step < 10; step++)
		mean = mean_of_hit * -expm1(-mean);
	return mean;
}

void loss_measure(const struct survey *survey, const struct flow_counts *counts,
		  const struct explanation *it, struct fault *fault)
{
	auto_free struct flow_group *groups = group_flows(survey, it->suspect);
	struct trouble seen = it->trouble, shortest;
	double lost = 0, sent = 0, least_sent = 0, dead = 0;
	double witnesses = (double)it->witnesses.count;

	/* The time since its last loss is not counted yet, or it is over: neither makes it milder.
	 */
	seen.ended = true;
	shortest = seen;
	shortest.began_ago -= fmin(AGE_ERROR_SECONDS, (seen.began_ago - seen.seen_ago) / 5);
	list_for_each(number, &it->witnesses) {
		const struct surveyed_flow *flow = &survey->flows.item[*number];
		const struct flow_count *count = &counts->item[*number];
		double weight = weight_of(&groups[group_of(flow)]);

		lost += weight * number_within(flow->evidence->lost, 0, count->trials, 0);
		sent += weight * trials_during(count, &seen);
		least_sent += weight * trials_during(count, &shortest);
		dead += flow->evidence->dead;
	}
	if (!it->suspect)
		lost = with_those_spared(lost / witnesses) * witnesses;
	fault->symptom = lost >= BLACK_HOLE * least_sent || dead >= BLACK_HOLE * witnesses
				 ? SYMPTOM_DOWN
				 : SYMPTOM_LOSS;
	fault->value = fault->symptom == SYMPTOM_DOWN ? 1 : lost / sent;
}
