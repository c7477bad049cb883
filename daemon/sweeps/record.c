#include "daemon/sweeps/record.h"

#include "common/clock.h"
#include "daemon/sweeps/judge.h"
#include "host/ports/fec.h"

static const struct {
	enum measure_id measure;
	double quantile;
} round_trips[] = {
	{ MEASURE_RTT, 0.5 },        { MEASURE_RTT_P90, 0.9 }, { MEASURE_RTT_P99, 0.99 },
	{ MEASURE_RTT_P999, 0.999 }, { MEASURE_RTT_MAX, 1 },   { MEASURE_RTT_P10, 0.1 },
};

/* An end is as loaded as its most loaded thread. */
static void measure_load(struct measured *measures, const struct evidence *evidence, enum role role)
{
	double busy = NAN;

	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
		busy = fmax(busy, evidence->end[role].core[i].busy);
	measured_set(measures, role == ROLE_TX ? MEASURE_TX_BUSY : MEASURE_RX_BUSY, busy);
	measured_set(measures, role == ROLE_TX ? MEASURE_TX_USEFUL : MEASURE_RX_USEFUL,
		     evidence_most_useful(evidence, role));
}

/* Of the thread that wanted a CPU for longest while it had none. Older peers may not say. */
static double cpu_wait(const struct evidence *evidence)
{
	double longest = NAN;

	for_each_role(role) {
		const struct mark *window = &evidence->end[role].window;

		for (unsigned int i = 0; i < window->streams; i++)
			if (window->stream[i].count[COUNT_WAITED_NS])
				longest =
					fmax(longest,
					     fmin((double)window->stream[i].count[COUNT_WAITED_NS] /
							  (double)window->time,
						  1));
	}
	return longest;
}

static void measure_gpu(struct measured *measures, const struct evidence *evidence)
{
	double calls = evidence_per_second(evidence, ROLE_RX, COUNT_GPU_CALLS);

	if (!settings_need_gpu(&evidence->settings, ROLE_RX))
		return;
	measured_set(measures, MEASURE_GPU_STALL, evidence_gpu_stall(evidence));
	measured_set(measures, MEASURE_GPU_CLOCK, evidence->end[ROLE_RX].gpu.clock_hertz);
	if (!evidence->settings.workload)
		return;
	measured_set(measures, MEASURE_GPU_CALLS, calls);
	measured_set(measures, MEASURE_GPU_FLOPS,
		     calls * work_operations(settings_work(&evidence->settings)));
	measured_set(measures, MEASURE_GPU_BUSY,
		     fmin(evidence_per_second(evidence, ROLE_RX, COUNT_GPU_BUSY_NS) / SECOND, 1));
}

static double retransmits_of(const struct evidence *evidence)
{
	if (transports[evidence->transport].uses_rdma)
		return evidence_rdma(evidence, settings_requester(&evidence->settings),
				     RDMA_RETRANSMITS);
	return transports[evidence->transport].reliable
		       ? (double)evidence->end[ROLE_TX].run.count[COUNT_RETRANSMITS]
		       : NAN;
}

/* RDMA's are not counted. */
static uint64_t packets_of(const struct evidence *evidence)
{
	const uint64_t *sent = evidence->end[ROLE_TX].run.count;

	return evidence->rdma_mtu
		       ? sent[COUNT_BYTES] / MIN(evidence->rdma_mtu, evidence->settings.size)
		       : sent[COUNT_SEGMENTS];
}

/* As the watch counts it: without what had arrived after all. */
static double retransmit_ratio(const struct evidence *evidence)
{
	const uint64_t *sent = evidence->end[ROLE_TX].run.count;
	double resent = retransmits_of(evidence), packets = (double)packets_of(evidence);

	if (isnan(resent) || !packets)
		return NAN;
	return fmin(fmax(resent - (double)sent[COUNT_NEEDLESS_RETRANSMITS], 0) / packets, 1);
}

static void measure(struct measured *measures, const struct evidence *evidence)
{
	double received = evidence_per_second(evidence, ROLE_RX, COUNT_BYTES);
	uint64_t sent = evidence->end[ROLE_TX].run.count[COUNT_MESSAGES];

	measured_set(measures, MEASURE_THROUGHPUT, 8 * received);
	for (enum measure_id id = MEASURE_THROUGHPUT_P1; id <= MEASURE_THROUGHPUT_P99; id++)
		measured_set(measures, id, json_get_double(evidence->windows, measure_names[id]));
	measured_set(measures, MEASURE_OFFERED,
		     8 * evidence_per_second(evidence, ROLE_TX, COUNT_BYTES));
	measured_set(measures, MEASURE_MESSAGES, received / (double)evidence->settings.size);
	if (sent)
		measured_set(measures, MEASURE_LOSS,
			     (double)evidence_lost(evidence) / (double)sent);
	measured_set(measures, MEASURE_RETRANSMITS, retransmit_ratio(evidence));
	measured_set(measures, MEASURE_LINK_ERRORS, evidence_link_errors(evidence));
	for (size_t i = 0; i < ARRAY_SIZE(round_trips); i++)
		measured_set(measures, round_trips[i].measure,
			     histogram_quantile(&evidence->end[ROLE_TX].window.rtt,
						round_trips[i].quantile) /
				     SECOND);
	if (evidence->shortest_round_trip > 0)
		measured_set(measures, MEASURE_RTT_MIN, evidence->shortest_round_trip / SECOND);
	measured_set(measures, MEASURE_CPU_WAIT, cpu_wait(evidence));
	for_each_role(role)
		measure_load(measures, evidence, role);
	measure_gpu(measures, evidence);
}

static struct gpu_use *copy_use(const struct gpu_use *use)
{
	if (!use->index.known && !*use->pci)
		return NULL;
	return memcpy(must_calloc(1, sizeof(*use)), use, sizeof(*use));
}

static void resolve_gpu(struct resolved *resolved, const struct evidence *evidence)
{
	struct work work = settings_work(&evidence->settings);

	string_set(&resolved->tx_memory, evidence->end[ROLE_TX].memory_way);
	string_set(&resolved->rx_memory, evidence->end[ROLE_RX].memory_way);
	string_set(&resolved->math_mode, evidence->end[ROLE_RX].math_mode);
	resolved->tx_gpu = copy_use(&evidence->end[ROLE_TX].gpu.use);
	resolved->rx_gpu = copy_use(&evidence->end[ROLE_RX].gpu.use);
	resolved->operand_bytes = work.workload ? work_operand_bytes(work) : 0;
	resolved->fft_batch = work.workload == WORKLOAD_FFT ? work_batch(work) : 0;
}

static void add_threads(struct setup *setup, const struct evidence *evidence, enum role role)
{
	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++) {
		struct thread_placement thread = evidence->placement.thread[role][i];
		enum polling poll = thread.spin ? POLLING_SPIN : POLLING_SLEEP;

		setup->resolved.poll =
			!setup->cpus.count || setup->resolved.poll == poll ? poll : POLLING_MIXED;
		*list_append(&setup->cpus) = (struct thread_load){
			.cpu = { thread.cpu != CPU_UNPINNED, (uint64_t)thread.cpu },
			.role = role,
			.poll = poll,
			.busy_ratio = evidence->end[role].core[i].busy,
			.useful_ratio = evidence_useful(evidence, role, i),
		};
	}
}

static struct setup *setup_of(const struct evidence *evidence)
{
	struct setup *setup = must_calloc(1, sizeof(*setup));

	for_each_role(role)
		add_threads(setup, evidence, role);
	setup->resolved.batch = evidence->batch;
	setup->resolved.depth = evidence->depth;
	if (setting_applies(setting_find("rx_queues"), evidence->transport))
		setup->resolved.rx_queues = evidence->placement.threads[ROLE_RX];
	if (settings_use_gpu(&evidence->settings))
		resolve_gpu(&setup->resolved, evidence);
	return setup;
}

static json_object *rdma_of(const struct evidence *evidence, enum role role)
{
	json_object *object = json_new_object();

	json_put_string(object, "device", evidence->end[role].rdma_after.device);
	json_put_u64(object, "port", evidence->end[role].rdma_after.number);
	for (enum rdma_trouble trouble = 0; trouble < RDMA_TROUBLES; trouble++)
		json_put_double(object, rdma_trouble_names[trouble],
				evidence_rdma(evidence, role, trouble));
	return object;
}

/* How far each counter rose over the run. Of those that stood still, only the phy's are kept. */
static json_object *port_of(const struct evidence *evidence, enum role role)
{
	const struct end_evidence *end = &evidence->end[role];
	struct error_ratios ratios = fec_ratios(&end->before, &end->after);
	json_object *object = json_new_object();
	struct port rises = { 0 };

	for (enum port_counter counter = 0; counter < PORT_COUNTER_COUNT; counter++) {
		double rise = evidence_port_rise(evidence, role, counter, 1);

		if (rise > 0 || (rise == 0 && counter <= PORT_TX_PACKETS))
			counters_set(&rises.counters, counter, (uint64_t)rise);
	}
	json_put_string(object, "role", role_name(role));
	json_put_string(object, "host", end->host);
	json_put_string(object, "device", end->after.device);
	json_put_string(object, "netns", end->netns);
	json_put_double(object, "pre_fec_error_ratio", ratios.before_fec);
	json_put_double(object, "post_fec_error_ratio", ratios.after_fec);
	json_put_double(object, "link_errors", evidence_link_errors_at(end));
	port_put_counters(object, &rises);
	if (*end->rdma_after.device)
		json_put(object, "rdma", rdma_of(evidence, role));
	return object;
}

static void add_flows(struct trial_counts *counts, const struct evidence *evidence)
{
	unsigned int flows = settings_flows(&evidence->settings);
	uint64_t in_host = counts->drops[DROP_SOCKET] + counts->drops[DROP_RING], lost = 0;

	for (unsigned int i = 0; i < flows; i++)
		lost += evidence->flow[i].lost;
	for (unsigned int i = 0; i < flows && flows > 1 && lost > in_host; i++)
		*list_append(&counts->flows) = evidence->flow[i];
}

static struct trial_counts *counts_of(const struct evidence *evidence)
{
	const struct tally *tx = &evidence->end[ROLE_TX].run, *rx = &evidence->end[ROLE_RX].run;
	struct trial_counts *counts = must_calloc(1, sizeof(*counts));
	const struct settings *settings = &evidence->settings;
	struct drops drops = evidence_drops(evidence);

	*counts = (struct trial_counts){
		.sent_messages = tx->count[COUNT_MESSAGES],
		.received_messages = rx->count[COUNT_MESSAGES],
		.sent_bytes = tx->count[COUNT_BYTES],
		.received_bytes = rx->count[COUNT_BYTES],
		.reordered_messages = rx->count[COUNT_REORDERED],
		.duplicate_messages = rx->count[COUNT_DUPLICATE],
		.lost_messages = evidence_lost(evidence),
		.strays = tally_strays(tx) + tally_strays(rx),
		.corrupt_messages = { settings->verify, rx->count[COUNT_CORRUPT] },
		.unanswered_echoes = { settings->copy, tx->count[COUNT_UNANSWERED] },
		.gpu_calls = { settings->workload, rx->count[COUNT_GPU_CALLS] },
		.retransmits = retransmits_of(evidence),
		.sent_packets = packets_of(evidence),
	};
	memcpy(counts->drops, drops.at, sizeof(counts->drops));
	add_flows(counts, evidence);
	for_each_role(role) {
		auto_json json_object *port = evidence_port_observation(evidence, role).before
						      ? port_of(evidence, role)
						      : NULL;

		if (port)
			from_json(trial_port, port, list_append(&counts->ports));
	}
	return counts;
}

struct trial record_trial(const struct evidence *evidence)
{
	struct trial trial = trial_make(evidence->started);

	trial.seconds = evidence_seconds(evidence, ROLE_RX);
	trial.window_seconds = evidence->windows ? clock_seconds(evidence->window_length) : NAN;
	trial.counts = counts_of(evidence);
	trial.setup = setup_of(evidence);
	measure(&trial.measures, evidence);
	judge(evidence, &trial);
	return trial;
}
