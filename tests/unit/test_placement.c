#include <stdio.h>

#include "host/cputime.h"
#include "host/interrupts.h"
#include "host/placement.h"
#include "tests/unit/unit.h"

static struct topology topology;
static struct occupancy occupancy;
static struct cpu_choice choice[ROLE_COUNT];
static struct settings settings;
static struct placement placement;
static struct error error;
static bool shares;

/* Two nodes, each one cluster of four cores; CPU n + 8 is the hyperthread of CPU n. */
static void two_sockets(const char *isolated)
{
	memset(&occupancy, 0, sizeof(occupancy));
	shares = false;
	memset(choice, 0, sizeof(choice));
	settings_init(&settings, TRANSPORT_TCP);
	cpuset_parse("0-15", &topology.online, &error);
	cpuset_parse(isolated, &topology.isolated, &error);
	for (int cpu = 0; cpu < 16; cpu++)
		topology.cpu[cpu] = (struct cpu_facts){ .core = cpu % 8,
							.cluster = cpu & 4,
							.node = cpu % 8 / 4 };
}

static int place_near(int node)
{
	struct placement_input input = {
		.topology = &topology,
		.pool = &topology.online,
		.reachable = &topology.online,
		.occupancy = &occupancy,
		.settings = &settings,
		.choice = { &choice[ROLE_TX], &choice[ROLE_RX] },
		.node = { node, node },
		.shares = { shares, shares },
	};

	return place(&input, &placement, &error);
}

static void expect_pair(unsigned int stream, int tx, int rx)
{
	assert_int_equal(placement.thread[ROLE_TX][stream].cpu, tx);
	assert_int_equal(placement.thread[ROLE_RX][stream].cpu, rx);
}

TEST(auto_takes_two_cores_near_the_device_and_spares_the_first)
{
	two_sockets("");
	place_near(0);
	expect_pair(0, 1, 2);
	place_near(1);
	expect_pair(0, 4, 5);
	assert_false(placement.thread[ROLE_TX][0].spin);
}

TEST(auto_takes_isolated_cores_of_one_cluster_and_no_siblings)
{
	two_sockets("3,5,13,14");
	place_near(NODE_UNKNOWN);
	expect_pair(0, 5, 14);
	assert_true(placement.thread[ROLE_TX][0].spin);
}

TEST(ends_that_share_a_worker_fill_one_cpu_after_another_and_never_spin)
{
	two_sockets("5,6");
	shares = true;
	place_near(1);
	expect_pair(0, 5, 5);
	assert_false(placement.thread[ROLE_TX][0].spin);
	occupancy.threads[5] = MOST_SHARED_ENDS - 2;
	place_near(1);
	expect_pair(0, 5, 5);
	occupancy.threads[5] = MOST_SHARED_ENDS;
	place_near(1);
	expect_pair(0, 6, 6);
}

/* Returns how many of @paths go to @cpu before any goes elsewhere. */
static unsigned int paths_that_fill(int cpu, unsigned int paths)
{
	for (unsigned int i = 0; i < paths; i++) {
		place_near(1);
		if (placement.thread[ROLE_TX][0].cpu != cpu)
			return i;
		occupancy.threads[cpu] += 2;
		occupancy.load[cpu] += placement.load[ROLE_TX] + placement.load[ROLE_RX];
	}
	return paths;
}

TEST(shared_ends_leave_the_best_cpu_before_they_overload_it_but_never_for_a_spinning_one)
{
	two_sockets("5,6");
	shares = true;
	occupancy.threads[6] = occupancy.spinners[6] = 1;
	settings.rate = 100000;
	settings.size = 1000;
	assert_int_equal(paths_that_fill(5, 200), 200);

	occupancy.threads[5] = occupancy.load[5] = 0;
	settings.rate = 10 * MEGABIT;
	settings.size = 625;
	assert_int_equal(paths_that_fill(5, 200), 20);
	expect_pair(0, 4, 4);
}

TEST(only_a_slow_end_that_sleeps_anywhere_may_share)
{
	static const char *const ruled_out[][2] = {
		{ "rate", "max" },  { "rate", "11M" }, { "size", "500" },      { "poll", "spin" },
		{ "streams", "2" }, { "flows", "65" }, { "rx_memory", "gpu" },
	};

	two_sockets("");
	assert_false(may_share_thread(&settings, choice, &occupancy));
	occupancy.crowded = true;
	assert_true(may_share_thread(&settings, choice, &occupancy));
	for (size_t i = 0; i < ARRAY_SIZE(ruled_out); i++) {
		const struct setting *setting = setting_find(ruled_out[i][0]);
		struct settings changed = settings;
		uint64_t value;

		assert_int_equal(setting_parse(setting, ruled_out[i][1], &value, &error), 0);
		setting_set(setting, &changed, value);
		assert_false(may_share_thread(&changed, choice, &occupancy));
	}
	choice->pinning = PIN_LISTED;
	assert_false(may_share_thread(&settings, choice, &occupancy));
	choice->pinning = PIN_NONE;
	assert_false(may_share_thread(&settings, choice, &occupancy));
	settings.rate = MEGABIT;
	assert_true(may_share_thread(&settings, choice, &occupancy));
}

TEST(auto_keeps_to_fast_cores_of_one_design)
{
	two_sockets("");
	for (int cpu = 0; cpu < 16; cpu++)
		topology.cpu[cpu].type = topology.cpu[cpu].slow = cpu % 8 < 3 || cpu % 8 == 4;
	place_near(NODE_UNKNOWN);
	expect_pair(0, 5, 6);
}

TEST(sleepers_share_isolated_cores_and_a_spinner_keeps_its_own)
{
	two_sockets("2,3");
	occupancy.crowded = true;
	occupancy.threads[2] = occupancy.threads[3] = 1;
	place_near(0);
	expect_pair(0, 2, 3);
	assert_false(placement.thread[ROLE_RX][0].spin);
	occupancy.spinners[2] = occupancy.spinners[3] = 1;
	place_near(0);
	assert_int_equal(placement_count(&placement, 2) + placement_count(&placement, 3), 0);
}

TEST(full_rate_streams_get_a_physical_core_each)
{
	unsigned int cores = 0;

	two_sockets("");
	settings.rate = RATE_MAX;
	settings.streams = 4;
	place_near(0);
	for_each_role(role)
		for (unsigned int i = 0; i < 4; i++)
			cores |= 1U << placement.thread[role][i].cpu % 8;
	assert_int_equal(cores, 0xff);
}

TEST(a_list_is_followed_in_order_and_auto_goes_beside_it)
{
	two_sockets("");
	settings.streams = 3;
	choice[ROLE_TX] = (struct cpu_choice){ PIN_LISTED, 2, { 7, 1 } };
	place_near(NODE_UNKNOWN);
	expect_pair(0, 7, 4);
	expect_pair(1, 1, 2);
	assert_int_equal(placement.thread[ROLE_TX][2].cpu, 7);
	choice[ROLE_TX].cpu[1] = 40000;
	assert_true(place_near(0) < 0);
	assert_contains(error.message, "tx_cpus: CPU 40000");
}

/* A GB10: CPUs 0-9 and 10-19 are two clusters, each of five slow cores and then five fast ones. */
static void write_gb10(const char *sysfs)
{
	static const int capacity[] = { 718, 997, 731, 1017 };

	unit_write(sysfs, "0-19", "devices/system/cpu/online");
	unit_write(sysfs, "     (null)", "devices/system/cpu/nohz_full");
	for (int cpu = 0; cpu < 20; cpu++) {
		char text[16];

		snprintf(text, sizeof(text), "%d", cpu == 19 ? 1024 : capacity[cpu / 5]);
		unit_write(sysfs, text, "devices/system/cpu/cpu%d/cpu_capacity", cpu);
		unit_write(sysfs, cpu < 10 ? "0-9" : "10-19",
			   "devices/system/cpu/cpu%d/cache/index3/shared_cpu_list", cpu);
	}
}

TEST(on_a_gb10_each_pair_has_fast_cores_of_one_cluster)
{
	const char *captured = getenv("WARMWIRE_GB10_SYSFS");

	two_sockets("");
	write_gb10(unit_folder());
	topology_read(&topology, captured ? captured : unit_folder());
	assert_int_equal(CPU_COUNT(&topology.tickless), 0);
	settings.streams = 4;
	for (int path = 0; path < 8; path++) {
		settings.rate = path ? 1000000 : RATE_MAX;
		place_near(NODE_UNKNOWN);
		for (unsigned int i = 0; i < settings.streams; i++) {
			int tx = placement.thread[ROLE_TX][i].cpu,
			    rx = placement.thread[ROLE_RX][i].cpu;

			assert_true(tx != rx && tx / 5 == rx / 5 && tx % 10 >= 5);
			occupancy.threads[tx]++;
			occupancy.threads[rx]++;
		}
	}
}

static void sum_interrupt(const struct interrupt *interrupt, void *text)
{
	text_addf(text, "%u %s %ju;", interrupt->number, interrupt->name,
		  (uintmax_t)interrupt->count);
}

TEST(interrupts_are_read_by_the_heading)
{
	char table[] = "      CPU0  CPU2  CPU3\n 10:  5 5 5 GICv3 27 Level arch_timer\n"
		       " 41:  9 0 0 PCI-MSI nvme0\n 42:  0 4294967295 2 PCI-MSI "
		       "mlx5_comp0@pci:0000:01:00.0\n"
		       "LOC:  1 1 1 Local timer interrupts\nERR:  3\n";
	auto_text struct text found = { 0 };
	cpu_set_t cpus;

	cpuset_parse("1-3", &cpus, &error);
	interrupts_for_each(table, &cpus, sum_interrupt, &found);
	assert_string_equal(found.data, "42 mlx5_comp0@pci:0000:01:00.0 4294967297;");
}

TEST(busy_time_survives_odd_rows)
{
	struct cputime before = { 0 }, after = { 0 };

	cputime_parse(&before, "cpu  9 9 9 9\ncpu0 10 0 10 100 8 0 0 0 7 0\ncpu2 1 0 1 50\nintr 1",
		      0);
	cputime_parse(&after, "cpu0 20 0 25 175 6 0 0 0 17 0\ncpu1 1 1 1 1\ncpu2 1 0 1 100\n",
		      SECOND);
	assert_near(cputime_busy(&before, &after, 0), 0.25, 1e-9);
	assert_true(isnan(cputime_busy(&before, &after, 1)));
	/* Work that no tick saw. */
	assert_near(cputime_busy(&before, &after, 2), 0.5, 1e-9);
	cputime_free(&before);
	cputime_free(&after);
}

TEST(ksoftirqd_is_no_task_where_nohz_full_calls_it_system)
{
	struct cputime before = { 0 }, after = { 0 };
	const char *procfs = unit_folder();
	struct softirq_threads threads;
	cpu_set_t tickless;

	cpuset_parse("1-2047", &tickless, &error);
	assert_int_equal(CPU_COUNT(&tickless), CPU_SETSIZE - 1);
	unit_write(procfs, "ksoftirqd/0", "14/comm");
	unit_write(procfs, "ksoftirqd/1", "22/comm");
	softirq_threads_find(&threads, procfs, &tickless);
	unit_write(procfs, "cpu0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0", "stat");
	unit_write(procfs, "5000000000 1 1", "22/schedstat");
	cputime_read(&before, procfs, &threads, &error);
	unit_write(procfs, "cpu0 10 0 10 20 0 0 60\ncpu1 10 0 70 20 0 0 0", "stat");
	unit_write(procfs, "600000000 1 1", "14/schedstat");
	unit_write(procfs, "5600000000 1 1", "22/schedstat");
	cputime_read(&after, procfs, &threads, &error);
	after.time = before.time + SECOND;
	for (int cpu = 0; cpu < 2; cpu++) {
		assert_int_equal(cputime_of_tasks(&before, &after, cpu), 200 * MILLISECOND);
		assert_near(cputime_interrupt_share(&before, &after, cpu), 0.6, 1e-9);
	}
	cputime_free(&before);
	cputime_free(&after);
}
