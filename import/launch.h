/* What a command line says of the run that follows it. */
#pragma once

#include "import/arguments.h"
#include "import/row.h"

/* Starts zeroed. What is unknown is empty or 0. */
struct launch {
	char program[TRAIT_SIZE];
	const char *memory;
	uint64_t ranks, nodes;
	struct arguments arguments;
};

/* Whether it is typed at a prompt, or at least starts a launcher or a benchmark. */
bool is_command(const char *line);

/* Whether its program may be one of @tool's, as it may if it is not known. */
bool launch_may_run(const struct launch *launch, const char *tool);

/* For @texts, see arguments_read(). */
struct launch launch_read(const char *command, struct pairs *texts);

/* "host", "gpu", or both with the sender's first, from OSU's letters H, D and M. */
const char *memory_named(char sender, char receiver);
