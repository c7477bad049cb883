#include "watch/delay_detector.h"

#include "common/statistics.h"
#include "watch/usual.h"

#define LEAST_RELATIVE_RISE 0.25
#define SPREADS 3
#define HOLD (10 * SECOND)

/* While it lasts, a part of the rise is enough, so that a delay near the limit does not flicker. */
#define LASTING_RISE 0.75

double delay_rise(const struct delay_level *level, const struct delay_rule *rule)
{
	return fmax(rule->least_rise,
		    fmax(LEAST_RELATIVE_RISE * level->median, SPREADS * level->spread));
}

static double limit_of(const struct delay_level *level, const struct delay_rule *rule, bool open)
{
	return level->median + (open ? LASTING_RISE : 1) * delay_rise(level, rule);
}

static void learn_block(struct delay_detector *detector, struct delay_level *level)
{
	double median = median_of(detector->block, detector->count);
	double spread = quantile_of(detector->block, detector->count, 0.75) - median;

	usual_learn(&level->median, median, detector->span, median < level->median);
	/* The spread of so few is uncertain, so it has no better side to be drawn to. */
	usual_learn(&level->spread, spread, detector->span / 16, true);
	detector->count = 0;
	detector->span = 0;
}

static void learn(struct delay_detector *detector, struct delay_level *level,
		  const struct delay_batch *delays)
{
	detector->span += delays->to - delays->from;
	for (unsigned int i = 0; i < delays->count; i++) {
		detector->block[detector->count++] = delays->value[i];
		if (detector->count == DELAYS_IN_BLOCK)
			learn_block(detector, level);
	}
}

static struct episode_step step_of(const struct delay_batch *delays, double limit, double share)
{
	struct episode_step step = { .from = delays->from, .to = delays->to };

	for (unsigned int i = 0; i < delays->count; i++) {
		if (delays->value[i] > limit) {
			step.size.sum += delays->value[i];
			step.size.weight++;
		}
	}
	step.evidence = step.size.weight - share * delays->count;
	return step;
}

void delay_detector_add(struct delay_detector *detector, struct delay_level *level,
			const struct delay_rule *rule, const struct delay_batch *delays)
{
	struct episode *episode = &detector->episode;
	bool open = episode->finding.open;
	struct episode_step step = step_of(delays, limit_of(level, rule, open), rule->share);

	if (!delays->count)
		return;
	/* Half of the proof, since by now the trouble need only be as bad as it has been. */
	if (open)
		episode_follow(episode, &step, rule->share * rule->proof, HOLD);
	else
		episode_suspect(episode, &step, rule->proof);
	episode->finding.usual = level->median;
	if (open || episode->finding.open)
		detector->count = detector->span = 0;
	else
		learn(detector, level, delays);
}

void delay_level_accept(struct delay_level *level, double delay)
{
	*level = (struct delay_level){ delay, delay / 8 };
}
