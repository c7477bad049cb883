/* What the list of ranks says of a run of nccl-tests: its nodes, its groups and its copies. */
#pragma once

#include "import/reader.h"

struct rank {
	uint64_t number, group, process;
	char host[256], gpu[200];
};

void nccl_add_rank(struct reader *reader, const struct rank *rank);

/* For a run in which several processes had a rank 0. */
void nccl_note_copies(struct reader *reader);
