#include "daemon/paths/ledger.h"

static struct core_time *core_entry(struct ledger *ledger, enum role role, int cpu)
{
	for (size_t i = 0; i < ledger->core_count; i++)
		if (ledger->cores[i].role == role && ledger->cores[i].cpu == cpu)
			return &ledger->cores[i];
	ledger->cores = array_grow(ledger->cores, ledger->core_count, sizeof(*ledger->cores));
	ledger->cores[ledger->core_count] = (struct core_time){ .role = role, .cpu = cpu };
	return &ledger->cores[ledger->core_count++];
}

static struct histogram *round_trips(struct ledger *ledger)
{
	if (!ledger->round_trips)
		ledger->round_trips = must_calloc(1, sizeof(*ledger->round_trips));
	return ledger->round_trips;
}

void ledger_add_run(struct ledger *ledger, const struct runner *runner)
{
	struct seating seating = runner_seats(runner);
	uint64_t calls = ledger->tally[ROLE_RX].count[COUNT_GPU_CALLS];

	for_each_role(role) {
		const struct end *end = runner_end(runner, role);

		end_add_tally(end, &ledger->tally[role]);
		for (unsigned int i = 0; i < seating.threads[role]; i++) {
			struct core_time *core =
				core_entry(ledger, role, seating.seat[role][i].cpu);

			core->useful += end_count(end, i, COUNT_USEFUL_NS);
			core->used += end_count(end, i, COUNT_CPU_NS);
		}
	}
	calls = ledger->tally[ROLE_RX].count[COUNT_GPU_CALLS] - calls;
	ledger->gpu_operations += (double)calls * work_operations(settings_work(&runner->settings));
	if (runner->settings.copy)
		end_add_round_trips(runner_end(runner, ROLE_TX), round_trips(ledger));
}

void ledger_copy(struct ledger *copy, const struct ledger *ledger)
{
	*copy = (struct ledger){ .tally = { ledger->tally[ROLE_TX], ledger->tally[ROLE_RX] },
				 .gpu_operations = ledger->gpu_operations };
	if (ledger->round_trips)
		*round_trips(copy) = *ledger->round_trips;
	for (size_t i = 0; i < ledger->core_count; i++)
		*core_entry(copy, ledger->cores[i].role, ledger->cores[i].cpu) = ledger->cores[i];
}

void ledger_free(struct ledger *ledger)
{
	free(ledger->round_trips);
	free(ledger->cores);
	*ledger = (struct ledger){ 0 };
}
