#include "watch/episode.h"

#include <math.h>

/* Trouble that comes and goes must stay away for twice as long each time, up to this. */
#define LONGEST_HOLD MINUTE
#define MOST_RETURNS 4

/* What is left of the recent mean after each interval with trouble. */
#define RECENT_DECAY 0.85

static void add(struct weighted_sum *total, struct weighted_sum part)
{
	total->sum += part.sum;
	total->weight += part.weight;
}

static void note_trouble(struct episode *episode, uint64_t until)
{
	add(&episode->counted, episode->pending);
	episode->recent.sum *= RECENT_DECAY;
	episode->recent.weight *= RECENT_DECAY;
	add(&episode->recent, episode->pending);
	episode->finding.lately = episode->recent.sum / episode->recent.weight;
	episode->pending = (struct weighted_sum){ 0 };
	episode->quiet = 0;
	episode->score = 0;
	episode->finding.last = until;
	episode->finding.weight = episode->counted.weight;
	episode->finding.value = episode->counted.sum / episode->counted.weight;
}

void episode_open(struct episode *episode, const struct episode_step *all)
{
	bool returned = episode->ended && all->from < episode->ended + REJOIN_WITHIN;

	episode->returns = returned ? MIN(episode->returns + 1, MOST_RETURNS) : 0;
	episode->finding.open = true;
	episode->finding.began = all->from;
	episode->finding.rested = 0;
	episode->counted = episode->recent = all->size;
	episode->pending = (struct weighted_sum){ 0 };
	note_trouble(episode, all->to);
}

void episode_suspect(struct episode *episode, const struct episode_step *step, double proof)
{
	if (!episode->score) {
		episode->finding.began = step->from;
		episode->pending = (struct weighted_sum){ 0 };
	}
	add(&episode->pending, step->size);
	episode->score = fmax(episode->score + step->evidence, 0);
	if (episode->score >= proof)
		episode_open(episode, &(struct episode_step){ episode->finding.began, step->to,
							      .size = episode->pending });
}

void episode_follow(struct episode *episode, const struct episode_step *step, double proof,
		    uint64_t hold)
{
	add(&episode->pending, step->size);
	episode->quiet += step->to - step->from;
	episode->score = fmin(episode->score - step->evidence, proof);
	if (episode->score <= 0 && step->size.weight) {
		uint64_t passed = step->to - MAX(episode->finding.began, episode->finding.last);

		episode->finding.rested += passed - MIN(episode->quiet, passed);
		note_trouble(episode, step->to);
	}
	if (episode->score < proof ||
	    episode->quiet < MAX(hold, MIN(hold << episode->returns, LONGEST_HOLD)))
		return;
	episode->finding.open = false;
	episode->ended = episode->finding.last;
	episode->score = 0;
}

void episode_resume(struct episode *episode, const struct incident *incident, uint64_t now)
{
	*episode = (struct episode){ .finding = { .open = true,
						  .began = now,
						  .value = incident->value,
						  .usual = incident->usual,
						  .blame = incident->blame },
				     .returns = 1 };
}
