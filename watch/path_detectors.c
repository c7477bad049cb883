#include "watch/path_detectors.h"

#include <stdio.h>

#include "watch/usual.h"

/* So that 1 message in 10,000 is where trouble begins. */
#define LOSS_BACKGROUND 3e-5

/* TCP probes for loss whenever an acknowledgement is slow, so a sound path retransmits a little. */
#define LEAST_RETRANSMIT_BACKGROUND 1e-3
#define UNLEARNT_RETRANSMIT_BACKGROUND 3e-3

/* Shares of the set rate, or of the usual one if there is none, and a margin for the end. */
#define SET_RATE_SHARE 0.9
#define USUAL_RATE_SHARE 0.7
#define RATE_MARGIN 0.05
#define SECONDS_MISSING 3.0
#define RATE_HOLD (4 * SECOND)
#define DELAY_BLAMED_FOR (2 * MINUTE)

#define LEARNING_BLOCK (30 * SECOND)
#define REMARKED_TICKS 3

/* The losses of an outage are counted for this many ticks after it, and what was held up arrives.
 */
#define SETTLING_TICKS 4

#define LEAST_SHARE_OF_FLOWS 0.04

/* A few echoes lack stamps on any path. This many in a row mean that it has none. */
#define UNSTAMPED_ECHOES 16

/*
 * Interrupt moderation and sleep states move the network's time by less than the first rise, and a
 * scheduler's time slices move a host's by less than the last. Without stamps there are two hosts.
 */
static const struct delay_rule stamped_rule = { .least_rise = 500e-6, .share = 0.5, .proof = 16 };
static const struct delay_rule unstamped_rule = { .least_rise = 10e-3, .share = 0.5, .proof = 24 };
static const struct delay_rule host_rule = { .least_rise = 5e-3, .share = 0.2, .proof = 12 };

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

static void merge(struct counted *total, const struct counted *part)
{
	if (!part->to)
		return;
	*total = (struct counted){ total->to ? total->from : part->from, part->to,
				   total->events + part->events, total->total + part->total };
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

static unsigned int count_flows(const struct path_detectors *path, enum flow_health least,
				enum flow_health most)
{
	unsigned int count = 0;

	for (unsigned int flow = 0; flow < path->flows.count; flow++)
		count += path_flow_health(path, flow) >= least &&
			 path_flow_health(path, flow) <= most;
	return count;
}

/* Flows differ only in their routes through the fabric. */
static void blame_flows(struct path_detectors *path, struct finding *finding)
{
	unsigned int bad = count_flows(path, FLOW_LOSSY, FLOW_DEAD);

	if (finding->blame || !bad || !flows_lose_unevenly(&path->flows))
		return;
	snprintf(path->loss_cause, sizeof(path->loss_cause), "on %u of %u flows", bad,
		 path->flows.count);
	finding->blame = BLAME_FABRIC;
	finding->cause = path->loss_cause;
}

/* Loss. */

/* A counter is others' too, so it takes the blame only for loss that it is large enough for. */
static void blame_loss(struct path_detectors *path, uint64_t now)
{
	struct finding *finding = &path->loss.episode.finding;
	const beside_list *around = &path->around_loss;
	double enough = finding->value * finding->weight / 2;

	movements_collect(&path->movements, path->around_loss_until, now, &path->around_loss);
	path->around_loss_until = now;
	finding->blame = BLAME_UNKNOWN;
	finding->cause = NULL;
	if (beside_rise(around, SOCKET_OVERFLOWS) >= enough ||
	    beside_rise(around, port_counter_name(PORT_OUT_OF_BUFFER).name) >= enough) {
		finding->blame = path->traits.has_peer ? BLAME_PEER : BLAME_HOST;
		finding->cause = "the receiver had no room for them";
	} else if (path->local) {
		finding->blame = BLAME_HOST;
	} else if (beside_rise(around, port_counter_name(PORT_CRC_ERRORS).name) >= enough ||
		   beside_rise(around, port_counter_name(PORT_FEC_UNCORRECTABLE_BLOCKS).name) >=
			   enough) {
		finding->blame = BLAME_LINK;
		finding->cause = "frames arrived damaged";
	}
	blame_flows(path, finding);
}

static void judge_loss(struct path_detectors *path, const struct path_interval *interval)
{
	struct finding *finding = &path->loss.episode.finding;
	bool was_open = finding->open;

	count_detector_add(&path->loss, &interval->loss, LOSS_BACKGROUND);
	finding->usual = 0;
	if (!was_open && finding->open) {
		list_release(&path->around_loss, beside_free);
		path->around_loss_until = finding->began - MIN(finding->began, MOVEMENT_LEAD);
	}
	if (finding->open && finding->last == interval->loss.to)
		blame_loss(path, interval->to);
}

/* Retransmits. */

/* Returns the ratio over a block that @part has completed, or else NAN. */
static double gather_block(struct counted *block, const struct counted *part, bool troubled)
{
	double ratio;

	merge(block, part);
	ratio = block->events / block->total;
	if (!troubled && block->to - block->from < LEARNING_BLOCK)
		return NAN;
	*block = (struct counted){ 0 };
	return troubled ? NAN : ratio;
}

/* Trouble may have begun within a block, so the better of two in a row is taken. */
static void learn_retransmits(struct path_detectors *path, double ratio, double background)
{
	double *usual = &path->levels.retransmit_ratio, before = path->last_retransmit_ratio;

	path->last_retransmit_ratio = ratio;
	ratio = fmin(ratio, before);
	/* Bursts make the ratio of a block uncertain, so it improves slowly too. */
	if (!isnan(before) && ratio < ABOVE_BACKGROUND * background)
		usual_learn(usual, ratio, LEARNING_BLOCK / (ratio < *usual ? 64 : 1),
			    ratio < *usual);
}

static void judge_retransmits(struct path_detectors *path, const struct counted *retransmits)
{
	struct finding *finding = &path->retransmits.episode.finding;
	double usual = path->levels.retransmit_ratio, ratio;
	double background = isnan(usual) ? UNLEARNT_RETRANSMIT_BACKGROUND
					 : fmax(usual, LEAST_RETRANSMIT_BACKGROUND);

	count_detector_add(&path->retransmits, retransmits, background);
	finding->usual = usual;
	if (finding->open && finding->last == retransmits->to) {
		finding->blame = path->local ? BLAME_HOST : BLAME_UNKNOWN;
		finding->cause = NULL;
		blame_flows(path, finding);
	}
	ratio = gather_block(&path->sound_retransmits, retransmits, finding->open);
	if (!isnan(ratio))
		learn_retransmits(path, ratio, background);
}

/* Rate. */

/* A thread that waits for its CPU falls behind, and never catches up. */
static void blame_rate(struct path_detectors *path)
{
	const struct finding *delay = &path->host_delay.episode.finding;
	struct finding *finding = &path->rate.finding;
	double missing = finding->weight * (1 - finding->value / finding->usual);

	finding->blame = path->local ? BLAME_HOST : BLAME_UNKNOWN;
	finding->cause = NULL;
	if (path->behind >= missing / 2) {
		finding->blame = BLAME_HOST;
		finding->cause = "the sender lacks the CPU time";
	} else if (delay->last >= finding->began &&
		   delay->last + DELAY_BLAMED_FOR > finding->last) {
		finding->blame = delay->blame;
		finding->cause = "its threads wait for their CPUs";
	}
}

/* The evidence is in seconds' worth of traffic. What is sent and then lost is no lack of rate. */
static void judge_rate(struct path_detectors *path, const struct path_interval *interval)
{
	bool paced = path->traits.rate != RATE_MAX;
	double *usual = &path->levels.throughput_bps;
	double target = paced ? fmin((double)path->traits.rate, *usual) : *usual;
	double bits = 8 * (path->traits.reliable ? interval->received_bytes : interval->sent_bytes);
	double seconds = clock_seconds(interval->to - interval->from);
	/* Broken flows are a loss already. */
	double unbroken = path->traits.reliable && interval->loss.total
				  ? 1 - interval->loss.events / interval->loss.total
				  : 1;
	double piece = clock_seconds(path->traits.piece_time), rate;
	struct episode_step step = {
		interval->from,
		interval->to,
		(paced ? SET_RATE_SHARE : USUAL_RATE_SHARE) * unbroken * seconds - bits / target,
		{ bits, seconds },
	};

	path->behind =
		interval->behind + (path->rate.finding.open || path->rate.score ? path->behind : 0);
	if (path->rate.finding.open) {
		step.evidence += RATE_MARGIN * seconds;
		episode_follow(&path->rate, &step, 4 * RATE_MARGIN + 2 * piece, RATE_HOLD);
	} else if (target > 0) {
		episode_suspect(&path->rate, &step, SECONDS_MISSING + 3 * piece);
	}
	path->rate.finding.usual = target;
	if (path->rate.finding.last == interval->to)
		blame_rate(path);
	rate = gather_block(&path->sound_bits,
			    &(struct counted){ interval->from, interval->to, bits, seconds },
			    path->rate.finding.open);
	if (!isnan(rate) && !(paced && isnan(*usual)))
		usual_learn(usual, rate, LEARNING_BLOCK, rate > *usual);
}

/* Delay. */

/* Sums the parts of the echoes for as long as @episode is open or suspected. */
static void sum_parts(struct round_trip *sum, const struct episode *episode,
		      const struct path_interval *interval)
{
	if (!episode->finding.open && !episode->score)
		*sum = (struct round_trip){ 0 };
	for (const struct round_trip *echo = interval->echo;
	     echo < interval->echo + interval->echoes; echo++) {
		if (!echo->network)
			continue;
		sum->total += echo->total;
		sum->network += echo->network;
		sum->queued += echo->queued;
		sum->far += echo->far;
	}
}

static void blame_latency(struct path_detectors *path, bool stamped)
{
	struct finding *finding = &path->latency.episode.finding;
	unsigned int slow = count_flows(path, FLOW_SLOW, FLOW_SLOW);

	finding->blame = stamped ? BLAME_FABRIC : BLAME_UNKNOWN;
	finding->cause = stamped ? "in the network, without the hosts' time"
				 : "no timestamps tell the network's time from the hosts'";
	if (path->local) {
		finding->blame = BLAME_HOST;
		finding->cause = NULL;
	} else if (stamped && 2 * path->slow_network.queued > path->slow_network.network) {
		finding->blame = BLAME_LINK;
		finding->cause = "mostly in the queue of the sender's own port";
	} else if (stamped && slow && slow < path->flows.count) {
		snprintf(path->delay_cause, sizeof(path->delay_cause),
			 "in the network, on the way out of %u of %u flows", slow,
			 path->flows.count);
		finding->cause = path->delay_cause;
	}
}

static void blame_host_delay(struct path_detectors *path)
{
	struct finding *finding = &path->host_delay.episode.finding;
	const struct round_trip *sum = &path->slow_hosts;
	bool far = 2 * sum->far > sum->total - sum->network;

	finding->blame = far && path->traits.has_peer ? BLAME_PEER : BLAME_HOST;
	finding->cause = far ? "mostly at the receiver" : "mostly at the sender";
}

/*
 * A queue on one route delays few of a path's echoes, but all of a flow's. So with several flows
 * each counts with the shorter of its last two, and a small share of those is trouble.
 */
static double judged_delay(struct path_detectors *path, const struct round_trip *echo, uint64_t now)
{
	const struct delay_level *level = &path->levels.network;
	double delay = clock_seconds(echo->network ? echo->network : echo->total), before;
	struct flow_history *flow;

	if (echo->flow >= path->flows.count)
		return delay;
	flow_count_echo(&path->flows, echo, level->median, delay_rise(level, &stamped_rule), now);
	flow = &path->flows.flow[echo->flow];
	before = flow->echoed ? flow->round_trip : level->median;
	flow->round_trip = delay;
	flow->echoed = now;
	return path->flows.count > 1 ? fmin(delay, before) : delay;
}

static struct delay_rule stamped_rule_of(const struct path_detectors *path)
{
	struct delay_rule rule = stamped_rule;

	if (path->flows.count > 1) {
		rule.share = fmax(rule.share / path->flows.count, LEAST_SHARE_OF_FLOWS);
		rule.proof /= 2;
	}
	return rule;
}

/* A proof counts echoes, so where they come faster it takes more of them, and as long. */
static struct delay_rule paced_rule(const struct path_detectors *path, struct delay_rule rule)
{
	rule.proof *= 1 + path->traits.extra_echoes;
	return rule;
}

static void judge_delays(struct path_detectors *path, const struct path_interval *interval)
{
	double network[RECENT_ROUND_TRIPS], hosts[RECENT_ROUND_TRIPS], totals[RECENT_ROUND_TRIPS];
	struct delay_batch delays = { interval->from, interval->to, 0, network };
	struct episode *latency = &path->latency.episode, *host = &path->host_delay.episode;
	struct delay_rule rule = paced_rule(path, host_rule);
	bool stamped;

	for (unsigned int i = 0; i < interval->echoes; i++) {
		const struct round_trip *echo = &interval->echo[i];

		totals[i] = network[delays.count] = judged_delay(path, echo, interval->to);
		path->unstamped = echo->network ? 0 : MIN(path->unstamped + 1, UNSTAMPED_ECHOES);
		hosts[delays.count] = clock_seconds(echo->total - MIN(echo->network, echo->total));
		delays.count += echo->network > 0;
	}
	stamped = path->unstamped < UNSTAMPED_ECHOES;
	delay_detector_add(&path->host_delay, &path->levels.host, &rule,
			   &(struct delay_batch){ delays.from, delays.to, delays.count, hosts });
	if (!stamped)
		delays = (struct delay_batch){ delays.from, delays.to, interval->echoes, totals };
	rule = stamped ? stamped_rule_of(path) : paced_rule(path, unstamped_rule);
	delay_detector_add(&path->latency, &path->levels.network, &rule, &delays);
	sum_parts(&path->slow_network, latency, interval);
	sum_parts(&path->slow_hosts, host, interval);
	if (latency->finding.last == interval->to)
		blame_latency(path, stamped);
	if (host->finding.last == interval->to)
		blame_host_delay(path);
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
	merge(&earlier.loss, &interval->loss);
	merge(&earlier.retransmits, &interval->retransmits);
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
	judge_loss(path, held);
	judge_retransmits(path, &held->retransmits);
	judge_delays(path, held);
	if (!held->first && interval->to - interval->from < FROZEN_AFTER)
		judge_rate(path, held);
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
