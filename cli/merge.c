/* warmwire merge. */
#include <stdio.h>

#include "cli/results.h"
#include "results/merge.h"

static const struct option_spec options[] = { { FORMAT_OPTION }, { 0 } };

static int run(struct invocation *invocation)
{
	auto_sweeps struct sweeps shards = { 0 };
	auto_struct(sweep) merged = { 0 };
	enum format format;
	struct error error;

	if (invocation_count_operands(invocation, 1, SIZE_MAX, &error) < 0 ||
	    choose_format(invocation, &format, &error) < 0 ||
	    load_operands(invocation, &shards, &error) < 0 ||
	    merge_shards(shards.item, shards.count, &merged, &error) < 0)
		return complain(&error);
	print_sweep(&merged, NULL, format);
	list_for_each(missing, &merged.merge->missing_shards)
		fprintf(stderr, "warmwire: shard %ju/%zu is missing\n", (uintmax_t)*missing,
			merged.merge->missing_shards.count + merged.merge->shards.count);
	return has_bad_result(&merged) || merged.heading.state != SWEEP_DONE ? EXIT_FINDING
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
