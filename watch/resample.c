#include "watch/resample.h"

#include "common/units.h"

#define USUAL_POINTS 1500

/* The steps of a block that overlap a window: from @first, and before @end. */
struct overlap {
	size_t first, end;
};

static struct overlap overlap_of(const struct block *block, struct time_window window)
{
	uint64_t step = tier_step(block->tier), end = block->start + tier_span(block->tier);

	return (struct overlap){
		(clamp_u64(window.since, block->start, end) - block->start) / step,
		(clamp_u64(window.until, block->start, end) - block->start + step - 1) / step,
	};
}

static void add_block(struct resampled *to, const struct block *block, struct time_window window)
{
	struct overlap overlap = overlap_of(block, window);

	for (size_t step = overlap.first; step < overlap.end; step++) {
		size_t index =
			(block->start + step * tier_step(block->tier) - to->start) / to->step;

		for (size_t measure = 0; measure < MAX_MEASURES && index < to->count; measure++) {
			struct observation more = block_get(block, measure, step);

			if (!more.weight)
				continue;
			if (!to->column[measure])
				to->column[measure] = must_calloc(to->count, sizeof(more));
			observation_merge(&to->column[measure][index], &more,
					  &timeseries_measures[to->kind][measure]);
		}
	}
}

static size_t count_steps(struct time_window window, uint64_t step)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a step is at least a second */
	return window.until > window.since ? (window.until - 1) / step - window.since / step + 1
					   : 0;
}

static struct resampled resample_at(enum timeseries_kind kind, const struct blocks *blocks,
				    struct time_window window, uint64_t step)
{
	struct resampled resampled = { .kind = kind,
				       .start = window.since - window.since % step,
				       .step = step,
				       .count = count_steps(window, step) };

	list_for_each(block, blocks)
		add_block(&resampled, block, window);
	return resampled;
}

/* The end of the last step that has a value in @window, or 0. */
static uint64_t end_of_values(const struct block *block, struct time_window window)
{
	struct overlap overlap = overlap_of(block, window);

	for (size_t end = overlap.end; end > overlap.first; end--)
		if (block_has_step(block, end - 1))
			return block->start + end * tier_step(block->tier);
	return 0;
}

/* From each tier's step on, all are multiples of it. */
static uint64_t next_round_step(uint64_t step)
{
	static const uint64_t seconds[] = { 2,   5,   10,   15,   30,   60,    120,   300,
					    600, 900, 1800, 3600, 7200, 10800, 21600, 43200 };

	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++)
		if (seconds[i] * SECOND > step)
			return seconds[i] * SECOND;
	return 2 * step;
}

struct resampled resample(enum timeseries_kind kind, const struct blocks *blocks,
			  struct time_window window, uint64_t now, size_t points)
{
	uint64_t step = SECOND, end = now;

	list_for_each(block, blocks) {
		uint64_t last = end_of_values(block, window);

		end = MAX(end, last);
		step = MAX(step, last ? tier_step(block->tier) : 0);
	}
	window.until = MIN(window.until, end);
	while (count_steps(window, step) >
	       (points ? points : (step == SECOND ? MAX_POINTS : USUAL_POINTS)))
		step = next_round_step(step);
	return resample_at(kind, blocks, window, step);
}

void resampled_free(struct resampled *resampled)
{
	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		free(resampled->column[measure]);
}

static void write_column(const struct observation *column, size_t count, bool worst,
			 struct text *json)
{
	for (size_t i = 0; i < count; i++) {
		text_add(json, i ? "," : "");
		if (column && column[i].weight)
			text_addf(json, "%.4g", worst ? column[i].worst : column[i].mean);
		else
			text_add(json, "null");
	}
}

static void write_columns(const struct resampled *resampled, bool worst, struct text *json)
{
	const struct timeseries_measure *measures = timeseries_measures[resampled->kind];
	const char *separator = "";

	for (size_t i = 0; i < MAX_MEASURES && measures[i].name; i++) {
		if (!resampled->column[i] && !measures[i].always_shown)
			continue;
		text_addf(json, "%s\"%s\":[", separator, measures[i].name);
		write_column(resampled->column[i], resampled->count, worst, json);
		text_add(json, "]");
		separator = ",";
	}
}

/* By hand, since json-c would take ten times the memory and time for an hour of seconds. */
void resampled_write(const struct resampled *resampled, struct text *json)
{
	text_addf(json, "\"step_seconds\":%ju,\"times\":[", (uintmax_t)(resampled->step / SECOND));
	for (size_t i = 0; i < resampled->count; i++)
		text_addf(json, "%s\"%s\"", i ? "," : "",
			  time_format(MAX(resampled->start + i * resampled->step, 1)).text);
	text_add(json, "],\"measures\":{");
	write_columns(resampled, false, json);
	text_add(json, "},\"worst\":{");
	write_columns(resampled, true, json);
	text_add(json, "}");
}

void block_absorb(struct block *coarse, const struct blocks *blocks)
{
	struct time_window span = { coarse->start, coarse->start + tier_span(coarse->tier) };
	struct resampled sums = resample_at(coarse->kind, blocks, span, tier_step(coarse->tier));

	for (size_t measure = 0; measure < MAX_MEASURES; measure++)
		for (size_t step = 0; sums.column[measure] && step < sums.count; step++)
			block_add(coarse, measure, step, &sums.column[measure][step]);
	resampled_free(&sums);
}
