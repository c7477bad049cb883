#include "fabric/host_faults.h"

#include <math.h>

#include "common/clock.h"
#include "fabric/numbering.h"

struct finder {
	const struct survey *survey;
	uint64_t now;
	fault_list *faults;
	size_t first; /* of the faults that are found here */
	struct numbering numbers;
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

/* @subject is a host, or the port of a cable. */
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
	if (kind == FAULT_CABLE) {
		fault->place.device = string_copy(survey->ports.item[subject].device);
		subject = survey->ports.item[subject].host;
	}
	fault->place.host = string_copy(survey->hosts.item[subject].name);
	return fault;
}

static void hurt(struct finder *finder, struct fault *fault, const struct surveyed_path *path,
		 double began_ago)
{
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
			     path, NAN);
	if (survey->hosts.item[peer].gone)
		hurt(finder, provide(finder, FAULT_HOST, peer, SYMPTOM_DOWN), path,
		     given->peer_absent_ago);
	else if (!path->out_of_service && (given->loses || given->delays))
		blame_culprit(finder, path);
}

void host_faults_find(const struct survey *survey, uint64_t now, fault_list *faults)
{
	struct finder finder = { survey, now, faults, faults->count, { 0 } };

	for (unsigned int i = 0; i < survey->hosts.count; i++)
		if (survey->hosts.item[i].gone)
			provide(&finder, FAULT_HOST, i, SYMPTOM_DOWN);
	list_for_each(path, &survey->paths)
		judge_path(&finder, path);
	numbering_free(&finder.numbers);
}
