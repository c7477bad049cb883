#include "daemon/sweeps/record.h"

#include <math.h>
#include <stdio.h>

#include "common/clock.h"
#include "daemon/sweeps/judge.h"
#include "host/ports/fec.h"

static const struct {
	const char *name;
	double quantile;
} round_trips[] = {
	{ "rtt_p50_seconds", 0.5 },    { "rtt_p90_seconds", 0.9 }, { "rtt_p99_seconds", 0.99 },
	{ "rtt_p999_seconds", 0.999 }, { "rtt_max_seconds", 1 },
};

static const struct {
	const char *name;
	enum role role;
	enum count kind;
} counts[] = {
	{ "sent_messages", ROLE_TX, COUNT_MESSAGES },
	{ "received_messages", ROLE_RX, COUNT_MESSAGES },
	{ "sent_bytes", ROLE_TX, COUNT_BYTES },
	{ "received_bytes", ROLE_RX, COUNT_BYTES },
	{ "reordered_messages", ROLE_RX, COUNT_REORDERED },
	{ "duplicate_messages", ROLE_RX, COUNT_DUPLICATE },
};

static void put_counts(json_object *trial, const struct evidence *evidence)
{
	const struct tally *tx = &evidence->end[ROLE_TX].run, *rx = &evidence->end[ROLE_RX].run;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_put_u64(trial, counts[i].name,
			     evidence->end[counts[i].role].run.count[counts[i].kind]);
	json_put_u64(trial, "lost_messages", evidence_lost(evidence));
	json_put_u64(trial, "strays", tally_strays(tx) + tally_strays(rx));
	if (evidence->settings.verify)
		json_put_u64(trial, "corrupt_messages", rx->count[COUNT_CORRUPT]);
	if (evidence->settings.copy)
		json_put_u64(trial, "unanswered_echoes", tx->count[COUNT_UNANSWERED]);
	if (evidence->settings.workload)
		json_put_u64(trial, "gpu_calls", rx->count[COUNT_GPU_CALLS]);
	if (transports[evidence->transport].uses_rdma)
		json_put_double(trial, "retransmits",
				evidence_rdma(evidence, ROLE_TX, RDMA_RETRANSMITS));
	else if (transports[evidence->transport].reliable)
		json_put_u64(trial, "retransmits", tx->count[COUNT_RETRANSMITS]);
}

/* An end is as loaded as its most loaded thread. */
static void put_load(json_object *measures, const struct evidence *evidence, enum role role)
{
	double busy = NAN, useful = evidence_most_useful(evidence, role);

	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
		busy = fmax(busy, evidence->end[role].core[i].busy);
	json_put_double(measures, role == ROLE_TX ? "tx_busy_ratio" : "rx_busy_ratio", busy);
	json_put_double(measures, role == ROLE_TX ? "tx_useful_ratio" : "rx_useful_ratio", useful);
}

static void put_gpu_load(json_object *measures, const struct evidence *evidence)
{
	double calls = evidence_per_second(evidence, ROLE_RX, COUNT_GPU_CALLS);

	if (!settings_need_gpu(&evidence->settings, ROLE_RX))
		return;
	json_put_double(measures, "gpu_stall_ratio", evidence_gpu_stall(evidence));
	json_put_double(measures, "gpu_clock_hertz", evidence->end[ROLE_RX].gpu.clock_hertz);
	if (!evidence->settings.workload)
		return;
	json_put_double(measures, "gpu_calls_per_second", calls);
	json_put_double(measures, "gpu_flops",
			calls * work_operations(settings_work(&evidence->settings)));
	json_put_double(
		measures, "gpu_busy_ratio",
		fmin(evidence_per_second(evidence, ROLE_RX, COUNT_GPU_BUSY_NS) / SECOND, 1));
}

static json_object *measures_of(const struct evidence *evidence, const struct judgement *judgement)
{
	json_object *measures = json_new_object();
	double received = evidence_per_second(evidence, ROLE_RX, COUNT_BYTES);
	uint64_t sent = evidence->end[ROLE_TX].run.count[COUNT_MESSAGES];

	json_put_double(measures, "throughput_bps", 8 * received);
	json_copy_all(measures, evidence->windows);
	json_put_double(measures, "offered_bps",
			8 * evidence_per_second(evidence, ROLE_TX, COUNT_BYTES));
	json_put_double(measures, "wire_bps", judgement->wire_bps);
	json_put_double(measures, "messages_per_second",
			received / (double)evidence->settings.size);
	if (sent)
		json_put_double(measures, "loss_ratio",
				(double)evidence_lost(evidence) / (double)sent);
	for (size_t i = 0; i < ARRAY_SIZE(round_trips); i++)
		json_put_double(measures, round_trips[i].name,
				histogram_quantile(&evidence->end[ROLE_TX].window.rtt,
						   round_trips[i].quantile) /
					SECOND);
	for_each_role(role)
		put_load(measures, evidence, role);
	put_gpu_load(measures, evidence);
	return measures;
}

static json_object *cpus_of(const struct evidence *evidence)
{
	json_object *cpus = json_new_array();

	for_each_role(role) {
		for (unsigned int i = 0; i < evidence->placement.threads[role]; i++) {
			json_object *entry = json_append(cpus, json_new_object());
			struct thread_placement placed = evidence->placement.thread[role][i];

			if (placed.cpu != CPU_UNPINNED)
				json_put_int(entry, "cpu", placed.cpu);
			json_put_string(entry, "role", role_name(role));
			json_put_string(entry, "poll", placed.spin ? "spin" : "sleep");
			json_put_double(entry, "busy_ratio", evidence->end[role].core[i].busy);
			json_put_double(entry, "useful_ratio", evidence_useful(evidence, role, i));
		}
	}
	return cpus;
}

static void put_gpu_choices(json_object *resolved, const struct evidence *evidence)
{
	struct work work = settings_work(&evidence->settings);

	json_put_string(resolved, "tx_memory", evidence->end[ROLE_TX].memory_way);
	json_put_string(resolved, "rx_memory", evidence->end[ROLE_RX].memory_way);
	json_put_string(resolved, "math_mode", evidence->end[ROLE_RX].math_mode);
	if (work.workload)
		json_put_u64(resolved, "operand_bytes", work_operand_bytes(work));
	if (work.workload == WORKLOAD_FFT)
		json_put_u64(resolved, "fft_batch", work_batch(work));
}

static json_object *resolved_of(const struct evidence *evidence)
{
	json_object *resolved = json_new_object();
	unsigned int spinning = 0, threads = placement_total(&evidence->placement);

	for_each_role(role)
		for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
			spinning += evidence->placement.thread[role][i].spin;
	json_put_u64(resolved, "batch", evidence->batch);
	if (setting_applies(setting_find("rx_queues"), evidence->transport))
		json_put_u64(resolved, "rx_queues", evidence->placement.threads[ROLE_RX]);
	if (evidence->depth)
		json_put_u64(resolved, "depth", evidence->depth);
	json_put_string(resolved, "poll",
			spinning == threads ? "spin" : (spinning ? "mixed" : "sleep"));
	if (settings_use_gpu(&evidence->settings))
		put_gpu_choices(resolved, evidence);
	return resolved;
}

static json_object *drops_of(const struct evidence *evidence)
{
	struct drops drops = evidence_drops(evidence);
	json_object *places = json_new_object();

	for (enum drop_place place = 0; place < DROP_PLACES; place++)
		if (drops.at[place])
			json_put_u64(places, drop_place_names[place], drops.at[place]);
	return places;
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
	port_put_counters(object, &rises);
	if (*end->rdma_after.device)
		json_put(object, "rdma", rdma_of(evidence, role));
	return object;
}

static json_object *ports_of(const struct evidence *evidence)
{
	json_object *ports = json_new_array();

	for_each_role(role)
		if (evidence_port_observation(evidence, role).before)
			json_append(ports, port_of(evidence, role));
	return ports;
}

json_object *record_trial(const struct evidence *evidence)
{
	struct judgement judgement = judge(evidence);
	json_object *trial = json_new_object();

	json_put_time(trial, "started", evidence->started);
	json_put_double(trial, "seconds", evidence_seconds(evidence, ROLE_RX));
	if (evidence->windows)
		json_put_double(trial, "window_seconds", clock_seconds(evidence->window_length));
	json_put_string(trial, "status", status_names[flags_status(judgement.flags)]);
	json_put(trial, "flags", flags_to_json(judgement.flags));
	json_copy_all(trial, judgement.words);
	json_unref(&judgement.words);
	json_put_string(trial, "wire", wire_names[judgement.wire]);
	json_put_string(trial, "limited_by", judgement.limited_by);
	put_counts(trial, evidence);
	json_put(trial, "drops", drops_of(evidence));
	json_put(trial, "ports", ports_of(evidence));
	json_put(trial, "resolved", resolved_of(evidence));
	json_put(trial, "cpus", cpus_of(evidence));
	json_put(trial, "measures", measures_of(evidence, &judgement));
	return trial;
}

json_object *record_failure(const char *cause, bool declined)
{
	json_object *trial = json_new_object();

	json_put_time(trial, "started", clock_read(CLOCK_REALTIME));
	json_put_string(trial, "status", status_names[STATUS_FAILED]);
	json_put_string(trial, "error", cause);
	if (declined)
		json_put_bool(trial, "declined", true);
	json_put(trial, "flags", json_new_array());
	json_put(trial, "notes", json_new_array());
	json_put_string(trial, "wire", wire_names[WIRE_UNKNOWN]);
	json_put_string(trial, "limited_by", "unknown");
	return trial;
}
