/* warmwire merge. */
#include <stdio.h>
#include <string.h>

#include "cli/results.h"
#include "results/old/merge.h"

static const struct option_spec *options(void)
{
	static const struct option_spec specs[] = { FORMAT_OPTION, { 0 } };

	return specs;
}

static void name_missing(json_object *merged)
{
	json_object *missing = json_get(merged, "missing_shards"),
		    *shards = json_get(merged, "shards");

	for (size_t i = 0; i < json_length(missing); i++)
		fprintf(stderr, "warmwire: shard %s/%zu is missing\n",
			json_scalar(json_at(missing, i)),
			json_length(missing) + json_length(shards));
}

static int run(struct invocation *invocation)
{
	auto_json json_object *sweeps = json_new_array(), *merged = NULL;
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    load_operands(invocation, sweeps, &error) < 0)
		return complain(&error);
	merged = old_merge_shards(sweeps, &error);
	if (!merged)
		return complain(&error);
	print_sweep(merged, format, true);
	name_missing(merged);
	return has_bad_result(merged) || strcmp(json_get_string(merged, "state"), "done") != 0
		       ? EXIT_FINDING
		       : EXIT_SUCCESS;
}

const struct command merge_command = {
	.name = "merge",
	.operands = "SWEEP...",
	.summary = "Print the shards of a sweep as one sweep",
	.examples = "warmwire merge shard1.json shard2.json --json\n",
	.options = options,
	.run = run,
};
