/* What a command line says of the run that follows it. */
#pragma once

#include "daemon/imports/row.h"

/* Starts zeroed. What is unknown is empty or 0. */
struct launch {
	char program[TRAIT_SIZE];
	const char *memory;
	uint64_t ranks, nodes;
};

/* Whether it is typed at a prompt, or at least starts a launcher or a benchmark. */
bool is_command(const char *line);

struct launch launch_read(const char *command);

/* "host", "gpu", or both with the sender's first, from OSU's letters H, D and M. */
const char *memory_named(char sender, char receiver);
