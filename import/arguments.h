/* The options on a benchmark's command line, many of which its output does not show. */
#pragma once

#include "common/list.h"
#include "import/options.h"
#include "import/words.h"

/* Starts zeroed. */
struct arguments {
	struct tool_options options;
	uint64_t block, rate, sctp; /* iperf3's; 0 if not given */
};

/*
 * @before has the words in front of @program, and @after those behind it. Options that we do not
 * know become one hash, OPTION_ARGUMENTS, whose text is added to @texts.
 */
void arguments_read(struct arguments *arguments, const struct words *before, const char *program,
		    const struct words *after, struct pairs *texts);
