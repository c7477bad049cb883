/* Judges a path's rate, and why it is low. */
#include "watch/path_judges.h"
#include "watch/usual.h"

/* Shares of the set rate, or of the usual one if there is none, and a margin for the end. */
#define SET_RATE_SHARE 0.9
#define USUAL_RATE_SHARE 0.7
#define RATE_MARGIN 0.05
#define SECONDS_MISSING 3.0
#define RATE_HOLD (4 * SECOND)
#define DELAY_BLAMED_FOR (2 * MINUTE)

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
void path_judge_rate(struct path_detectors *path, const struct path_interval *interval)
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
	rate = counted_gather(&path->sound_bits,
			      &(struct counted){ interval->from, interval->to, bits, seconds },
			      path->rate.finding.open);
	if (!isnan(rate) && !(paced && isnan(*usual)))
		usual_learn(usual, rate, LEARNING_BLOCK, rate > *usual);
}
