#include "report/junit_sweep.h"

#include "report/cell_text.h"

/* A failure or an error is what makes a command exit with 1. */
static struct junit_case judge_cell(const struct cell *cell)
{
	enum verdict verdict = cell->outcome.verdict;

	if (verdict == VERDICT_REGRESSED)
		return (struct junit_case){ .result = JUNIT_FAILURE, .type = "regressed" };
	if (flags_status(cell->flags) == STATUS_INVALID)
		return (struct junit_case){ .result = JUNIT_FAILURE, .type = "invalid" };
	if (cell->flags & 1U << FLAG_STALLED)
		return (struct junit_case){ .result = JUNIT_FAILURE, .type = "stalled" };
	if (cell->error)
		return (struct junit_case){ .result = JUNIT_ERROR, .type = "failed" };
	if (outcome_is_unproven(&cell->outcome))
		return (struct junit_case){ .result = JUNIT_ERROR, .type = "not_judged" };
	if (verdict != VERDICT_OK && verdict != VERDICT_IMPROVED)
		return (struct junit_case){ .result = JUNIT_SKIPPED,
					    .type = verdict_names[verdict] };
	return (struct junit_case){ .result = JUNIT_PASSED };
}

static void explain(const struct cell *cell, struct text *message)
{
	const char *summary = cell->outcome.comparison.summary;

	text_addf(message, "%s; %s.", cell_verdict(cell).text, cell_status(cell).text);
	if (cell->error)
		text_addf(message, " A trial failed: %s", cell->error);
	else if (summary)
		text_addf(message, " %s", summary);
}

static void add_figures(const struct cell *cell, struct text *output)
{
	for_each_measure(measure)
		if ((measure->word || measure->column) && *cell_mean(cell, measure).text)
			text_addf(output, "%s: %s\n", measure->name, cell_mean(cell, measure).text);
	text_addf(output, "status: %s\nverdict: %s\n", cell_status(cell).text,
		  cell_verdict(cell).text);
	list_for_each(note, &cell->notes)
		text_addf(output, "%s\n", note->text);
}

static double seconds_of(const struct trials *trials)
{
	double seconds = 0;

	list_for_each(trial, trials)
		seconds += fmax(trial->seconds, 0);
	return seconds;
}

static void add_case(struct junit_suite *suite, const struct identity *identity,
		     struct junit_case test)
{
	struct spelt route = route_name(identity);

	test.group = route.text;
	test.name = identity->key.name;
	junit_case(suite, &test);
}

void junit_add_cell(struct junit_suite *suite, const struct cell *cell)
{
	auto_text struct text message = { 0 }, output = { 0 };
	struct junit_case test = judge_cell(cell);

	explain(cell, &message);
	add_figures(cell, &output);
	test.message = message.data;
	test.output = output.data;
	test.seconds = seconds_of(&cell->trials) + seconds_of(&cell->reruns);
	add_case(suite, &cell->identity, test);
}

/* The cells that it never came to must not go unnoticed. */
static void add_if_unfinished(struct junit_suite *suite, const struct sweep *sweep)
{
	const struct sweep_heading *heading = &sweep->heading;
	const char *state = sweep_state_name(heading->state);
	auto_text struct text message = { 0 };

	if (heading->state == SWEEP_DONE || !*state)
		return;
	text_addf(&message, "%s, with %ju of %ju trials%s%s", state,
		  (uintmax_t)heading->progress.done, (uintmax_t)heading->progress.total,
		  heading->error ? ": " : "", or_empty(heading->error));
	junit_case(suite, &(struct junit_case){ .group = "sweep",
						.name = "finished",
						.type = state,
						.message = message.data });
}

static void add_properties(struct junit_suite *suite, const char *prefix, const struct pairs *pairs)
{
	list_for_each(pair, pairs) {
		auto_text struct text name = { 0 };

		text_addf(&name, "%s%s", prefix, pair->name);
		junit_property(suite, name.data, pair->value);
	}
}

void junit_add_sweep(struct text *document, struct junit_suite *suite, const struct sweep *sweep)
{
	const struct sweep_heading *heading = &sweep->heading;

	suite->name = heading->name ?: "warmwire";
	suite->host = host_facts_name(&sweep->details.host);
	suite->started = heading->started;
	junit_property(suite, "id", heading->id);
	add_properties(suite, "label.", &heading->labels);
	add_properties(suite, "host.", &sweep->details.host.facts);
	for (size_t i = 0; heading->import && i < heading->import->notes.count; i++)
		junit_property(suite, "note", heading->import->notes.name[i]);
	list_for_each(skipped, &sweep->details.skipped)
		add_case(suite, &skipped->identity,
			 (struct junit_case){ .result = JUNIT_SKIPPED,
					      .type = "skipped",
					      .message = skipped->reason });
	add_if_unfinished(suite, sweep);
	junit_add_suite(document, suite);
}
