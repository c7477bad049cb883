/* Judges a path's round trips: the network's part of them, and the hosts'. */
#include <stdio.h>

#include "watch/path_judges.h"
#include "watch/usual.h"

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
	unsigned int slow = path_count_flows(path, FLOW_SLOW, FLOW_SLOW);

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

void path_judge_delays(struct path_detectors *path, const struct path_interval *interval)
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
