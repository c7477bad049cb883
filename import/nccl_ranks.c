#include "import/nccl_ranks.h"

#include <stdio.h>

#define MOST_RANKS 1000000

void nccl_note_copies(struct reader *reader)
{
	bool alone = !strcmp(reader->run.trait[TRAIT_NODES], "1");

	import_add_note(reader->import,
			"Rank 0 appears twice, so these are separate runs%s. Was nccl-tests built "
			"without MPI, or started by another MPI than its own?",
			alone ? " on one node each, and nothing crossed the network" : "");
}

static void begin_list(struct reader *reader, const struct rank *rank)
{
	struct nccl_state *nccl = &reader->nccl;

	json_unref(&nccl->nodes);
	json_unref(&nccl->groups);
	nccl->nodes = json_new_object();
	nccl->groups = json_new_object();
	nccl->group_nodes = 0;
	nccl->origin = copies_identify(rank->process, "%s", rank->host);
	nccl->first_group = rank->group;
	if (++nccl->lists > 1 && reader->launch.ranks > 1 && nccl->has_rows)
		nccl_note_copies(reader);
	import_add_fact(reader->import, "name", rank->host);
}

/* NCCL_TESTS_SPLIT makes groups, which are timed at once, and may or may not span nodes. */
static void add_to_group(struct reader *reader, const struct rank *rank)
{
	struct nccl_state *nccl = &reader->nccl;
	bool counted = json_get_bool(nccl->nodes, rank->host);
	bool first = rank->group == nccl->first_group;
	char group[24];
	int groups;

	snprintf(group, sizeof(group), "%ju", (uintmax_t)rank->group);
	json_put_bool(nccl->groups, group, true);
	json_put_bool(nccl->nodes, rank->host, counted || first);
	nccl->group_nodes += first && !counted;
	groups = json_object_object_length(nccl->groups);
	option_set_count(&reader->run.options, OPTION_GROUPS, (uint64_t)groups, 1);
	option_set_count(&reader->run.options, OPTION_GROUP_NODES,
			 groups > 1 ? nccl->group_nodes : 0, 0);
}

void nccl_add_rank(struct reader *reader, const struct rank *rank)
{
	if (!rank->number)
		begin_list(reader, rank);
	if (reader->nccl.ranks_read++ < MOST_RANKS) {
		json_put_bool(reader->nccl.hosts, rank->host, true);
		add_to_group(reader, rank);
	}
	row_set_count(&reader->run, TRAIT_RANKS, rank->number + 1);
	row_set_count(&reader->run, TRAIT_NODES,
		      (uint64_t)json_object_object_length(reader->nccl.nodes));
	import_add_fact(reader->import, "gpu", rank->gpu);
}
