#include "daemon/paths/trace_budget.h"

#include "common/clock.h"

/* A path renews its claim at each tick. One that does not has stopped. */
#define CLAIM_LIFE (2 * SECOND)

static void refill(struct trace_budget *budget, uint64_t now)
{
	double seconds = clock_seconds(now - budget->time);

	budget->time = now;
	budget->credit = MIN(budget->credit + seconds * PROBES_A_SECOND, PROBES_A_SECOND);
	budget->routine_credit =
		MIN(budget->routine_credit + seconds * ROUTINE_PROBES_A_SECOND, PROBES_A_SECOND);
}

static void drop_lapsed(struct trace_budget *budget)
{
	size_t kept = 0;

	list_for_each(claim, &budget->waiting)
		if (claim->traces && budget->time - claim->time < CLAIM_LIFE)
			budget->waiting.item[kept++] = *claim;
	budget->waiting.count = kept;
}

static struct trace_claim *place_of(struct trace_budget *budget, const void *path)
{
	list_for_each(claim, &budget->waiting)
		if (claim->path == path)
			return claim;
	return list_append(&budget->waiting);
}

/* What is left once those who go first have had theirs. */
static double credit_for(const struct trace_budget *budget, const struct trace_claim *own)
{
	double credit = own->need == NEED_ROUTINE ? MIN(budget->credit, budget->routine_credit)
						  : budget->credit;

	list_for_each(other, &budget->waiting)
		if (other->need > own->need || (other->need == own->need && other < own))
			credit -= other->traces * other->probes_each;
	return MAX(credit, 0);
}

unsigned int trace_budget_claim(struct trace_budget *budget, struct trace_claim claim)
{
	struct trace_claim *place;
	unsigned int granted;

	refill(budget, claim.time);
	drop_lapsed(budget);
	place = place_of(budget, claim.path);
	*place = claim;
	granted = MIN(claim.traces, (unsigned int)credit_for(budget, place) / claim.probes_each);
	if (!granted)
		return 0;
	budget->credit -= granted * claim.probes_each;
	if (claim.need == NEED_ROUTINE)
		budget->routine_credit -= granted * claim.probes_each;
	place->traces = 0;
	claim.traces -= granted;
	*list_append(&budget->waiting) = claim;
	return granted;
}

unsigned int trace_budget_take(struct trace_budget *budget, unsigned int probes, uint64_t now)
{
	refill(budget, now);
	probes = MIN(probes, (unsigned int)budget->credit);
	budget->credit -= probes;
	return probes;
}

void trace_budget_free(struct trace_budget *budget)
{
	free(budget->waiting.item);
	*budget = (struct trace_budget){ 0 };
}
