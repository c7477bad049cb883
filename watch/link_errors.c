#include "watch/link_errors.h"

#include <math.h>

/* Errors this soon after a link comes up, or before it goes down, are those of plugging a cable. */
#define SETTLING (5 * SECOND)
#define UNPLUGGING (2 * SECOND)

#define FLAP_WINDOW (15 * MINUTE)

/*
 * What a sound link may show. The allowances are those that NVIDIA publishes for InfiniBand; the
 * first is a bit error ratio of 1e-12. The other counters are of frames that were lost.
 */
static const struct {
	double allowed;
	uint64_t window;
} rules[LINK_ERRORS] = {
	[LINK_SYMBOL] = { 120, HOUR },
	[LINK_IB_SYMBOL] = { 120, HOUR },
	[LINK_IB_RECOVERY] = { 5, MINUTE },
};

static void count(struct link_errors *errors, struct error_rise rise)
{
	struct finding *finding = &errors->finding;

	if (!finding->last)
		finding->began = rise.time;
	if (rise.time > finding->last)
		recurrence_note(&errors->recurrence, rise.time);
	finding->last = rise.time;
	errors->counts[rise.error] += rise.count;
	errors->involved |= 1U << rise.error;
	/* One fault shows in several counters, so their sum would overstate it. */
	finding->value = fmax(finding->value, errors->counts[rise.error]);
}

static void keep_suspects(struct link_errors *errors, uint64_t now, uint64_t before)
{
	size_t kept = 0;

	list_for_each(rise, &errors->suspects)
		if (rise->time < before &&
		    (!rules[rise->error].window || rise->time + rules[rise->error].window > now))
			errors->suspects.item[kept++] = *rise;
	errors->suspects.count = kept;
}

/* A bit for each counter that is over its allowance, by rises that no unplugging has followed. */
static unsigned int find_excess(const struct link_errors *errors, uint64_t now)
{
	double sums[LINK_ERRORS] = { 0 };
	unsigned int excess = 0;

	list_for_each(rise, &errors->suspects) {
		sums[rise->error] += rise->count;
		if (sums[rise->error] > rules[rise->error].allowed &&
		    rise->time + UNPLUGGING <= now)
			excess |= 1U << rise->error;
	}
	return excess;
}

/* What another counter had within its allowance is no part of the episode. */
static void take_suspects(struct link_errors *errors, unsigned int excess)
{
	errors->finding = (struct finding){ .open = true };
	errors->involved = 0;
	memset(errors->counts, 0, sizeof(errors->counts));
	list_for_each(rise, &errors->suspects)
		if (errors->finding.last || excess >> rise->error & 1)
			count(errors, *rise);
	errors->suspects.count = 0;
}

static bool has_stopped(struct link_errors *errors, const struct link_interval *interval)
{
	for (enum link_error error = 0; error < LINK_ERRORS; error++)
		if (errors->involved >> error & 1 && isnan(interval->errors[error]))
			return false;
	return recurrence_has_stopped(&errors->recurrence, interval->to);
}

static void describe(struct link_errors *errors, const struct link_interval *interval)
{
	text_clear(&errors->cause);
	for (enum link_error error = 0; error < LINK_ERRORS; error++) {
		if (!errors->counts[error])
			continue;
		text_addf(&errors->cause, "%s%s rose by %.0f", errors->cause.length ? ", " : "",
			  link_error_name(error), errors->counts[error]);
		if (interval->saturated[error])
			text_add(&errors->cause,
				 " and stuck at its maximum, which hides more until it is cleared");
	}
	errors->finding.cause = errors->cause.data;
	errors->finding.usual = NAN;
	errors->finding.blame = BLAME_LINK;
}

void link_errors_update(struct link_errors *errors, const struct link_interval *interval)
{
	uint64_t now = interval->to;
	unsigned int excess;

	if (!interval->steady) {
		errors->settled = now + SETTLING;
		keep_suspects(errors, now, interval->from - MIN(interval->from, UNPLUGGING));
	}
	if (interval->from < errors->settled)
		return;
	for (enum link_error error = 0; error < LINK_ERRORS; error++) {
		struct error_rise rise = { error, now, interval->errors[error] };

		if (rise.count > 0 && errors->finding.open)
			count(errors, rise);
		else if (rise.count > 0)
			*list_append(&errors->suspects) = rise;
	}
	excess = errors->finding.open ? 0 : find_excess(errors, now);
	if (excess)
		take_suspects(errors, excess);
	keep_suspects(errors, now, NEVER);
	if (!errors->finding.open)
		return;
	describe(errors, interval);
	if (!excess && has_stopped(errors, interval)) {
		errors->finding.open = false;
		errors->involved = 0;
	}
}

void link_errors_free(struct link_errors *errors)
{
	text_free(&errors->cause);
	free(errors->suspects.item);
	*errors = (struct link_errors){ 0 };
}

static void add_losses(struct link_flaps *flaps, double losses, uint64_t now)
{
	struct finding *finding = &flaps->finding;
	bool again = flaps->lost && now - flaps->lost <= FLAP_WINDOW;

	/* A single loss waits for the next in a closed finding, whose @last is 0. */
	if (!finding->open && !(again && !finding->last))
		*finding = (struct finding){ 0 };
	if (!finding->value)
		finding->began = now;
	finding->value += losses;
	finding->open |= again || losses > 1;
	finding->last = finding->open ? now : 0;
	finding->usual = NAN;
	finding->blame = BLAME_LINK;
	flaps->lost = now;
	recurrence_note(&flaps->recurrence, now);
}

void link_flaps_update(struct link_flaps *flaps, const struct link_interval *interval)
{
	if (interval->losses > 0) {
		if (interval->to - flaps->lost > FLAP_WINDOW)
			flaps->reason[0] = '\0';
		add_losses(flaps, interval->losses, interval->to);
	} else if (flaps->finding.open && interval->losses == 0 && interval->up &&
		   recurrence_has_stopped(&flaps->recurrence, interval->to)) {
		flaps->finding.open = false;
	}
	if (*interval->down_reason)
		text_copy(flaps->reason, sizeof(flaps->reason), interval->down_reason);
	flaps->finding.cause = *flaps->reason ? flaps->reason : NULL;
}
