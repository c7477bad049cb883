#include "host/placement.h"

#include <string.h>

/*
 * What speaks against a CPU, or a pair of them. Each outweighs all that come before it, so costs
 * are sums of powers of two, and the cheapest pair is the best.
 */
enum drawback {
	PER_THREAD = 0, /* for each one that sleeps there already */
	FIRST_CPU = 20, /* the daemon needs somewhere to live */
	SLOW = 22,
	FAR_FROM_DEVICE = 24,
	UNLIKE_PARTNER = 26, /* in another cluster, or of another design */
	NOT_ISOLATED = 28,
	SHARES_CORE = 30,    /* with a thread of this run, as a hyperthread */
	PER_FULL_LOAD = 32,  /* for each FULL_LOAD of shared ends there, if ours shares too */
	PER_COMPETITOR = 40, /* for each thread there, if it or ours spins */
	HOSTS_OTHER_END = 60,
};

/* At these, an end takes up to about a percent of a CPU. */
#define MOST_SHARED_RATE (10 * MEGABIT)
#define MOST_SHARED_MESSAGES 2000 /* in a second */

/* A shared end's load is in packets a second, each of which may cost it 5 us. */
#define LOAD_OF_WAKE_UPS 50
#define FULL_LOAD 80000 /* of one CPU: under half its time, as packets may cost more */
#define PACKET_BYTES 1500

#define COST(drawback, applies) ((uint64_t)(applies) << (drawback))

struct candidate {
	int cpu;
	uint64_t cost;
};

struct candidates {
	unsigned int count;
	struct candidate entry[CPU_SETSIZE];
};

struct plan {
	const struct placement_input *in;
	bool greedy; /* its threads want a core each */
	int first_cpu;
	uint8_t taken[ROLE_COUNT][CPU_SETSIZE];
	bool core_taken[CPU_SETSIZE];
};

unsigned int placement_count(const struct placement *placement, int cpu)
{
	unsigned int count = 0;

	for_each_role(role)
		for (unsigned int i = 0; i < placement->threads[role]; i++)
			count += placement->thread[role][i].cpu == cpu;
	return count;
}

static uint32_t shared_load(const struct settings *settings)
{
	return (uint32_t)(LOAD_OF_WAKE_UPS +
			  settings->rate / 8 / MIN(settings->size, PACKET_BYTES));
}

/* One thread has all of a worker's unpinned ends, and nothing would spread them. */
static bool has_room_to_share(const struct settings *settings, const struct cpu_choice *choice)
{
	return choice->pinning == PIN_AUTO ||
	       (choice->pinning == PIN_NONE &&
		shared_load(settings) <= FULL_LOAD / MOST_SHARED_ENDS);
}

bool may_share_thread(const struct settings *settings, const struct cpu_choice *choice,
		      const struct occupancy *occupancy)
{
	bool sleeps =
		settings->poll == POLL_SLEEP || (settings->poll == POLL_AUTO && occupancy->crowded);
	bool slow = settings->rate != RATE_MAX && settings->rate <= MOST_SHARED_RATE &&
		    settings->rate / 8 / settings->size <= MOST_SHARED_MESSAGES;

	return sleeps && slow && has_room_to_share(settings, choice) && settings->streams == 1 &&
	       settings->flows <= MOST_SHARED_FLOWS && !settings_use_gpu(settings);
}

static int core_of(const struct plan *plan, int cpu)
{
	return plan->in->topology->cpu[cpu].core % CPU_SETSIZE;
}

static void take(struct plan *plan, enum role role, int cpu)
{
	if (cpu == CPU_UNPINNED)
		return;
	plan->taken[role][cpu]++;
	plan->core_taken[core_of(plan, cpu)] = true;
}

static bool both_share(const struct placement_input *in)
{
	return in->shares[ROLE_TX] && in->shares[ROLE_RX];
}

static uint64_t cost_alone(const struct plan *plan, enum role role, int cpu)
{
	const struct placement_input *in = plan->in;
	const struct cpu_facts *facts = &in->topology->cpu[cpu];
	uint32_t threads = in->occupancy->threads[cpu] + plan->taken[role][cpu];

	/* Ends that share a worker fill one CPU after another, so as to share wake-ups too. */
	return COST(PER_THREAD, in->shares[role] ? threads / MOST_SHARED_ENDS : threads) +
	       COST(FIRST_CPU, cpu == plan->first_cpu) + COST(SLOW, facts->slow) +
	       COST(FAR_FROM_DEVICE,
		    in->node[role] != NODE_UNKNOWN && facts->node != in->node[role]) +
	       COST(NOT_ISOLATED, !CPU_ISSET(cpu, &in->topology->isolated)) +
	       COST(SHARES_CORE, plan->greedy && plan->core_taken[core_of(plan, cpu)]) +
	       COST(PER_FULL_LOAD, in->shares[role] ? in->occupancy->load[cpu] / FULL_LOAD : 0) +
	       COST(PER_COMPETITOR, plan->greedy ? threads : in->occupancy->spinners[cpu]) +
	       COST(HOSTS_OTHER_END, !both_share(in) && plan->taken[role_opposite(role)][cpu]);
}

static uint64_t cost_together(const struct plan *plan, int tx, int rx)
{
	const struct cpu_facts *a, *b;

	if (tx == CPU_UNPINNED || rx == CPU_UNPINNED || both_share(plan->in))
		return 0;
	a = &plan->in->topology->cpu[tx];
	b = &plan->in->topology->cpu[rx];
	return COST(UNLIKE_PARTNER, a->cluster != b->cluster || a->type != b->type) +
	       COST(SHARES_CORE, a->core == b->core) + COST(HOSTS_OTHER_END, tx == rx);
}

static int given_cpu(const struct cpu_choice *choice, unsigned int stream)
{
	return choice->pinning == PIN_LISTED ? choice->cpu[stream % choice->count] : CPU_UNPINNED;
}

/* An end that has run out of threads offers the one that this flow joins. */
static void list_candidates(const struct plan *plan, const struct placement *placement,
			    enum role role, unsigned int stream, struct candidates *list)
{
	const struct cpu_choice *choice = plan->in->choice[role];

	list->count = 0;
	if (plan->in->elsewhere[role]) {
		list->entry[list->count++] = (struct candidate){ CPU_UNPINNED, 0 };
		return;
	}
	if (stream >= placement->threads[role]) {
		list->entry[list->count++] = (struct candidate){
			placement->thread[role][placement_thread_of(placement, role, stream)].cpu, 0
		};
		return;
	}
	for (int cpu = 0; cpu < CPU_SETSIZE && choice->pinning == PIN_AUTO; cpu++)
		if (CPU_ISSET(cpu, plan->in->pool))
			list->entry[list->count++] =
				(struct candidate){ cpu, cost_alone(plan, role, cpu) };
	if (!list->count)
		list->entry[list->count++] = (struct candidate){ given_cpu(choice, stream), 0 };
}

static void place_stream(struct plan *plan, unsigned int stream, struct placement *placement)
{
	struct candidates senders, receivers;
	uint64_t lowest = UINT64_MAX;

	list_candidates(plan, placement, ROLE_TX, stream, &senders);
	list_candidates(plan, placement, ROLE_RX, stream, &receivers);
	for (unsigned int i = 0; i < senders.count; i++) {
		for (unsigned int j = 0; j < receivers.count; j++) {
			struct candidate tx = senders.entry[i], rx = receivers.entry[j];
			uint64_t cost = tx.cost + rx.cost + cost_together(plan, tx.cpu, rx.cpu);

			if (cost >= lowest)
				continue;
			lowest = cost;
			placement->thread[ROLE_TX][stream].cpu = (int16_t)tx.cpu;
			placement->thread[ROLE_RX][stream].cpu = (int16_t)rx.cpu;
		}
	}
	for_each_role(role)
		if (plan->in->choice[role]->pinning == PIN_AUTO &&
		    stream < placement->threads[role])
			take(plan, role, placement->thread[role][stream].cpu);
}

/* Two threads that spin on one core only take turns at waiting for each other. */
static bool should_spin(const struct placement_input *in, const struct placement *placement,
			int cpu)
{
	bool full_rate = in->eager || in->settings->rate == RATE_MAX;

	if (in->settings->poll != POLL_AUTO)
		return in->settings->poll == POLL_SPIN;
	if (cpu == CPU_UNPINNED)
		return full_rate && placement_total(placement) <= (unsigned int)CPU_COUNT(in->pool);
	if (placement_count(placement, cpu) > 1 || in->occupancy->threads[cpu])
		return false;
	return full_rate || (CPU_ISSET(cpu, &in->topology->isolated) && !in->occupancy->crowded);
}

static int refuse_cpu(const struct placement_input *in, enum role role, int cpu,
		      struct error *error)
{
	auto_text struct text usable = { 0 };

	cpuset_format(in->reachable, &usable);
	return error_set(error, ENXIO, "%s_cpus: CPU %d is %s; the daemon can use %s",
			 role_name(role), cpu,
			 CPU_ISSET(cpu, &in->topology->online) ? "outside the daemon's cpuset"
							       : "not there, or offline",
			 text_string(&usable));
}

static int check_choice(const struct placement_input *in, enum role role, struct error *error)
{
	const struct cpu_choice *choice = in->choice[role];

	if (choice->pinning == PIN_AUTO && !CPU_COUNT(in->pool))
		return error_set(error, ENXIO, "%s_cpus: none of reserved_cpus can be used",
				 role_name(role));
	for (unsigned int i = 0; i < choice->count; i++)
		if (!CPU_ISSET(choice->cpu[i], in->reachable))
			return refuse_cpu(in, role, choice->cpu[i], error);
	return 0;
}

static int first_ordinary_cpu(const struct placement_input *in)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, in->pool) && !CPU_ISSET(cpu, &in->topology->isolated))
			return cpu;
	return CPU_UNPINNED;
}

int place(const struct placement_input *in, struct placement *placement, struct error *error)
{
	const struct settings *settings = in->settings;
	struct plan plan = {
		.in = in,
		.greedy = in->eager || settings->poll == POLL_SPIN || settings->rate == RATE_MAX,
		.first_cpu = first_ordinary_cpu(in),
	};

	memset(placement, 0, sizeof(*placement));
	for_each_role(role)
		if (!in->elsewhere[role] && check_choice(in, role, error) < 0)
			return -ENXIO;
	for_each_role(role) {
		placement->threads[role] =
			in->elsewhere[role] ? 0 : settings_threads(settings, role);
		placement->load[role] = in->shares[role] ? shared_load(settings) : 0;
		for (unsigned int i = 0; i < placement->threads[role]; i++)
			take(&plan, role, given_cpu(in->choice[role], i));
	}
	for (unsigned int i = 0; i < settings_queues(settings); i++)
		place_stream(&plan, i, placement);
	for_each_role(role)
		for (unsigned int i = 0; i < placement->threads[role]; i++)
			placement->thread[role][i].spin =
				!in->shares[role] &&
				should_spin(in, placement, placement->thread[role][i].cpu);
	return 0;
}
