#include "fabric/localise.h"

#include <math.h>

#include "fabric/aliases.h"
#include "fabric/host_faults.h"
#include "fabric/loss.h"
#include "fabric/map.h"
#include "fabric/summary.h"
#include "fabric/unplaced.h"

#define HEAVY_LOSS 0.25

struct inquiry {
	struct survey survey;
	struct suspects suspects;
	struct flow_counts counts;
	uint64_t now;
};

static void measure_delay(const struct inquiry *inquiry, const struct explanation *it,
			  struct fault *fault)
{
	double seconds = 0, slow = 0;

	list_for_each(number, &it->witnesses) {
		double delay = inquiry->survey.flows.item[*number].evidence->delay_seconds;

		if (delay > 0) {
			seconds +=
				inquiry->counts.item[*number].hits * fmin(delay, EVIDENCE_SECONDS);
			slow += inquiry->counts.item[*number].hits;
		}
	}
	fault->symptom = SYMPTOM_LATENCY;
	fault->value = slow > 0 ? seconds / slow : NAN;
}

/* Trouble without a place is counted against all the flows of the paths that it hurts. */
static void count_flows(const struct inquiry *inquiry, const struct explanation *it,
			struct fault *fault)
{
	const struct survey *survey = &inquiry->survey;
	auto_free bool *hurt = must_calloc(survey->paths.count, sizeof(*hurt));
	unsigned int all = 0;

	list_for_each(number, it->suspect ? &it->suspect->flows : &it->witnesses) {
		const struct surveyed_flow *flow = &survey->flows.item[*number];
		double hits = ceil(inquiry->counts.item[*number].hits);

		fault->flows_bad += (unsigned int)fmin(hits, flow->flows);
		all += it->suspect ? flow->flows : 0;
		hurt[flow->path] |= hits > 0 || it->suspect;
	}
	list_for_each(flow, &survey->flows)
		all += !it->suspect && hurt[flow->path] ? flow->flows : 0;
	fault->flows_good = all - fault->flows_bad;
	for (size_t i = 0; i < survey->paths.count; i++)
		if (hurt[i])
			fault_add_path(fault, survey, &survey->paths.item[i]);
}

static struct fault fault_of(const struct inquiry *inquiry, const struct explanation *it)
{
	struct fault fault = { .began = time_before(inquiry->now, it->trouble.began_ago),
			       .last_seen = time_before(inquiry->now, it->trouble.seen_ago) };

	if (it->trouble.ended)
		fault.ended = fault.last_seen;
	if (it->suspect)
		suspect_name(&inquiry->survey, it->suspect, &fault.place);
	list_for_each(rival, &it->rivals)
		suspect_name(&inquiry->survey, rival, list_append(&fault.alternatives));
	if (inquiry->counts.symptom == SYMPTOM_LOSS)
		loss_measure(&inquiry->survey, &inquiry->counts, it, &fault);
	else
		measure_delay(inquiry, it, &fault);
	count_flows(inquiry, it, &fault);
	return fault;
}

static bool is_worse(const struct fault *a, const struct fault *b)
{
	if (!a->ended != !b->ended)
		return !a->ended;
	if ((a->symptom == SYMPTOM_LATENCY) != (b->symptom == SYMPTOM_LATENCY))
		return b->symptom == SYMPTOM_LATENCY;
	return a->value > b->value;
}

/* A place has one fault, with its worst symptom. */
static void add_fault(fault_list *faults, size_t first, struct fault fault)
{
	for (size_t i = first; i < faults->count; i++) {
		struct fault *known = &faults->item[i], lesser = fault;

		if (!fault_places_match(&known->place, &fault.place))
			continue;
		if (is_worse(&fault, known)) {
			lesser = *known;
			*known = fault;
		}
		fault_free(&lesser);
		return;
	}
	*list_append(faults) = fault;
}

static bool has_black_hole(const struct inquiry *inquiry, const explanation_list *found)
{
	list_for_each(it, found) {
		struct fault fault = { 0 };

		if (!it->suspect || it->suspect->kind == FAULT_CABLE)
			continue;
		loss_measure(&inquiry->survey, &inquiry->counts, it, &fault);
		if (fault.symptom == SYMPTOM_DOWN)
			return true;
	}
	return false;
}

/*
 * A black hole also kills the flows whose acknowledgements cross it, and those say nothing of their
 * own routes. Returns whether it has set any aside; the counts then wait to be explained anew.
 */
static bool drop_dead_ways_back(struct inquiry *inquiry, const explanation_list *found)
{
	struct flow_counts *counts = &inquiry->counts;
	bool dropped = false;

	if (counts->symptom != SYMPTOM_LOSS || !has_black_hole(inquiry, found))
		return false;
	for (size_t i = 0; i < counts->count; i++) {
		const struct surveyed_flow *flow = &inquiry->survey.flows.item[i];
		struct flow_count *count = &counts->item[i];

		if (!inquiry->survey.paths.item[flow->path].evidence->acknowledged ||
		    !flow->evidence->dead || LEAST_RATIO * count->explained >= count->hits)
			continue;
		*count = (struct flow_count){ 0 };
		dropped = true;
	}
	if (!dropped)
		return false;
	list_for_each(count, counts)
		count->explained = 0;
	flow_counts_fit_background(counts);
	return true;
}

static void find_faults(struct inquiry *inquiry, enum symptom symptom, fault_list *faults,
			size_t first)
{
	explanation_list found = { 0 };

	if (flow_counts_take(&inquiry->counts, &inquiry->survey, symptom)) {
		if (!inquiry->suspects.count)
			suspects_list(&inquiry->survey, &inquiry->suspects);
		explain(&inquiry->survey, &inquiry->suspects, &inquiry->counts, &found);
		if (drop_dead_ways_back(inquiry, &found)) {
			list_release(&found, explanation_free);
			explain(&inquiry->survey, &inquiry->suspects, &inquiry->counts, &found);
		}
		explain_the_rest(&inquiry->survey, &inquiry->counts, &found);
	}
	list_for_each(it, &found)
		add_fault(faults, first, fault_of(inquiry, it));
	list_release(&found, explanation_free);
	free(inquiry->counts.item);
}

static bool may_fail_calls(const struct fault *fault)
{
	return !fault->ended && !fault->place.host && fault->symptom != SYMPTOM_LATENCY &&
	       fault->value >= HEAVY_LOSS;
}

/* The counts may have shown the same switch, or the fabric. Hosts can be too many to compare. */
static void find_host_faults(const struct inquiry *inquiry, fault_list *faults, size_t first)
{
	fault_list found = { 0 };
	bool calls_may_fail = false;

	for (size_t i = first; i < faults->count; i++)
		calls_may_fail |= may_fail_calls(&faults->item[i]);
	host_faults_find(&inquiry->survey, inquiry->now, calls_may_fail, &found);
	list_for_each(fault, &found) {
		if (fault->place.host)
			*list_append(faults) = *fault;
		else
			add_fault(faults, first, *fault);
	}
	free(found.item);
}

void localise(const fleet_evidence *hosts, uint64_t now, fault_list *faults, struct fabric_map *map)
{
	struct inquiry inquiry = { .now = now };
	size_t first = faults->count;

	survey_take(&inquiry.survey, hosts);
	survey_find_aliases(&inquiry.survey);
	find_faults(&inquiry, SYMPTOM_LOSS, faults, first);
	find_faults(&inquiry, SYMPTOM_LATENCY, faults, first);
	find_host_faults(&inquiry, faults, first);
	for (size_t i = first; i < faults->count; i++)
		fault_summarise(&faults->item[i]);
	if (map)
		fabric_map_draw(&inquiry.survey, map);
	suspects_free(&inquiry.suspects);
	survey_free(&inquiry.survey);
}
