#include "daemon/paths/path_totals.h"

static struct core_time *core_entry(struct path_totals *totals, enum role role, int cpu)
{
	list_for_each(core, &totals->cores)
		if (core->role == role && core->cpu == cpu)
			return core;
	*list_append(&totals->cores) = (struct core_time){ .role = role, .cpu = cpu };
	return &totals->cores.item[totals->cores.count - 1];
}

static struct histogram *round_trips(struct path_totals *totals)
{
	if (!totals->round_trips)
		totals->round_trips = must_calloc(1, sizeof(*totals->round_trips));
	return totals->round_trips;
}

void path_totals_add_run(struct path_totals *totals, const struct runner *runner)
{
	struct placement placement = runner_placement(runner);
	uint64_t calls = totals->tally[ROLE_RX].count[COUNT_GPU_CALLS];

	for_each_role(role) {
		const struct end *end = runner_end(runner, role);

		end_add_tally(end, &totals->tally[role]);
		for (unsigned int i = 0; i < placement.threads[role]; i++) {
			struct core_time *core =
				core_entry(totals, role, placement.thread[role][i].cpu);

			core->useful += end_count(end, i, COUNT_USEFUL_NS);
			core->used += end_count(end, i, COUNT_CPU_NS);
		}
	}
	calls = totals->tally[ROLE_RX].count[COUNT_GPU_CALLS] - calls;
	totals->gpu_operations += (double)calls * work_operations(settings_work(&runner->settings));
	if (runner->settings.copy)
		end_add_round_trips(runner_end(runner, ROLE_TX), round_trips(totals));
	end_add_delays(runner_end(runner, ROLE_TX), &totals->delays);
}

void path_totals_copy(struct path_totals *copy, const struct path_totals *totals)
{
	*copy = (struct path_totals){ .tally = { totals->tally[ROLE_TX], totals->tally[ROLE_RX] },
				      .delays = totals->delays,
				      .gpu_operations = totals->gpu_operations };
	if (totals->round_trips)
		*round_trips(copy) = *totals->round_trips;
	list_for_each(core, &totals->cores)
		*list_append(&copy->cores) = *core;
}

void path_totals_free(struct path_totals *totals)
{
	free(totals->round_trips);
	free(totals->cores.item);
	*totals = (struct path_totals){ 0 };
}
