#include "fabric/unplaced.h"

#include <math.h>

/* There is only one such suspect, but a rate and a share are fitted for it. */
#define PENALTY 14

/* Flows without a hit are many, so those with trials within a factor of two count as one. */
#define CLASSES 48

/* For each path, the highest rate of a link or switch that it crosses; and of any. */
struct known_rates {
	double *of_path, of_any;
};

static void note_rates(const struct survey *survey, const explanation_list *found,
		       struct known_rates *rates)
{
	list_for_each(it, found) {
		if (!it->suspect || it->suspect->kind == FAULT_CABLE)
			continue;
		rates->of_any = fmax(rates->of_any, it->trouble.rate);
		list_for_each(number, &it->suspect->flows) {
			double *rate = &rates->of_path[survey->flows.item[*number].path];

			*rate = fmax(*rate, it->trouble.rate);
		}
	}
}

/* Whether the unknown part of its route may well cross a fault that has been found. */
static bool is_excused(const struct surveyed_flow *flow, const struct flow_count *count,
		       const struct known_rates *rates)
{
	double rate = flow->reached ? rates->of_path[flow->path] : rates->of_any;

	return !flow->complete && rate > 0 && count->hits <= LEAST_RATIO * rate * count->trials + 4;
}

static void add_to_class(struct flow_count *classes, const struct flow_count *count)
{
	int order = ilogb(1 + count->trials / count->flows);
	struct flow_count *class = &classes[MIN(order, CLASSES - 1)];

	class->seconds = MAX(class->seconds, count->seconds);
	class->trials += count->trials;
	class->flows += count->flows;
}

/* Fills @rest with the counts of the flows that are @hit, in their order, and then the classes. */
static void gather(const struct survey *survey, const struct flow_counts *counts,
		   const explanation_list *found, struct flow_counts *rest, flow_set *hit)
{
	auto_free double *of_path = must_calloc(survey->paths.count + 1, sizeof(*of_path));
	struct known_rates rates = { .of_path = of_path };
	struct flow_count classes[CLASSES] = { 0 };

	note_rates(survey, found, &rates);
	for (unsigned int i = 0; i < counts->count; i++) {
		const struct flow_count *count = &counts->item[i];

		if (!count->trials || count->explained ||
		    is_excused(&survey->flows.item[i], count, &rates))
			continue;
		if (count->hits > 0) {
			*list_append(rest) = *count;
			*list_append(hit) = i;
		} else {
			add_to_class(classes, count);
		}
	}
	for (size_t i = 0; i < CLASSES; i++)
		if (classes[i].flows)
			*list_append(rest) = classes[i];
	flow_counts_fit_background(rest);
}

/* Tries rates from all of the trials down to what the background hides. */
static struct trouble fit_some(const struct flow_counts *rest, double *best_share)
{
	struct trouble best = { 0 }, tried = { .rate = 1, .began_ago = INFINITY };
	flow_set all = { 0 };

	for (unsigned int i = 0; i < rest->count; i++)
		*list_append(&all) = i;
	while (tried.rate > LEAST_RATIO * rest->background && tried.rate >= least_rate_of(rest)) {
		double share = 0.9;

		tried.gain = gain_if_some(rest, &all, &tried, &share);
		if (tried.gain > best.gain) {
			best = tried;
			*best_share = share;
		}
		tried.rate /= 2;
	}
	free(all.item);
	return best;
}

void explain_the_rest(const struct survey *survey, const struct flow_counts *counts,
		      explanation_list *found)
{
	struct flow_counts rest = { .symptom = counts->symptom };
	struct explanation it = { 0 };
	flow_set hit = { 0 };
	double share = 0;

	gather(survey, counts, found, &rest, &hit);
	if (hit.count)
		it.trouble = fit_some(&rest, &share);
	for (size_t i = 0; i < hit.count && it.trouble.gain > PENALTY; i++) {
		const struct flow_count *count = &rest.item[i];
		double gain = gain_of(&rest, count, it.trouble.rate * count->trials);

		if (gain + log(share / (1 - share)) > -1)
			*list_append(&it.witnesses) = hit.item[i];
	}
	trouble_time(&it.trouble, counts, &it.witnesses);
	if (it.witnesses.count && trouble_lasts(&it.trouble))
		*list_append(found) = it;
	else
		explanation_free(&it);
	free(rest.item);
	free(hit.item);
}
