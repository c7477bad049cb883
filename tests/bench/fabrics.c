/* fabrics [CASES [FIRST_SEED]]: scores localise() on a simulated fabric, and prints the tables. */
#include <math.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/statistics.h"
#include "tests/unit/simulated_fabric.h"

/* The constants of fabric/ were chosen on seeds below this. */
#define FIRST_SEED 100000
#define CASES 300

#define DECADES 3

struct score {
	unsigned int cases, right, accusing, hedged;
	unsigned int made[DECADES], named[DECADES];
};

/* 1,024 hosts, 64 leaves, 64 spines and 64 cores, with the lab's traffic. */
static struct simulated_fabric large_fabric(unsigned int seed)
{
	struct simulated_fabric fabric = simulated_lab(seed);

	fabric.pods = fabric.leaves = fabric.spines = fabric.cores = 8;
	fabric.hosts = 16;
	for (int tier = 0; tier < SWITCH_TIERS; tier++)
		fabric.answers[tier] = seed % 2 ? FROM_LOOPBACK : FROM_INTERFACE;
	return fabric;
}

static int pick(struct simulated_fabric *fabric, int count)
{
	return (int)(erand48(fabric->random) * count);
}

/* A link three times in four, else a switch. */
static struct made_fault draw_fault(struct simulated_fabric *fabric)
{
	int pod = pick(fabric, fabric->pods), plane = pick(fabric, fabric->spines);
	int nodes[] = {
		fabric_switch(fabric, LEAVES, pod * fabric->leaves + pick(fabric, fabric->leaves)),
		fabric_switch(fabric, SPINES, pod * fabric->spines + plane),
		fabric_switch(fabric, CORES, plane * fabric->cores + pick(fabric, fabric->cores)),
	};
	int lower = pick(fabric, 2), down = pick(fabric, 2);
	struct made_fault fault = { .from = nodes[lower + down], .to = nodes[lower + !down] };

	if (!pick(fabric, 4))
		fault = (struct made_fault){ .from = nodes[pick(fabric, 3)], .to = ANY_NODE };
	fault.loss = fmin(pow(10, 3.3 * erand48(fabric->random) - 3), 1);
	fault.began_ago = EVIDENCE_SECONDS;
	return fault;
}

static void add_fault(struct simulated_fabric *fabric)
{
	struct made_fault fault = draw_fault(fabric);

	for (size_t i = 0; i < fabric->fault_count; i++)
		if (fabric->faults[i].from == fault.from && fabric->faults[i].to == fault.to)
			return;
	fabric->faults[fabric->fault_count++] = fault;
}

static void judge(const struct simulated_fabric *fabric, const fault_list *faults,
		  struct score *score)
{
	size_t right = 0, placed = 0;
	bool hedged = false;

	for (size_t i = 0; i < fabric->fault_count; i++) {
		int decade = MIN((int)(3 + log10(fabric->faults[i].loss)), DECADES - 1);
		bool named = false;

		list_for_each(fault, faults)
			named |= place_is_of(fabric, &fault->place, &fabric->faults[i]);
		score->made[decade]++;
		score->named[decade] += named;
		right += named;
	}
	list_for_each(fault, faults) {
		placed += fault->place.kind != FAULT_FABRIC;
		hedged |= fault->alternatives.count > 0;
	}
	score->cases++;
	score->right += right == fabric->fault_count && right == faults->count;
	score->accusing += placed > right;
	score->hedged += hedged;
}

/* Returns the CPU seconds that localise() took. */
static double try_case(unsigned int seed, struct score *score)
{
	struct simulated_fabric fabric = large_fabric(seed);
	auto_struct(fabric_map) map = { 0 };
	fault_list faults = { 0 };
	fleet_evidence evidence;
	uint64_t began, took;

	fabric.background = 1e-5;
	fabric.bursts = 1e-4;
	while (fabric.fault_count < 1 + seed % 3)
		add_fault(&fabric);
	evidence = fabric_evidence(&fabric);
	began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	localise(&evidence, DAY, &faults, &map);
	took = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	judge(&fabric, &faults, score);
	list_release(&faults, fault_free);
	list_release(&evidence, host_evidence_free);
	return clock_seconds(took);
}

static void score_localisation(unsigned int cases, unsigned int first_seed)
{
	auto_free double *seconds = must_calloc(cases, sizeof(*seconds));
	struct score score = { 0 };
	struct spread time;

	for (unsigned int i = 0; i < cases; i++)
		seconds[i] = try_case(first_seed + i, &score);
	time = spread_of(seconds, cases);
	printf("One to three faults among 1,024 hosts, from seed %u\n\n"
	       "| Cases | All named, and nothing else | A sound place named | With alternatives "
	       "| CPU seconds: median (most) |\n|---|---|---|---|---|\n"
	       "| %u | %u | %u | %u | %.2f (%.2f) |\n\n| Loss | Faults | Named |\n|---|---|---|\n",
	       first_seed, cases, score.right, score.accusing, score.hedged, time.median, time.max);
	for (int i = 0; i < DECADES; i++)
		printf("| %g%% to %g%% | %u | %u |\n", pow(10, i - 1), pow(10, i), score.made[i],
		       score.named[i]);
}

static void print_coverage(unsigned int peers, unsigned int flows)
{
	struct simulated_fabric fabric = large_fabric(FIRST_SEED);
	int all = 2 * fabric.pods * fabric.spines * (fabric.leaves + fabric.cores), covered = 0;
	auto_struct(fabric_map) map = { 0 };
	fault_list faults = { 0 };
	fleet_evidence evidence;
	double hops = 0;

	/* So the map has each link once, however few flows cross it. */
	for (int tier = 0; tier < SWITCH_TIERS; tier++)
		fabric.answers[tier] = FROM_LOOPBACK;
	fabric.peers = peers;
	fabric.flows = flows;
	evidence = fabric_evidence(&fabric);
	localise(&evidence, DAY, &faults, &map);
	list_for_each(link, &map.links) {
		covered += map.nodes.item[link->from].tier && map.nodes.item[link->to].tier;
		hops += map.nodes.item[link->to].tier ? link->flows : 0;
	}
	printf("| %u | %u | %.1f%% | %.0f | %.2f | %.0f |\n", peers, flows, 100.0 * covered / all,
	       peers * fabric.packets, fabric.packets / flows, hops / fabric_host_count(&fabric));
	list_release(&faults, fault_free);
	list_release(&evidence, host_evidence_free);
}

static void score_coverage(void)
{
	static const unsigned int peers[] = { 1, 2, 3, 8 }, flows[] = { 1, 4, 16, 64 };

	printf("\nLinks between switches that a flow crosses, and each host's traffic\n\n"
	       "| N | `flows` | Links covered | Messages a second | The same, of a flow "
	       "| Probes to trace every route |\n|---|---|---|---|---|---|\n");
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
		for (size_t j = 0; j < ARRAY_SIZE(flows); j++)
			print_coverage(peers[i], flows[j]);
}

int main(int argc, char **argv)
{
	score_localisation(argc > 1 ? strtoul(argv[1], NULL, 10) : CASES,
			   argc > 2 ? strtoul(argv[2], NULL, 10) : FIRST_SEED);
	if (argc < 3)
		score_coverage();
	return 0;
}
