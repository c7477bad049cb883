#include "watch/outage.h"

#include <math.h>

/* For a peer that restarts, or that starts a little later than this host. */
#define PEER_GRACE (30 * SECOND)

/* Longer than a back-off, in which a path stays down though its cause has gone. */
#define BLAME_STANDS_FOR (30 * SECOND)

/* What a worker reports, and a stall, may be the doing of either host or of anything between. */
static enum blame blame_of(const struct path_condition *condition)
{
	const struct failure *failure = condition->failure;

	if (condition->link_down)
		return BLAME_LINK;
	if (condition->host_froze)
		return BLAME_HOST;
	if (failure->kind == FAILURE_ABSENT)
		return failure->unreachable ? BLAME_UNKNOWN : BLAME_PEER;
	if (failure->kind == FAILURE_SILENT || failure->kind == FAILURE_SETUP)
		return *failure->host ? BLAME_PEER : BLAME_HOST;
	return BLAME_UNKNOWN;
}

static bool is_excused(const struct outage *outage, const struct path_condition *condition,
		       uint64_t now)
{
	bool awaits_peer = !outage->was_warm && condition->failure->kind == FAILURE_ABSENT;

	return (condition->peer_left || awaits_peer) && !condition->link_down &&
	       now < outage->since + PEER_GRACE;
}

static void count_until(struct outage *outage, uint64_t now)
{
	if (outage->finding.last)
		outage->finding.rested +=
			outage->counted - MIN(outage->finding.last, outage->counted);
	outage->finding.value += clock_seconds(now - outage->counted);
	outage->finding.last = outage->counted = now;
}

static void note_down(struct outage *outage, const struct path_condition *condition, uint64_t now)
{
	struct finding *finding = &outage->finding;
	enum blame blame = blame_of(condition);

	if (!outage->since)
		outage->since = outage->counted = condition->last_traffic;
	if (!finding->open && is_excused(outage, condition, now))
		return;
	if (!finding->open)
		*finding = (struct finding){ .open = true, .began = outage->since, .usual = NAN };
	count_until(outage, now);
	if (!blame && finding->blame && now < outage->blamed + BLAME_STANDS_FOR)
		return;
	outage->blamed = now;
	finding->blame = blame;
	text_copy(outage->cause, sizeof(outage->cause), condition->cause);
	finding->cause = outage->cause;
}

/* A rest shows nothing, so it ends no outage. */
void outage_note(struct outage *outage, const struct path_condition *condition, uint64_t now)
{
	if (condition->state == CONDITION_DOWN) {
		note_down(outage, condition, now);
		return;
	}
	if (outage->since && outage->finding.open)
		count_until(outage, now);
	outage->since = 0;
	outage->was_warm = condition->state == CONDITION_WARM;
	outage->finding.open &= !outage->was_warm;
}

void outage_resume(struct outage *outage, uint64_t now)
{
	outage->finding = (struct finding){ .open = true, .began = now, .usual = NAN };
}
