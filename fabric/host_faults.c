#include "fabric/host_faults.h"

#include <math.h>

#include "common/clock.h"
#include "fabric/numbering.h"
#include "fabric/reach.h"
#include "fabric/suspects.h"

struct finder {
	const struct survey *survey;
	uint64_t now;
	fault_list *faults;
	size_t first; /* of the faults that are found here */
	struct numbering numbers;
	struct reach reach;
	bool calls_may_fail;
};

uint64_t time_before(uint64_t now, double seconds)
{
	uint64_t age = (uint64_t)(seconds * (double)SECOND);

	return age < now ? now - age : 1;
}

void fault_add_path(struct fault *fault, const struct survey *survey,
		    const struct surveyed_path *path)
{
	*list_append(&fault->paths) = (struct hurt_path){
		.host = string_copy(host_at(survey, path, SIDE_SENDER)->name),
		.path = string_copy(path->evidence->path),
		.peer = string_copy(path->evidence->peer),
	};
}

/* @subject is a host, the port of a cable, or a switch. */
static struct fault *provide(struct finder *finder, enum fault_kind kind, unsigned int subject,
			     enum symptom symptom)
{
	const struct survey *survey = finder->survey;
	size_t index =
		finder->first +
		numbering_add(&finder->numbers, key_of_pair(subject, symptom * FAULT_KINDS + kind));
	struct fault *fault;

	if (index < finder->faults->count)
		return &finder->faults->item[index];
	fault = list_append(finder->faults);
	*fault = (struct fault){ .place.kind = kind,
				 .symptom = symptom,
				 .value = symptom == SYMPTOM_DOWN ? 1 : NAN,
				 .began = finder->now,
				 .last_seen = finder->now };
	if (kind == FAULT_HOST)
		fault->place.host = string_copy(survey->hosts.item[subject].name);
	else
		suspect_name(survey, &(struct suspect){ .kind = kind, .subject = subject },
			     &fault->place);
	return fault;
}

/* The fault for which @host has been gone for @seconds; NULL if there may be none. */
static struct fault *provide_absence(struct finder *finder, unsigned int host, double seconds)
{
	bool unreachable = finder->survey->hosts.item[host].unreachable;
	const struct reach *reach = &finder->reach;

	if (reach->cut_off && unreachable)
		return reach->only_unasked ? NULL : provide(finder, FAULT_FABRIC, 0, SYMPTOM_DOWN);
	if (reach->silent_leaf[host] != UNNUMBERED)
		return provide(finder, FAULT_SWITCH, reach->silent_leaf[host], SYMPTOM_DOWN);
	if (unreachable && finder->calls_may_fail && !(seconds >= SURELY_ABSENT_SECONDS))
		return NULL;
	return provide(finder, FAULT_HOST, host, SYMPTOM_DOWN);
}

static void hurt(struct finder *finder, struct fault *fault, const struct surveyed_path *path,
		 double began_ago)
{
	if (!fault)
		return;
	fault->began = MIN(fault->began, time_before(finder->now, age_within(began_ago, 0)));
	fault_add_path(fault, finder->survey, path);
}

static void blame_culprit(struct finder *finder, const struct surveyed_path *path)
{
	const struct path_evidence *given = path->evidence;
	enum path_culprit culprit = given->loses ? given->loses : given->delays;
	unsigned int port = path->port[culprit == CULPRIT_SENDER ? SIDE_SENDER : SIDE_RECEIVER];
	struct fault *fault = provide(finder, FAULT_HOST, finder->survey->ports.item[port].host,
				      given->loses ? SYMPTOM_LOSS : SYMPTOM_LATENCY);

	fault->value = fmax(fault->value, number_within(given->culprit_value, 0,
							given->loses ? 1 : EVIDENCE_SECONDS, NAN));
	hurt(finder, fault, path, given->culprit_began_ago);
}

static void judge_path(struct finder *finder, const struct surveyed_path *path)
{
	const struct survey *survey = finder->survey;
	const struct path_evidence *given = path->evidence;
	unsigned int peer = survey->ports.item[path->port[SIDE_RECEIVER]].host;

	for (enum path_side side = 0; side < PATH_SIDES; side++)
		if (survey->ports.item[path->port[side]].link_down)
			hurt(finder, provide(finder, FAULT_CABLE, path->port[side], SYMPTOM_DOWN),
			     path, survey->ports.item[path->port[side]].down_ago);
	if (survey->hosts.item[peer].gone)
		hurt(finder, provide_absence(finder, peer, given->peer_absent_ago), path,
		     given->peer_absent_ago);
	else if (!path->out_of_service && (given->loses || given->delays))
		blame_culprit(finder, path);
}

void host_faults_find(const struct survey *survey, uint64_t now, bool calls_may_fail,
		      fault_list *faults)
{
	struct finder finder = { .survey = survey,
				 .now = now,
				 .faults = faults,
				 .first = faults->count,
				 .reach = reach_find(survey),
				 .calls_may_fail = calls_may_fail };

	for (unsigned int i = 0; i < survey->hosts.count; i++)
		if (survey->hosts.item[i].gone)
			provide_absence(&finder, i, NAN);
	list_for_each(path, &survey->paths)
		judge_path(&finder, path);
	numbering_free(&finder.numbers);
	reach_free(&finder.reach);
}
