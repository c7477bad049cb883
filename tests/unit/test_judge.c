#include <stdio.h>

#include "daemon/paths/port_check.h"
#include "daemon/sweeps/judge.h"
#include "tests/unit/unit.h"

#define SIZE 8000
#define HEADERS 46

static struct evidence evidence;
static struct end_evidence *const tx = &evidence.end[ROLE_TX], *const rx = &evidence.end[ROLE_RX];
static struct trial verdict;

static struct port make_port(enum role role, uint64_t time)
{
	struct port port = { .time = time,
			     .index = 7 + role,
			     .up = true,
			     .speed = 100 * GIGABIT,
			     .mtu = 9000,
			     .lanes = 4,
			     .known_driver = true,
			     .card = "c0ffee",
			     .fec = FEC_RS };

	snprintf(port.device, sizeof(port.device), "eth%d", role);
	snprintf(port.pci, sizeof(port.pci), "0000:01:00.%d", role);
	snprintf(port.port_name, sizeof(port.port_name), "p%d", role);
	for (enum port_counter counter = 0; counter < PORT_RX_BITS; counter++)
		counters_set(&port.counters, counter, 5000000);
	return port;
}

static void phy_saw(uint64_t packets, uint64_t bytes)
{
	tx->after.counters.value[PORT_TX_PACKETS] = rx->after.counters.value[PORT_RX_PACKETS] =
		5000000 + packets;
	tx->after.counters.value[PORT_TX_BYTES] = rx->after.counters.value[PORT_RX_BYTES] =
		5000000 + bytes;
}

/* An undisturbed UDP trial between two ports of one card, all of it in the window. */
static void clean_trial(uint64_t messages, uint64_t seconds)
{
	json_unref(&evidence.end[ROLE_RX].tasks);
	memset(&evidence, 0, sizeof(evidence));
	evidence.transport = TRANSPORT_UDP;
	evidence.settings = (struct settings){ .size = SIZE, .streams = 1, .copy = true };
	evidence.placement.threads[ROLE_TX] = evidence.placement.threads[ROLE_RX] = 1;
	evidence.drained = (1 + seconds) * SECOND;
	for_each_role(role) {
		struct end_evidence *end = &evidence.end[role];

		evidence.placement.thread[role][0] =
			(struct thread_placement){ (int16_t)(2 + role), true };
		end->run.count[COUNT_MESSAGES] = messages;
		end->run.count[COUNT_BYTES] = messages * SIZE;
		end->run.count[COUNT_CPU_NS] = seconds * SECOND;
		end->window = (struct mark){ .time = seconds * SECOND,
					     .streams = 1,
					     .stream[0] = end->run };
		end->core[0].task_seconds = (double)seconds;
		end->before = make_port(role, SECOND);
		end->after = make_port(role, evidence.drained + MILLISECOND);
	}
	phy_saw(messages, messages * (SIZE + HEADERS));
}

static void expect(enum wire wire, unsigned int flags, const char *note)
{
	auto_text struct text notes = { 0 };

	verdict = trial_make(0);
	judge(&evidence, &verdict);
	assert_string_equal(wire_names[verdict.wire], wire_names[wire]);
	assert_int_equal(verdict.flags, flags);
	text_add(&notes, "[");
	list_for_each(each, &verdict.notes)
		text_add(&notes, each->text);
	text_add(&notes, "]");
	assert_contains(notes.data, note);
	notes_free(&verdict.notes);
}

TEST(a_full_link_is_crossed_valid_and_limited_by_the_wire)
{
	clean_trial(1540000, 1);
	expect(WIRE_CROSSED, 0, "[]");
	assert_near(trial_measure(&verdict, MEASURE_WIRE), 1540000.0 * 8 * (SIZE + 66), 1);
	assert_string_equal(bottleneck_names[verdict.limited_by], "wire");
}

TEST(twenty_two_stray_packets_do_not_pass_for_23_million_messages)
{
	clean_trial(23000000, 30);
	phy_saw(22, 22 * 120);
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "sent 2640 bytes");
	assert_int_equal(flags_status(verdict.flags), STATUS_INVALID);
}

TEST(one_port_that_falls_short_is_enough)
{
	clean_trial(1000000, 1);
	rx->after.counters.value[PORT_RX_BYTES] -= 1000000 * (HEADERS + 1);
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "eth1 received");
	tx->before.counters.present = 0;
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "eth1 received");
}

TEST(two_functions_of_one_port_never_cross_whatever_the_counters_say)
{
	clean_trial(1000000, 1);
	text_copy(rx->before.port_name, sizeof(rx->before.port_name), "p0");
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "one physical port");
	text_copy(rx->before.card, sizeof(rx->before.card), "decaf0");
	expect(WIRE_CROSSED, 0, "[]");
}

TEST(a_counter_reset_in_mid_trial_proves_nothing)
{
	clean_trial(1000000, 1);
	for (enum port_counter counter = 0; counter < PORT_RX_BITS; counter++)
		rx->after.counters.value[counter] = 1000;
	expect(WIRE_UNKNOWN, 0, "reset");
	assert_true(isnan(trial_measure(&verdict, MEASURE_WIRE)));
}

TEST(cached_counters_convict_only_once_they_have_had_their_time)
{
	clean_trial(1000000, 1);
	phy_saw(0, 0);
	tx->after.lag = rx->after.lag = 2 * SECOND;
	expect(WIRE_UNKNOWN, 0, "may lag");
	tx->after.time = rx->after.time = evidence.drained + 2 * SECOND;
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "sent 0 bytes");
}

TEST(foreign_traffic_is_flagged_and_background_frames_are_not)
{
	clean_trial(1000000, 1);
	phy_saw(1000300, UINT64_C(1000000) * (SIZE + HEADERS) + 300 * 200);
	expect(WIRE_CROSSED, 0, "[]");
	rx->after.counters.value[PORT_RX_BYTES] += 1000000000;
	expect(WIRE_CROSSED, 1U << FLAG_FOREIGN_TRAFFIC, "eth1 received at least");
}

TEST(a_result_above_line_rate_is_invalid)
{
	clean_trial(106 * GIGABIT / 8 / SIZE, 1);
	expect(WIRE_CROSSED, 1U << FLAG_OVER_LINE_RATE, "100 Gbit/s");
	tx->before.counters.present = rx->before.counters.present = 0;
	expect(WIRE_UNKNOWN, 0, "no phy counters");
	evidence.link_speed = 100 * GIGABIT;
	expect(WIRE_UNKNOWN, 1U << FLAG_OVER_LINE_RATE, "106 Gbit/s");
}

TEST(a_link_that_is_not_at_its_speed_is_invalid)
{
	clean_trial(1000000, 1);
	evidence.link_speed = 100 * GIGABIT;
	expect(WIRE_CROSSED, 0, "[]");
	rx->before.speed = rx->after.speed = 200 * GIGABIT;
	expect(WIRE_CROSSED, 1U << FLAG_WRONG_LINK_SPEED, "eth1 runs at 200 Gbit/s");
}

TEST(a_failing_link_is_suspect_and_corrections_alone_are_not)
{
	clean_trial(1000000, 1);
	rx->after.counters.value[PORT_FEC_CORRECTIONS] += 1000000;
	expect(WIRE_CROSSED, 0, "before FEC is 9.7e-06");
	rx->after.counters.value[PORT_FEC_CORRECTIONS] += 5000000;
	expect(WIRE_CROSSED, 1U << FLAG_LINK_ERRORS, "limit 5.0e-05");
	clean_trial(1000000, 1);
	rx->after.counters.value[PORT_CRC_ERRORS] += 3;
	tx->after.carrier_changes += 2;
	expect(WIRE_CROSSED, 1U << FLAG_LINK_ERRORS | 1U << FLAG_LINK_FLAP, "crc_errors rose by 3");
}

/* A full link, of which the receiving NIC drops a third. */
static void overrun_trial(void)
{
	clean_trial(1540000, 1);
	rx->run.count[COUNT_MESSAGES] -= 510000;
	rx->run.count[COUNT_BYTES] -= UINT64_C(510000) * SIZE;
	rx->window.stream[0] = rx->run;
	rx->after.counters.value[PORT_RX_DISCARDS] += 510000;
}

TEST(frames_that_the_nic_drops_are_no_overhead_whether_or_not_its_phy_counts_them)
{
	for (int counted = 1; counted >= 0; counted--) {
		overrun_trial();
		if (!counted) {
			rx->after.counters.value[PORT_RX_PACKETS] -= 510000;
			rx->after.counters.value[PORT_RX_BYTES] -=
				UINT64_C(510000) * (SIZE + HEADERS);
		}
		expect(WIRE_CROSSED, 0, "[]");
		assert_near(trial_measure(&verdict, MEASURE_WIRE), 1030000.0 * 8 * (SIZE + 66), 1);
		assert_string_equal(bottleneck_names[verdict.limited_by], "receiver_nic");
	}
}

static void rdma_counts(struct rdma_port *port, const char *name, uint64_t value)
{
	struct rdma_counter *counter = &port->events[port->event_count++];

	text_copy(counter->name, sizeof(counter->name), name);
	counter->value = value;
}

TEST(bytes_that_rdma_may_have_sent_again_are_not_called_foreign)
{
	clean_trial(1000000, 1);
	evidence.transport = TRANSPORT_RDMA;
	phy_saw(1200000, UINT64_C(1200000) * (SIZE + HEADERS));
	expect(WIRE_CROSSED, 0, "retransmits are not counted");
	assert_true(isnan(trial_measure(&verdict, MEASURE_WIRE)));
	rdma_counts(&tx->rdma_before, "tcpRetransSegs", 0);
	rdma_counts(&tx->rdma_after, "tcpRetransSegs", 0);
	expect(WIRE_CROSSED, 0, "retransmits are not counted");
	rdma_counts(&tx->rdma_before, "packet_seq_err", 4);
	rdma_counts(&tx->rdma_after, "packet_seq_err", 4);
	expect(WIRE_CROSSED, 1U << FLAG_FOREIGN_TRAFFIC, "not the trial's");
}

/* Paths that name mlx5_0 and mlx5_1, with no netdev. */
static void infiniband_trial(const char *rx_card, const char *rx_pci, uint64_t rx_bytes)
{
	clean_trial(1000000, 1);
	evidence.transport = TRANSPORT_RDMA;
	for_each_role(role) {
		struct end_evidence *end = &evidence.end[role];
		struct rdma_port *port = &end->rdma_before;

		*port = (struct rdma_port){ .time = SECOND,
					    .number = 1,
					    .link_layer = "InfiniBand",
					    .up = true,
					    .speed = 100 * GIGABIT,
					    .bytes = { { "rx" }, { "tx" } } };
		snprintf(port->device, sizeof(port->device), "mlx5_%d", role);
		text_copy(port->card, sizeof(port->card), role == ROLE_RX ? rx_card : "a");
		text_copy(port->pci, sizeof(port->pci), role == ROLE_RX ? rx_pci : "0000:01:00.0");
		rdma_counts(port, "link_error_recovery", 3);
		end->rdma_after = *port;
		end->rdma_after.time = end->after.time;
		end->rdma_after.bytes[RDMA_TX].value = UINT64_C(1000000) * SIZE;
		end->rdma_after.bytes[RDMA_RX].value = rx_bytes;
		end->before = end->after = (struct port){ 0 };
		port_take_infiniband(&end->before, &end->rdma_before);
		port_take_infiniband(&end->after, &end->rdma_after);
	}
}

TEST(infiniband_crosses_only_between_ports_that_are_known_to_be_two)
{
	const uint64_t all = UINT64_C(1000000) * SIZE;

	infiniband_trial("b", "0000:41:00.0", all);
	expect(WIRE_CROSSED, 0, "[]");
	rx->rdma_after.events[0].value++;
	expect(WIRE_CROSSED, 1U << FLAG_LINK_ERRORS, "On mlx5_1/1, link_error_recovery rose by 1.");
	infiniband_trial("b", "0000:41:00.0", all / 2);
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "mlx5_1/1 received");
	infiniband_trial("a", "0000:01:00.1", all);
	expect(WIRE_CROSSED, 0, "[]");
	rx->before.virtual_function = true;
	expect(WIRE_UNKNOWN, 0, "may be functions of one port");
	infiniband_trial("a", "0002:01:00.0", all);
	expect(WIRE_UNKNOWN, 0, "may be functions of one port");
	infiniband_trial("", "0000:41:00.0", all);
	expect(WIRE_UNKNOWN, 0, "may be functions of one port");
	infiniband_trial("a", "0000:01:00.0", all);
	expect(WIRE_NOT_CROSSED, 1U << FLAG_NOT_CROSSED, "one physical port");
}

static void link_is(struct rdma_port *port, const char *rate)
{
	struct rdma_port read = { .device = "ib", .number = 1 };
	struct rdma_memory memory = { 0 };
	struct error error;

	unit_write(unit_folder(), "4: ACTIVE", "class/infiniband/ib/ports/1/state");
	unit_write(unit_folder(), rate, "class/infiniband/ib/ports/1/rate");
	assert_int_equal(rdma_read(unit_folder(), unit_folder(), &read, &memory, &error), 0);
	port->speed = read.speed;
	port->coded_8b10b = read.coded_8b10b;
}

TEST(infiniband_up_to_qdr_is_full_at_four_fifths_of_its_speed)
{
	infiniband_trial("b", "0000:41:00.0", UINT64_C(1000000) * SIZE);
	link_is(&rx->rdma_before, "40 Gb/sec (4X QDR)");
	assert_near(judge_line_rate(&evidence, &(struct trial){ 0 }), 32e9, 1);
	link_is(&rx->rdma_before, "40 Gb/sec (4X FDR10)");
	assert_near(judge_line_rate(&evidence, &(struct trial){ 0 }), 40e9, 1);
	link_is(&rx->rdma_before, "100 Gb/sec (2X HDR)");
	assert_near(judge_line_rate(&evidence, &(struct trial){ 0 }), 100e9, 1);
}

/* Four lanes of SDR carry 8 Gbit/s. */
static void sdr_trial(uint64_t payload_rate, uint64_t link_speed)
{
	infiniband_trial("b", "0000:41:00.0", UINT64_C(1000000) * SIZE);
	evidence.link_speed = link_speed;
	rx->window.stream[0].count[COUNT_BYTES] = payload_rate / 8;
	for_each_role(role) {
		struct end_evidence *end = &evidence.end[role];

		end->rdma_before.coded_8b10b = true;
		end->rdma_before.speed = end->before.speed = end->after.speed = 10 * GIGABIT;
		end->before.lanes = end->after.lanes = 4;
	}
}

TEST(a_port_that_outruns_sdr_has_a_speed_that_the_kernel_does_not_know)
{
	sdr_trial(64 * GIGABIT, 0);
	expect(WIRE_CROSSED, 0, "mlx5_1/1 carried more than SDR");
	assert_int_not_equal(verdict.limited_by, LIMITED_BY_WIRE);
	sdr_trial(64 * GIGABIT, 800 * GIGABIT);
	expect(WIRE_CROSSED, 0, "carried more than SDR");
	sdr_trial(7900 * MEGABIT, 800 * GIGABIT);
	expect(WIRE_CROSSED, 1U << FLAG_WRONG_LINK_SPEED, "runs at 10");
	assert_int_equal(verdict.limited_by, LIMITED_BY_WIRE);
}

TEST(a_stuck_count_of_link_downs_is_noted)
{
	infiniband_trial("b", "0000:41:00.0", UINT64_C(1000000) * SIZE);
	rdma_counts(&rx->rdma_after, "link_downed", 255);
	rx->rdma_after.events[1].saturated = true;
	expect(WIRE_CROSSED, 0, "link_downed is stuck");
}

static void census_shows(const char *name, int cpu, double seconds)
{
	json_object *task;

	if (!evidence.end[ROLE_RX].tasks)
		evidence.end[ROLE_RX].tasks = json_new_array();
	task = json_append(evidence.end[ROLE_RX].tasks, json_new_object());
	json_put_string(task, "name", name);
	json_put_int(task, "pid", 42);
	json_put_int(task, "cpu", cpu);
	json_put_double(task, "seconds", seconds);
}

TEST(a_rival_is_named_and_our_own_softirq_work_is_none)
{
	clean_trial(1000000, 1);
	rx->window.stream[0].count[COUNT_WAITED_NS] = 400 * MILLISECOND;
	census_shows("elsewhere", 9, 1);
	census_shows("ksoftirqd/3", 3, 0.39);
	expect(WIRE_CROSSED, 0, "[]");
	rx->window.stream[0].count[COUNT_WAITED_NS] = 690 * MILLISECOND;
	census_shows("train.py", 3, 0.3);
	expect(WIRE_CROSSED, 1U << FLAG_CONTENDED,
	       "CPU 3 (rx) was taken 30% of the time by train.py (pid 42).");
	json_unref(&evidence.end[ROLE_RX].tasks);
}

TEST(a_wait_for_a_cpu_quota_is_no_contention_and_hides_none)
{
	clean_trial(1000000, 1);
	rx->core[0] = (struct core_evidence){ .busy = 1, .task_seconds = 1, .quota_cpus = 2 };
	expect(WIRE_CROSSED, 0, "[]");
	rx->window.stream[0].count[COUNT_WAITED_NS] = 600 * MILLISECOND;
	expect(WIRE_CROSSED, 1U << FLAG_CONTENDED, "taken 60%");
	rx->window.stream[0].count[COUNT_CPU_NS] = 400 * MILLISECOND;
	rx->core[0].throttled_seconds = 1.2;
	expect(WIRE_CROSSED, 1U << FLAG_CPU_THROTTLED,
	       "[A CPU quota of 2 CPUs stopped rx for 60% of the time.]");
	rx->core[0].throttled_seconds = 0.4;
	expect(WIRE_CROSSED, 1U << FLAG_CPU_THROTTLED | 1U << FLAG_CONTENDED, "taken 20%");
}

TEST(an_idle_cpu_under_a_waiting_spinner_shows_a_quota_only_where_there_is_one)
{
	clean_trial(1000000, 1);
	rx->window.stream[0].count[COUNT_WAITED_NS] = 500 * MILLISECOND;
	rx->core[0].busy = 0.52;
	expect(WIRE_CROSSED, 1U << FLAG_CONTENDED, "taken 50% of the time by tasks that have");
	rx->core[0].quota_cpus = 0.5;
	expect(WIRE_CROSSED, 1U << FLAG_CPU_THROTTLED, "quota of 0.5 CPUs stopped rx for 48%");
	evidence.placement.thread[ROLE_RX][0].spin = false;
	expect(WIRE_CROSSED, 0, "[]");
}

TEST(in_a_container_only_what_softirqs_cannot_explain_is_contention)
{
	clean_trial(1000000, 1);
	rx->core[0].tasks_hidden = true;
	rx->core[0].hidden_softirq_seconds = 0.45;
	expect(WIRE_CROSSED, 0, "[]");
	rx->window.stream[0].count[COUNT_WAITED_NS] = 400 * MILLISECOND;
	expect(WIRE_CROSSED, 0, "taken 40% of the time, which the path's own softirqs may explain");
	rx->window.stream[0].count[COUNT_WAITED_NS] = 750 * MILLISECOND;
	census_shows("warmwired", 3, 0.02);
	expect(WIRE_CROSSED, 1U << FLAG_CONTENDED,
	       "[CPU 3 (rx) was taken 30% of the time by tasks outside the daemon's container.]");
	json_unref(&evidence.end[ROLE_RX].tasks);
	census_shows("sidecar", 3, 0.3);
	expect(WIRE_CROSSED, 1U << FLAG_CONTENDED, "by sidecar (pid 42).");
	json_unref(&evidence.end[ROLE_RX].tasks);
}

TEST(no_more_is_placed_than_was_lost)
{
	struct drops drops;

	clean_trial(1000000, 1);
	rx->run.count[COUNT_MESSAGES] -= 100;
	rx->run.count[COUNT_OVERFLOWED] = 10;
	rx->after.counters.value[PORT_OUT_OF_BUFFER] += 20;
	tx->after.counters.value[PORT_QDISC_DROPS] += 5;
	drops = evidence_drops(&evidence);
	assert_memory_equal(drops.at, ((uint64_t[]){ 10, 20, 0, 5, 65 }), sizeof(drops.at));
	rx->after.counters.value[PORT_RX_DISCARDS] += 360372;
	drops = evidence_drops(&evidence);
	assert_memory_equal(drops.at, ((uint64_t[]){ 10, 20, 70, 0, 0 }), sizeof(drops.at));
}

TEST(the_limit_is_the_part_that_is_full)
{
	clean_trial(900000, 1);
	tx->window.stream[0].count[COUNT_USEFUL_NS] = 990 * MILLISECOND;
	expect(WIRE_CROSSED, 0, "");
	assert_string_equal(bottleneck_names[verdict.limited_by], "sender_cpu");
	rx->before.pcie = (struct pcie_link){ 8, 8 };
	expect(WIRE_CROSSED, 0, "");
	assert_string_equal(bottleneck_names[verdict.limited_by], "pcie");
	evidence.settings.rate = UINT64_C(900000) * SIZE * 8;
	expect(WIRE_CROSSED, 0, "");
	assert_string_equal(bottleneck_names[verdict.limited_by], "target_rate");
}

static void expect_limit(const char *limit, const char *note)
{
	expect(WIRE_CROSSED, 0, note);
	assert_string_equal(bottleneck_names[verdict.limited_by], limit);
}

TEST(idle_threads_alone_do_not_make_a_window_the_limit)
{
	uint64_t *count = tx->window.stream[0].count;

	clean_trial(300000, 1);
	evidence.transport = TRANSPORT_TCP;
	count[COUNT_SENDING_NS] = SECOND;
	count[COUNT_WINDOW_FULL_NS] = 100 * MILLISECOND;
	expect_limit("unknown", "[]");
	count[COUNT_WINDOW_FULL_NS] = 900 * MILLISECOND;
	rx->interrupts = (struct interrupt_load){ 17, 0.5 };
	expect_limit("window", "[]");
	tx->interrupts = (struct interrupt_load){ 9, 0.95 };
	expect_limit("sender_cpu", "CPU 9, on which the sender's packets come in, spent 95%");
	rx->interrupts.share = 0.99;
	expect_limit("receiver_cpu", "CPU 17, on which the receiver's");
}

TEST(a_ping_pong_is_the_limit_only_where_the_echo_answers_a_whole_message)
{
	clean_trial(300000, 1);
	evidence.settings.ping_pong = true;
	tx->window.stream[0].count[COUNT_USEFUL_NS] = 990 * MILLISECOND;
	expect_limit("window", "");
	evidence.transport = TRANSPORT_TCP;
	expect_limit("sender_cpu", "");
}

TEST(a_ping_pong_tells_of_echoes_that_no_lost_message_explains)
{
	clean_trial(1000, 1);
	evidence.settings.ping_pong = true;
	tx->run.count[COUNT_UNANSWERED] = 30;
	expect(WIRE_CROSSED, 1U << FLAG_STALLED, "[No echo came back.]");
	tx->window.stream[0].count[COUNT_ANSWERED] = 970;
	expect(WIRE_CROSSED, 0, "had no echo in time: 30.");
	rx->run.count[COUNT_MESSAGES] -= 30;
	rx->run.count[COUNT_LOST] = 30;
	expect(WIRE_CROSSED, 0, "[]");
}

TEST(a_ping_pong_below_its_cap_has_a_burst_for_each_message)
{
	clean_trial(100, 1);
	evidence.settings.ping_pong = true;
	evidence.settings.rate = 100 * MEGABIT;
	evidence.quantum = 8 * SIZE;
	expect(WIRE_CROSSED, 1U << FLAG_MISSED_RATE, "of the 100 Mbit/s asked for");
}

TEST(a_slow_link_under_a_high_rate_does_not_make_the_bursts_few)
{
	clean_trial(10000, 1);
	evidence.transport = TRANSPORT_TCP;
	evidence.settings.rate = 100 * GIGABIT;
	evidence.quantum = evidence.settings.rate / 8 / 1000;
	expect(WIRE_CROSSED, 1U << FLAG_MISSED_RATE, "of the 100 Gbit/s asked for");
}

/* A third of the line, with idle threads. */
static void slow_rdma_trial(const char *counter, uint64_t before, uint64_t after)
{
	clean_trial(300000, 1);
	evidence.transport = TRANSPORT_RDMA;
	rdma_counts(&tx->rdma_before, counter, before);
	rdma_counts(&tx->rdma_after, counter, after);
}

TEST(rdma_that_a_lossless_fabric_holds_back_is_not_limited_by_its_window)
{
	slow_rdma_trial("port_xmit_wait", 7, 7);
	expect_limit("window", "[]");
	tx->rdma_after.events[0].saturated = true;
	expect_limit("unknown", "[]");
	slow_rdma_trial("port_xmit_wait", 7, 90000000);
	expect_limit("unknown", "[]");
	slow_rdma_trial("rp_cnp_handled", 0, 5000);
	expect_limit("unknown", "congestion_notifications rose");
	slow_rdma_trial("rp_cnp_handled", 0, 0);
	counters_set(&tx->before.counters, PORT_RX_PAUSE, 0);
	counters_set(&tx->after.counters, PORT_RX_PAUSE, 5000);
	expect_limit("unknown", "pause frames received");
	slow_rdma_trial("port_xmit_wait", 7, 7);
	rx->gpu.use = (struct gpu_use){ .distance = PCI_OTHER_NODE, .crosses_cpu = true };
	expect_limit("unknown", "through the CPU");
}

/* Second by second, at 1 MB/s, of which the ports see @on_wire. */
static void check_ports_for(struct port_check *port_check, struct tally *received, int seconds,
			    uint64_t on_wire)
{
	static uint64_t now = HOUR;
	struct port_check_input input = { .warm = true,
					  .port_interval = SECOND,
					  .received = received,
					  .port = { &tx->after, &rx->after } };

	while (seconds--) {
		input.now = now += SECOND;
		received->count[COUNT_BYTES] += 1000000;
		tx->after.counters.value[PORT_TX_BYTES] += on_wire;
		rx->after.counters.value[PORT_RX_BYTES] += on_wire;
		port_check_update(port_check, &input);
	}
}

TEST(warm_traffic_is_checked_and_old_drops_explain_no_new_loss)
{
	struct tally received = { 0 };
	struct port_check port_check;

	clean_trial(1, 1);
	port_check_init(&port_check);
	check_ports_for(&port_check, &received, 5, 1040000);
	assert_int_equal(port_check.wire, WIRE_CROSSED);
	check_ports_for(&port_check, &received, 7, 300);
	assert_int_equal(port_check.wire, WIRE_NOT_CROSSED);

	rx->after.counters.value[PORT_OUT_OF_BUFFER] += 50;
	check_ports_for(&port_check, &received, 2, 0);
	received.count[COUNT_LOST] += 30;
	check_ports_for(&port_check, &received, 10, 0);
	received.count[COUNT_LOST] += 7;
	check_ports_for(&port_check, &received, 4, 0);
	assert_memory_equal(port_check.placed.at, ((uint64_t[]){ 0, 30, 0, 0, 7 }),
			    sizeof(port_check.placed.at));
	port_check_free(&port_check);
}
