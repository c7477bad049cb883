#include "watch/path_detectors.h"

#include <math.h>

#include "watch/path_judges.h"

#define REMARKED_TICKS 3

/* The losses of an outage are counted for this many ticks after it, and what was held up arrives.
 */
#define SETTLING_TICKS 4

static SHAPE(delay_level, FIELD(delay_level, median), FIELD(delay_level, spread));

SHAPE(path_levels, FIELD(path_levels, section), FIELD(path_levels, rate),
      FIELD_STRUCT(path_levels, network, delay_level), FIELD_STRUCT(path_levels, host, delay_level),
      FIELD(path_levels, retransmit_ratio), FIELD(path_levels, throughput_bps),
      FIELD(path_levels, mtu), FIELD(path_levels, dscp));

void path_detectors_init(struct path_detectors *path)
{
	*path = (struct path_detectors){ .last_retransmit_ratio = NAN };
	struct_init(path_levels, &path->levels);
}

void path_detectors_free(struct path_detectors *path)
{
	movements_free(&path->movements);
	flow_histories_free(&path->flows);
	list_release(&path->around_loss, beside_free);
}

/* Flows. */

static uint64_t open_since(const struct episode *episode)
{
	return episode->finding.open ? episode->finding.began : NEVER;
}

enum flow_health path_flow_health(const struct path_detectors *path, unsigned int flow)
{
	return flow_health_of(
		&path->flows.flow[flow],
		MIN(open_since(&path->loss.episode), open_since(&path->retransmits.episode)),
		open_since(&path->latency.episode));
}

unsigned int path_count_flows(const struct path_detectors *path, enum flow_health least,
			      enum flow_health most)
{
	unsigned int count = 0;

	for (unsigned int flow = 0; flow < path->flows.count; flow++)
		count += path_flow_health(path, flow) >= least &&
			 path_flow_health(path, flow) <= most;
	return count;
}

/* What arrives in place of what was sent. */

static void judge_state(struct episode *episode, const struct path_interval *interval, bool wrong,
			double proof)
{
	struct episode_step step = { interval->from, interval->to, wrong ? 1 : -1, { 0, 1 } };

	if (episode->finding.open)
		episode_follow(episode, &step, proof, 0);
	else
		episode_suspect(episode, &step, proof);
	/* The latest value stands, and not a mean. */
	episode->finding.weight = 0;
}

/* A probe has made sure of its result already. */
static void judge_mtu(struct path_detectors *path, const struct path_interval *interval)
{
	double passes = interval->mtu.passes, wanted;

	if (interval->mtu.passes >= interval->mtu.device)
		path->levels.mtu = NAN;
	wanted = fmin(interval->mtu.device, path->levels.mtu);
	judge_state(&path->mtu, interval, passes < wanted, 1);
	if (passes < wanted) {
		path->mtu.finding.value = passes;
		path->mtu.finding.usual = interval->mtu.device;
	}
}

static void judge_dscp(struct path_detectors *path, const struct path_interval *interval)
{
	double arrived = (double)interval->dscp.value, before = path->remarked.finding.value;
	bool wrong = interval->dscp.value != path->traits.dscp && arrived != path->levels.dscp;

	judge_state(&path->remarked, interval, wrong, REMARKED_TICKS);
	path->remarked.finding.value = wrong ? arrived : before;
	path->remarked.finding.usual = (double)path->traits.dscp;
}

/* The whole. */

static void hold(struct path_interval *held, const struct path_interval *interval)
{
	struct path_interval earlier = *held;

	*held = *interval;
	if (!earlier.to || interval->first)
		return;
	held->from = earlier.from;
	held->first = earlier.first;
	held->sent_bytes += earlier.sent_bytes;
	held->behind += earlier.behind;
	counted_merge(&earlier.loss, &interval->loss);
	counted_merge(&earlier.retransmits, &interval->retransmits);
	held->loss = earlier.loss;
	held->retransmits = earlier.retransmits;
}

/*
 * While nothing arrives it is too early to say whether the path is down, which is one incident, and
 * not also one of loss, rate and delay.
 */
void path_detectors_add(struct path_detectors *path, const struct path_interval *interval)
{
	struct path_interval *held = &path->held;

	if (interval->mtu.device)
		judge_mtu(path, interval);
	if (interval->dscp.known)
		judge_dscp(path, interval);
	movements_add_rise(&path->movements, interval->to, SOCKET_OVERFLOWS, NULL,
			   interval->overflowed);
	if (path->settling) {
		path->settling -= interval->received_bytes > 0;
		return;
	}
	hold(held, interval);
	if (!interval->received_bytes)
		return;
	path_judge_loss(path, held);
	path_judge_retransmits(path, &held->retransmits);
	path_judge_delays(path, held);
	if (!held->first && interval->to - interval->from < FROZEN_AFTER)
		path_judge_rate(path, held);
	held->to = 0;
}

/* A new connection through a black hole may bring a few bytes, so a stall is not over at once. */
void path_detectors_note(struct path_detectors *path, const struct path_condition *condition,
			 uint64_t now)
{
	struct path_condition shown = *condition;

	if (condition->state == CONDITION_DOWN) {
		path->stalled = condition->failure->kind == FAILURE_STALL ||
				(path->stalled && path->outage.finding.open);
		path->held.to = 0;
		path->settling = SETTLING_TICKS;
	} else if (path->stalled && path->traits.reliable && path->settling > 1) {
		shown.state = CONDITION_RESTING;
	}
	outage_note(&path->outage, &shown, now);
}

static struct episode *episode_of(struct path_detectors *path, enum incident_kind kind)
{
	return (struct episode *[PATH_KINDS]){
		[INCIDENT_LOSS] = &path->loss.episode,
		[INCIDENT_LATENCY] = &path->latency.episode,
		[INCIDENT_HOST_DELAY] = &path->host_delay.episode,
		[INCIDENT_RATE] = &path->rate,
		[INCIDENT_RETRANSMITS] = &path->retransmits.episode,
		[INCIDENT_MTU] = &path->mtu,
		[INCIDENT_REMARKED] = &path->remarked,
	}[kind];
}

const struct finding *path_finding(struct path_detectors *path, enum incident_kind kind)
{
	return kind == INCIDENT_DOWN ? &path->outage.finding : &episode_of(path, kind)->finding;
}

static void reset(struct path_detectors *path, enum incident_kind kind)
{
	*episode_of(path, kind) = (struct episode){ 0 };
	if (kind == INCIDENT_LOSS)
		path->loss = (struct count_detector){ 0 };
	if (kind == INCIDENT_RETRANSMITS)
		path->retransmits = (struct count_detector){ 0 };
}

unsigned int path_detectors_set_section(struct path_detectors *path, uint64_t section)
{
	struct path_levels *levels = &path->levels;
	unsigned int kinds = 0;

	if (levels->section && levels->section != section) {
		struct_init(path_levels, levels);
		kinds = ((1 << PATH_KINDS) - 1) & ~(1 << INCIDENT_DOWN);
	} else if (levels->section && levels->rate != path->traits.rate) {
		levels->throughput_bps = NAN;
		kinds = 1 << INCIDENT_RATE;
	}
	levels->section = section;
	levels->rate = path->traits.rate;
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		if (kinds >> kind & 1)
			reset(path, kind);
	return kinds;
}

static void accept_level(struct path_detectors *path, const struct incident *incident)
{
	struct path_levels *levels = &path->levels;
	const struct finding *finding = path_finding(path, incident->kind);
	double level = finding->weight ? finding->lately : incident->value;

	reset(path, incident->kind);
	if (incident->kind == INCIDENT_LATENCY)
		delay_level_accept(&levels->network, level);
	else if (incident->kind == INCIDENT_HOST_DELAY)
		delay_level_accept(&levels->host, level);
	else if (incident->kind == INCIDENT_RATE)
		levels->throughput_bps = level;
	else if (incident->kind == INCIDENT_MTU)
		levels->mtu = level;
	else if (incident->kind == INCIDENT_REMARKED)
		levels->dscp = level;
	else if (incident->kind == INCIDENT_RETRANSMITS)
		levels->retransmit_ratio = level;
}

bool path_detectors_heed(struct path_detectors *path, const struct incident *incident, uint64_t now)
{
	bool open = path_finding(path, incident->kind)->open;

	if (open && incident->outcome == OUTCOME_ACCEPTED) {
		accept_level(path, incident);
		return true;
	}
	if (open || !incident_is_open(incident))
		return false;
	if (incident->kind == INCIDENT_DOWN)
		outage_resume(&path->outage, now);
	else
		episode_resume(episode_of(path, incident->kind), incident, now);
	if (incident->kind == INCIDENT_LOSS)
		path->around_loss_until = now;
	return false;
}
