#include "results/latest.h"

/* So many cells of a name stay by their age alone. Beyond that, the largest names give way. */
#define SMALL_SWEEP 50

void latest_list_free(struct latest_list *all)
{
	list_release(all, latest_free);
}

/* The cell's medians, of measures that have a metric. */
static struct measured shown_of(const struct trials *trials)
{
	struct cell cell = { .trials = *trials };
	struct measured shown = { 0 };

	cell_summarise(&cell);
	list_for_each(statistics, &cell.measures)
		if (measure_table[statistics->measure].metric && cell.status != STATUS_INVALID)
			measured_set(&shown, statistics->measure, statistics->value);
	cell_drop_summary(&cell);
	return shown;
}

/* A regression stays if the result could not be judged, or if the history says that it stands. */
struct latest latest_of(const struct sweep_source *source, const struct cell *cell,
			const struct cell_result *result, const struct latest *previous,
			bool standing)
{
	const struct identity *identity = &cell->identity;
	const struct measure *chief = sample_main_measure(&result->sample),
			     *regressed = outcome_regressed_measure(&result->outcome);
	double baseline = outcome_finding(&result->outcome, chief)->baseline;
	struct latest latest = {
		.name = (char *)source->name,
		.key = identity->key,
		.time = source->started,
		.regressed = regressed,
		.numbers = { .peer = identity->peer,
			     .imported = source->imported,
			     .valid = !result->sample.refusal,
			     .shown = shown_of(&cell->trials),
			     .baseline_bps = chief->lower_is_better ? NAN : baseline,
			     .baseline_seconds = chief->lower_is_better ? baseline : NAN,
			     .regressed_measure = regressed ? measure_id(regressed) : MEASURE_NONE },
	}, own;

	if (!regressed && previous && previous->regressed &&
	    !strcmp(previous->key.transport, identity->key.transport) &&
	    (standing || result->outcome.verdict == VERDICT_NOT_JUDGED)) {
		latest.regressed = true;
		latest.numbers.regressed_measure = previous->numbers.regressed_measure;
	}
	struct_copy(latest, &own, &latest);
	return own;
}

/* A whole sweep replaces what its name had on its paths. Only the config file drops a regression.
 */
static void mark_left_out(struct latest_list *all, const struct sweep_source *source, int64_t order)
{
	struct pairs paths = { 0 };

	list_for_each(latest, all)
		if (latest->order == order)
			pairs_set(&paths, latest->key.path, "");
	list_for_each(latest, all)
		if (latest->order != order && !strcmp(latest->name, source->name) &&
		    pairs_get(&paths, latest->key.path) &&
		    (source->origin == AS_CONFIGURED || !latest->regressed))
			latest->fate = LATEST_LEFT_OUT;
	pairs_free(&paths);
}

struct candidate {
	struct latest *latest;
	size_t place; /* among the cells of its name */
};

static int newest_first(const struct latest *a, const struct latest *b)
{
	return a->time != b->time ? (a->time < b->time) - (a->time > b->time) : (a > b) - (a < b);
}

static int by_name(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	int order = strcmp(a->latest->name, b->latest->name);

	return order ? order : newest_first(a->latest, b->latest);
}

static int by_place(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	size_t own = MAX(a->place, SMALL_SWEEP), other = MAX(b->place, SMALL_SWEEP);

	return own != other ? (own > other) - (own < other) : newest_first(a->latest, b->latest);
}

static void mark_surplus(struct latest_list *all, const struct names *sections)
{
	auto_free struct candidate *candidates = must_calloc(all->count, sizeof(*candidates));
	size_t count = 0;

	list_for_each(latest, all)
		if (latest->fate == LATEST_KEPT && !latest->regressed &&
		    names_find(sections, latest->name) == sections->count)
			candidates[count++] = (struct candidate){ latest, 1 };
	qsort(candidates, count, sizeof(*candidates), by_name);
	for (size_t i = 1; i < count; i++)
		if (!strcmp(candidates[i].latest->name, candidates[i - 1].latest->name))
			candidates[i].place = candidates[i - 1].place + 1;
	qsort(candidates, count, sizeof(*candidates), by_place);
	for (size_t i = MAX_LATEST; i < count; i++)
		candidates[i].latest->fate = LATEST_SURPLUS;
}

void latest_decide(struct latest_list *all, const struct sweep_source *source, int64_t order,
		   bool whole)
{
	if (whole && !source->imported && source->origin != VARIED)
		mark_left_out(all, source, order);
	mark_surplus(all, &source->sections);
}

/* Only for imports: of other sweeps, mark_left_out() needs every cell, to know their paths. */
bool latest_is_full(const struct sweep_source *source, size_t added)
{
	return added >= MAX_LATEST && source->imported &&
	       names_find(&source->sections, source->name) == source->sections.count;
}

bool latest_ends_regression(const struct latest_list *all, const struct latest *latest)
{
	if (latest->fate == LATEST_KEPT || !latest->regressed)
		return false;
	list_for_each(other, all)
		if (other->fate == LATEST_KEPT && other->regressed &&
		    !strcmp(other->key.path, latest->key.path) &&
		    !strcmp(other->key.name, latest->key.name))
			return false;
	return true;
}
