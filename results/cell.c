#include "results/cell.h"

#include "common/statistics.h"

#define UNSTEADY 0.10
#define SMALLEST_MODE 0.2
#define MODE_DEVIATIONS 4

struct cell cell_make(struct identity identity)
{
	return (struct cell){ .identity = identity,
			      .outcome.verdict = VERDICT_NOT_JUDGED,
			      .status = STATUS_FAILED,
			      .wire = WIRE_UNKNOWN };
}

const struct cell_measure *cell_statistics(const struct cell *cell, enum measure_id id)
{
	static const struct cell_measure none = { MEASURE_NONE, NAN, NAN, NAN, NAN, NAN, 0 };

	list_for_each(statistics, &cell->measures)
		if (statistics->measure == id)
			return statistics;
	return &none;
}

static bool has_measure(const struct cell *cell, enum measure_id id)
{
	return cell_statistics(cell, id)->measure == id;
}

const struct measure *cell_leading_measure(const struct cell *cell)
{
	if (has_measure(cell, MEASURE_LATENCY))
		return &measure_table[MEASURE_LATENCY];
	return &measure_table[has_measure(cell, MEASURE_LOSSFREE) ? MEASURE_LOSSFREE
								  : MEASURE_THROUGHPUT];
}

/* Returns how many of the trials have that measure. */
static size_t gather(const struct trials *trials, enum measure_id id, double *values)
{
	size_t count = 0;

	list_for_each(trial, trials) {
		values[count] = trial_measure(trial, id);
		count += !isnan(values[count]);
	}
	return count;
}

static void describe_measure(struct cell *cell, enum measure_id id, double *values)
{
	size_t count = gather(&cell->trials, id, values);
	struct spread spread = spread_of(values, count);

	if (count)
		*list_append(&cell->measures) =
			(struct cell_measure){ id,          json_round(spread.median),
					       spread.mean, spread.deviation,
					       spread.min,  spread.max,
					       count };
}

/* The trial whose result is nearest the cell's speaks for it where no median can. */
static const struct trial *typical_trial(const struct cell *cell, enum measure_id id)
{
	const struct trial *typical = NULL;
	double nearest = INFINITY;

	list_for_each(trial, &cell->trials) {
		double distance = fabs(trial_measure(trial, id) - cell_statistics(cell, id)->value);

		if (distance < nearest) {
			nearest = distance;
			typical = trial;
		}
	}
	return typical;
}

/* Each cause is explained by the first trial that has it. */
static void take_notes(struct cell *cell, const struct trial *trial, bool also_without_cause)
{
	const struct notes earlier = cell->notes;
	uint64_t explained = 0;

	list_for_each(note, &earlier)
		explained |= UINT64_C(1) << note->cause;
	list_for_each(note, &trial->notes)
		if (note->cause == CAUSE_COUNT ? also_without_cause
					       : !(explained >> note->cause & 1))
			notes_add(&cell->notes, note->cause, note->text);
}

/* Notes without a cause cannot be told apart, so only some trials bring theirs. */
static void take_trials(struct cell *cell, const struct trial *typical)
{
	list_for_each(trial, &cell->trials) {
		take_notes(cell, trial, trial->flags & ~cell->flags);
		cell->flags |= trial->flags;
		if (!cell->error)
			string_set(&cell->error, trial->error);
	}
	if (typical && !cell->flags)
		take_notes(cell, typical, true);
}

/* Returns the index at which the upper of two groups begins in @sorted, or 0 if there is one. */
static size_t find_gap(double *sorted, size_t count)
{
	size_t least = MAX((size_t)ceil(SMALLEST_MODE * (double)count), 2);

	for (size_t i = least; i + least <= count; i++) {
		double gap = sorted[i] - sorted[i - 1];
		double within = fmax(spread_of(sorted, i).deviation,
				     spread_of(sorted + i, count - i).deviation);

		if (gap > UNSTEADY * sorted[i] && gap > MODE_DEVIATIONS * within)
			return i;
	}
	return 0;
}

static void check_steadiness(struct cell *cell, enum measure_id id, double *values)
{
	size_t count = gather(&cell->trials, id, values), upper;
	struct spread spread = spread_of(values, count);
	const char *symbol = measure_table[id].symbol;
	auto_text struct text note = { 0 };
	enum flag flag;

	upper = find_gap(values, count);
	if (upper)
		text_addf(&note, "%zu trials were near %s, and %zu near %s.", upper,
			  units_approximate(median_of(values, upper), symbol).text, count - upper,
			  units_approximate(median_of(values + upper, count - upper), symbol).text);
	else if (count > 2 && spread.deviation > UNSTEADY * spread.mean)
		text_addf(&note, "The trials range from %s to %s.",
			  units_approximate(spread.min, symbol).text,
			  units_approximate(spread.max, symbol).text);
	else
		return;
	flag = upper ? FLAG_BIMODAL : FLAG_UNSTABLE;
	notes_add(&cell->notes, flag, note.data);
	cell->flags |= 1U << flag;
}

static enum status status_of(const struct cell *cell, bool has_number)
{
	enum status status = flags_status(cell->flags);

	if (!has_number && status != STATUS_INVALID)
		return STATUS_FAILED;
	/* Some number was had, but not from every trial. */
	return cell->error ? MAX(status, STATUS_SUSPECT) : status;
}

/* The worst of those trials that gave a number. */
static enum wire wire_of(const struct trials *trials)
{
	enum wire worst = WIRE_COUNT;

	list_for_each(trial, trials)
		if (!trial->error)
			worst = worst == WIRE_COUNT ? trial->wire : MAX(worst, trial->wire);
	return worst == WIRE_COUNT ? WIRE_UNKNOWN : worst;
}

void cell_drop_summary(struct cell *cell)
{
	free(cell->error);
	notes_free(&cell->notes);
	if (cell->setup)
		setup_free(cell->setup);
	free(cell->setup);
	free(cell->measures.item);
	*cell = (struct cell){ .identity = cell->identity,
			       .host = cell->host,
			       .trials = cell->trials,
			       .reruns = cell->reruns,
			       .outcome = cell->outcome };
}

void cell_summarise(struct cell *cell)
{
	auto_free double *values = must_calloc(cell->trials.count, sizeof(double));
	const struct trial *typical;
	uint64_t known = 0;
	enum measure_id id;

	cell_drop_summary(cell);
	list_for_each(trial, &cell->trials)
		known |= trial->measures.known;
	for_each_measure_in(measure, known)
		describe_measure(cell, measure_id(measure), values);
	id = has_measure(cell, MEASURE_LATENCY) ? MEASURE_LATENCY : MEASURE_THROUGHPUT;
	typical = typical_trial(cell, id);
	take_trials(cell, typical);
	check_steadiness(cell, id, values);
	cell->status = status_of(cell, typical);
	cell->wire = wire_of(&cell->trials);
	cell->limited_by = typical ? typical->limited_by : LIMITED_BY_UNKNOWN;
	if (!typical || !typical->setup)
		return;
	cell->setup = must_calloc(1, sizeof(*cell->setup));
	struct_copy(setup, cell->setup, typical->setup);
}
