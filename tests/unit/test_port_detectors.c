/* The detectors of a port, on a simulated clock. */
#include "host/ports/fec.h"
#include "tests/unit/unit.h"
#include "watch/port_detectors.h"

#define LINE_BITS (400e9 * 1.0625)

/* A port of 400 Gbit/s that is read each second, and what rises in that time. */
static struct bench {
	struct port_detectors detectors;
	struct port_context context;
	struct port port;
	struct rdma_port rdma;
	struct module module;
	double rate[PORT_COUNTER_COUNT], bin_rate[16];
	unsigned int openings[INCIDENT_KINDS];
	bool open[INCIDENT_KINDS];
} bench;

static struct finding *found(enum incident_kind kind)
{
	return port_finding(&bench.detectors, kind);
}

static void count_openings(void)
{
	for_each_port_kind(kind) {
		bench.openings[kind] += found(kind)->open && !bench.open[kind];
		bench.open[kind] = found(kind)->open;
	}
}

static void pass(unsigned int seconds)
{
	struct port *port = &bench.port;

	while (seconds--) {
		port->time += SECOND;
		for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
			port->counters.value[counter] += (uint64_t)bench.rate[counter];
		for (unsigned int i = 0; i < port->fec_bin_count; i++)
			port->fec_bins[i].count += (uint64_t)bench.bin_rate[i];
		if (bench.rdma.number)
			port_detectors_take_rdma(&bench.detectors, &bench.rdma, "mlx5_0/1",
						 port->time, &bench.context);
		else
			port_detectors_take_port(&bench.detectors, port, &bench.context);
		count_openings();
	}
}

static void add(enum port_counter counter, uint64_t rise)
{
	bench.port.counters.value[counter] += rise;
}

static void set_link(bool up)
{
	bench.port.carrier_changes++;
	add(PORT_LINK_DOWNS, !up);
	bench.port.up = up;
}

/* Its counters have a past. */
static void begin(void)
{
	port_detectors_free(&bench.detectors);
	bench = (struct bench){ .rate[PORT_RX_BYTES] = 1e6 };
	bench.port = (struct port){ .time = HOUR,
				    .enabled = true,
				    .up = true,
				    .speed = 400 * GIGABIT,
				    .lanes = 4,
				    .fec = FEC_RS };
	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++)
		counters_set(&bench.port.counters, counter, 5000);
	pass(10);
}

/* As a daemon does: only the levels, through their JSON, and the open incidents are left. */
static void restart(void)
{
	struct port_levels levels = port_detectors_levels(&bench.detectors);
	auto_json json_object *saved = to_json(port_levels, &levels);

	port_detectors_free(&bench.detectors);
	from_json(port_levels, saved, &levels);
	port_detectors_set_levels(&bench.detectors, &levels);
	for_each_port_kind(kind)
		if (bench.open[kind])
			port_detectors_resume(&bench.detectors, kind, bench.port.time);
}

static void assert_nothing_opened(void)
{
	for_each_port_kind(kind)
		assert_int_equal(bench.openings[kind], 0);
}

TEST(damaged_frames_are_one_episode_with_their_own_times_and_count)
{
	const struct finding *errors = found(INCIDENT_LINK_ERRORS);
	uint64_t start;

	begin();
	start = bench.port.time;
	bench.rate[PORT_CRC_ERRORS] = 10;
	bench.rate[PORT_FEC_UNCORRECTABLE_BLOCKS] = 2;
	pass(30);
	bench.rate[PORT_CRC_ERRORS] = bench.rate[PORT_FEC_UNCORRECTABLE_BLOCKS] = 0;
	assert_true(errors->open);
	pass(15);
	assert_false(errors->open);
	assert_int_equal(errors->began, start + SECOND);
	assert_int_equal(errors->last, start + 30 * SECOND);
	assert_near(errors->value, 300, 0);
	assert_string_equal(errors->cause,
			    "crc_errors rose by 300, fec_uncorrectable_blocks rose by 60");
}

TEST(errors_at_random_seldom_seem_to_stop_whatever_their_rate)
{
	for (unsigned int gap = 2; gap <= 128; gap *= 4) {
		begin();
		for (unsigned int second = 0; second < 500 * gap; second++) {
			add(PORT_CRC_ERRORS, !unit_random(gap));
			pass(1);
		}
		assert_in_range(bench.openings[INCIDENT_LINK_ERRORS], 1, 5);
		pass(MIN(40 * gap, 900));
		assert_false(found(INCIDENT_LINK_ERRORS)->open);
	}
}

TEST(plugging_a_cable_and_clearing_counters_make_no_incident)
{
	begin();
	add(PORT_CRC_ERRORS, 40);
	pass(1);
	set_link(false);
	pass(20);
	set_link(true);
	add(PORT_SYMBOL_ERRORS, 9000);
	add(PORT_FEC_CORRECTIONS, 1000000000);
	pass(2);
	add(PORT_CRC_ERRORS, 3);
	pass(60);
	memset(bench.port.counters.value, 0, sizeof(bench.port.counters.value));
	pass(60);
	assert_nothing_opened();
}

TEST(a_counter_that_cannot_be_read_ends_nothing_and_loses_nothing)
{
	begin();
	add(PORT_CRC_ERRORS, 1);
	pass(5);
	bench.port.counters.present &= ~(UINT64_C(1) << PORT_CRC_ERRORS);
	pass(3600);
	assert_true(found(INCIDENT_LINK_ERRORS)->open);
	counters_set(&bench.port.counters, PORT_CRC_ERRORS, 5010);
	pass(1);
	assert_near(found(INCIDENT_LINK_ERRORS)->value, 10, 0);
}

enum { SYMBOL_ERROR, RECOVERY };

static struct rdma_counter *begin_infiniband(void)
{
	begin();
	bench.rdma = (struct rdma_port){ .number = 1,
					 .enabled = true,
					 .up = true,
					 .speed = 400 * GIGABIT,
					 .lanes = 4,
					 .event_count = 3,
					 .events = { { .name = "symbol_error", .value = 60000 },
						     { .name = "link_error_recovery", .value = 9 },
						     { "link_downed", 255, true, false } } };
	pass(10);
	return bench.rdma.events;
}

TEST(infiniband_has_its_published_allowances)
{
	struct rdma_counter *counters = begin_infiniband();

	for (int minute = 0; minute < 180; minute++) {
		counters[SYMBOL_ERROR].value += minute % 6 ? 2 : 1;
		counters[RECOVERY].value += minute % 2 ? 5 : 0;
		pass(60);
	}
	assert_nothing_opened();
	counters[RECOVERY].value += 6;
	pass(3);
	assert_string_equal(found(INCIDENT_LINK_ERRORS)->cause, "link_error_recovery rose by 6");

	counters = begin_infiniband();
	for (int error = 1; error <= 400; error++) {
		counters[SYMBOL_ERROR].value++;
		pass(24);
		assert_int_equal(found(INCIDENT_LINK_ERRORS)->open, error > 120);
	}
	assert_near(found(INCIDENT_LINK_ERRORS)->value, 400, 0);
}

TEST(a_counter_that_fills_up_has_not_recovered_until_it_is_cleared)
{
	struct rdma_counter *counters = begin_infiniband();

	counters[SYMBOL_ERROR] = (struct rdma_counter){ "symbol_error", 65535, true, false };
	pass(3600);
	assert_contains(found(INCIDENT_LINK_ERRORS)->cause, "stuck at its maximum");
	restart();
	pass(3600);
	assert_true(found(INCIDENT_LINK_ERRORS)->open);
	counters[SYMBOL_ERROR] = (struct rdma_counter){ "symbol_error", 0, false, false };
	pass(62);
	assert_false(found(INCIDENT_LINK_ERRORS)->open);

	for (int change = 0; change < 4; change++) {
		bench.rdma.up = !bench.rdma.up;
		pass(2);
	}
	assert_near(found(INCIDENT_LINK_FLAP)->value, 2, 0);
}

TEST(sdr_may_be_a_speed_that_the_kernel_does_not_know_unless_it_has_known_a_better)
{
	begin_infiniband();
	bench.context.link_speed = 400 * GIGABIT;
	text_copy(bench.rdma.link_layer, sizeof(bench.rdma.link_layer), "InfiniBand");
	bench.rdma.speed = 10 * GIGABIT;
	pass(5);
	assert_string_equal(found(INCIDENT_LINK_DEGRADED)->cause, "below its link_speed");
	port_detectors_free(&bench.detectors);
	bench.detectors = (struct port_detectors){ 0 };
	pass(5);
	assert_contains(found(INCIDENT_LINK_DEGRADED)->cause, "the kernel is too old");
}

static void bounce(unsigned int then)
{
	set_link(false);
	pass(1);
	set_link(true);
	pass(then);
}

TEST(two_losses_in_a_quarter_of_an_hour_are_a_flap)
{
	const struct finding *flap = found(INCIDENT_LINK_FLAP);
	uint64_t first;

	begin();
	bounce(1000);
	first = bench.port.time + SECOND;
	bounce(9);
	assert_nothing_opened();
	text_copy(bench.port.down_reason, sizeof(bench.port.down_reason), "cable issue");
	bounce(30);
	assert_true(flap->open);
	pass(30);
	assert_false(flap->open);
	assert_int_equal(flap->began, first);
	assert_int_equal(flap->last, first + 10 * SECOND);
	assert_near(flap->value, 2, 0);
	assert_string_equal(flap->cause, "cable issue");
	bounce(1);
	assert_true(flap->open);
	assert_near(flap->value, 1, 0);
}

TEST(what_we_or_the_operator_do_to_a_port_is_no_incident)
{
	begin();
	bench.context.swept_until = bench.context.restarted_until = NEVER;
	bench.rate[PORT_TX_PAUSE] = 1e5;
	for (int trial = 0; trial < 5; trial++)
		bounce(10);
	bench.context.swept_until = bench.context.restarted_until = bench.port.time;
	bench.rate[PORT_TX_PAUSE] = 0;
	bounce(60);
	for (int change = 0; change < 6; change++) {
		bench.port.enabled = !bench.port.enabled;
		set_link(bench.port.enabled);
		add(PORT_CRC_ERRORS, 5);
		pass(10);
	}
	assert_nothing_opened();
}

TEST(a_slower_link_never_becomes_usual_unless_it_is_accepted)
{
	const struct finding *degraded = found(INCIDENT_LINK_DEGRADED);

	begin();
	bench.port.speed = 200 * GIGABIT;
	bench.port.lanes = 2;
	pass(86400);
	restart();
	pass(60);
	assert_true(degraded->open);
	assert_near(degraded->value, 200e9, 0);
	assert_near(degraded->usual, 400e9, 0);
	assert_string_equal(degraded->cause, "on 2 of its 4 lanes");

	bench.context.link_speed = 400 * GIGABIT;
	port_detectors_accept(&bench.detectors, INCIDENT_LINK_DEGRADED);
	pass(1);
	restart();
	pass(60);
	assert_int_equal(bench.openings[INCIDENT_LINK_DEGRADED], 1);
	bench.port.speed = 400 * GIGABIT;
	pass(1);
	bench.port.speed = 200 * GIGABIT;
	pass(3);
	assert_true(degraded->open);
}

TEST(pcie_is_degraded_only_below_card_and_slot_and_line)
{
	const struct finding *degraded = found(INCIDENT_LINK_DEGRADED);

	begin();
	bench.port.pcie_best = (struct pcie_link){ 32, 16 };
	bench.port.pcie = bench.port.pcie_slot = (struct pcie_link){ 16, 16 };
	pass(60);
	bench.rate[PORT_RX_BYTES] = 0;
	bench.port.pcie.transfers = 2.5;
	pass(60);
	assert_nothing_opened();
	bench.port.pcie = (struct pcie_link){ 16, 8 };
	pass(3);
	assert_true(degraded->open && degraded->blame == BLAME_HOST);
	assert_near(degraded->value, 126e9, 1e8);
	assert_string_equal(degraded->cause,
			    "PCIe at Gen4 x8, where card and slot can do Gen4 x16");
	bench.port.pcie.width = 0;
	pass(60);
	assert_true(degraded->open);
	bench.port.pcie.width = 8;
	bench.context.link_speed = bench.port.speed = 100 * GIGABIT;
	pass(3);
	assert_false(degraded->open);
}

static void set_error_ratio(double ratio)
{
	bench.rate[PORT_FEC_CORRECTIONS] = bench.rate[PORT_LANE_CORRECTIONS + 2] =
		ratio * LINE_BITS;
}

TEST(fec_is_judged_by_its_limit_and_by_the_ports_past)
{
	const struct finding *margin = found(INCIDENT_FEC_MARGIN);

	begin();
	set_error_ratio(1e-10);
	pass(3600);
	set_error_ratio(8e-9);
	pass(60);
	assert_nothing_opened();
	set_error_ratio(2e-7);
	pass(2 * 86400);
	restart();
	pass(60);
	assert_true(margin->open);
	assert_near(margin->value, 2e-7, 1e-9);
	assert_near(margin->usual, 2e-10, 1e-10);
	assert_contains(margin->cause, "100% of the corrections on lane 2");

	port_detectors_accept(&bench.detectors, INCIDENT_FEC_MARGIN);
	pass(3600);
	assert_false(margin->open);

	begin();
	for (int i = 0; i < 100; i++) {
		set_error_ratio(i % 2 ? 0.9e-5 : 1.2e-5);
		pass(40);
	}
	assert_int_equal(bench.openings[INCIDENT_FEC_MARGIN], 1);
	set_error_ratio(1e-9);
	pass(24);
	assert_false(margin->open);
}

static void set_histogram(double first, double factor)
{
	bench.port.fec_bin_count = 16;
	for (unsigned int i = 0; i < 16; i++) {
		bench.port.fec_bins[i].low = bench.port.fec_bins[i].high = i;
		bench.bin_rate[i] = i ? first * pow(factor, i - 1) : LINE_BITS / 5440;
	}
}

TEST(a_long_tail_of_the_histogram_is_found_at_a_harmless_ratio)
{
	struct port before;

	begin();
	set_histogram(1e6, 0.05);
	pass(600);
	assert_nothing_opened();
	set_histogram(32768, 0.5);
	before = bench.port;
	pass(12);
	/* Bin 16 would have one codeword a second. */
	assert_near(fec_predicted_loss(&before, &bench.port), 5440 / LINE_BITS, 1e-12);
	assert_true(found(INCIDENT_FEC_MARGIN)->open);
	assert_contains(found(INCIDENT_FEC_MARGIN)->cause, "up to 15 symbols");
}

TEST(pause_frames_count_once_and_blame_whoever_sends_them)
{
	const struct finding *pause = found(INCIDENT_PAUSE);

	begin();
	bench.rate[PORT_RX_PAUSE] = 500;
	pass(60);
	add(PORT_RX_PAUSE, 100000);
	pass(60);
	assert_nothing_opened();
	bench.rate[PORT_RX_PAUSE] = bench.rate[PORT_RX_PAUSE + 1 + 3] = 5000;
	pass(5);
	assert_true(pause->open && pause->blame == BLAME_FABRIC);
	assert_near(pause->value, 5000, 0);
	assert_string_equal(pause->cause, "received from the network, for priority 3");
	bench.rate[PORT_RX_PAUSE] = bench.rate[PORT_RX_PAUSE + 1 + 3] = 0;
	pass(15);
	assert_false(pause->open);
	bench.rate[PORT_TX_PAUSE] = 5000;
	pass(5);
	assert_true(pause->open && pause->blame == BLAME_HOST);
}

/* Two of its four lanes are in use. It warns at -10 dBm and 70 C. */
static struct module *plug_module(void)
{
	struct module *module = &bench.module;

	begin();
	*module = (struct module){
		.serial = "S1", .celsius = 40, .lanes = 4, .rx_watts = { 1e-3, 1e-3 }
	};
	for (enum sensor sensor = 0; sensor < SENSORS; sensor++)
		for (enum threshold which = 0; which < THRESHOLDS; which++)
			module->thresholds[sensor][which] = NAN;
	module->thresholds[SENSOR_RX][LOW_WARNING] = 1e-4;
	module->thresholds[SENSOR_CELSIUS][HIGH_WARNING] = 70;
	return module;
}

static const struct finding *read_module(unsigned int times)
{
	while (times--) {
		bench.port.time += MINUTE;
		port_detectors_take_module(&bench.detectors, &bench.module, bench.port.time);
		count_openings();
	}
	return found(INCIDENT_MODULE);
}

TEST(light_that_fades_over_weeks_is_found_and_then_its_loss)
{
	struct module *module = plug_module();

	for (int day = 0; day < 28; day++) {
		module->rx_watts[1] = 1e-3 * pow(10, -0.01 * day);
		read_module(1440);
		restart();
	}
	assert_nothing_opened();
	module->rx_watts[1] = 4e-4;
	assert_false(read_module(1)->open);
	assert_true(read_module(1)->open);
	assert_string_equal(read_module(1)->cause,
			    "the light received on lane 1 at -4.0 dBm, usually 0.0 dBm");
	module->rx_watts[1] = 8e-5;
	assert_contains(read_module(1)->cause, "-11.0 dBm, where the module warns at -10.0 dBm");
	module->rx_watts[0] = module->rx_watts[1] = 0;
	assert_string_equal(read_module(1)->cause, "no light on lanes 0, 1");
	module->rx_watts[0] = module->rx_watts[1] = NAN;
	assert_true(read_module(5)->open);
	*module = (struct module){ .serial = "copper", .celsius = NAN, .volts = NAN };
	assert_false(read_module(2)->open);
}

TEST(a_dark_lane_of_another_port_is_no_incident)
{
	struct module *module = plug_module();

	bench.port.lanes = 1;
	pass(1);
	read_module(5);
	module->rx_watts[1] = 0;
	assert_false(read_module(5)->open);
	module->rx_watts[0] = 1e-7;
	assert_true(read_module(2)->open);
}

TEST(a_module_at_its_threshold_does_not_flicker)
{
	struct module *module = plug_module();

	for (int i = 0; i < 20; i++) {
		module->celsius = i % 2 ? 69.5 : 70.5;
		read_module(3);
	}
	assert_int_equal(bench.openings[INCIDENT_MODULE], 1);
	module->celsius = 60;
	assert_false(read_module(2)->open);
}
