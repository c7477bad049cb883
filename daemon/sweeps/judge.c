#include "daemon/sweeps/judge.h"

#include <inttypes.h>
#include <math.h>

#include "common/clock.h"

#define FEW_MESSAGES 10
#define FEW_BURSTS 20
#define HELD_BACK_BURST (64 * KIB)
#define RATE_TOLERANCE 0.02
#define ONE_SEGMENT 1448 /* bytes of TCP in a common Ethernet frame */

/* The shares at which a thread, a link and a bus are taken to be full. PCIe has headers too. */
#define THREAD_FULL 0.9
#define LINK_FULL 0.9
#define PCIE_FULL 0.8
#define INTERRUPTS_FULL 0.8
#define WINDOW_FULL 0.5
#define THREAD_RELAXED 0.7
#define GPU_STALL 0.05
#define GPU_FULL 0.9

/* For each thread, one operand is being filled at a mark and one worked on. */
#define OPERANDS_IN_HAND 2

static void check_delivery(const struct evidence *evidence, struct trial *trial)
{
	const uint64_t *tx = evidence->end[ROLE_TX].run.count,
		       *rx = evidence->end[ROLE_RX].run.count;
	struct drops drops = evidence_drops(evidence);
	/* The sender can only guess, and a counter knows better. */
	bool explained = 2 * drops.at[DROP_UNEXPLAINED] < evidence_lost(evidence);
	const char *finding = explained ? "" : evidence->finding.message;

	if (rx[COUNT_CORRUPT])
		trial_note(trial, FLAG_CORRUPT, "Messages with wrong bytes: %" PRIu64 ".",
			   rx[COUNT_CORRUPT]);
	if (drops.at[DROP_SOCKET])
		trial_note(trial, CAUSE_SOCKET_OVERFLOW,
			   "The receiver's socket buffer overflowed: that loss is the "
			   "host's, not the link's.");
	if (rx[COUNT_BYTES] >= tx[COUNT_BYTES])
		return;
	if (!evidence_count(evidence, ROLE_RX, COUNT_BYTES))
		trial_note(trial, FLAG_STALLED, "Nothing arrived%s%s.", *finding ? ": " : "",
			   finding);
	else if (transports[evidence->transport].reliable)
		trial_note(trial, FLAG_STALLED, "The last %" PRIu64 " bytes never arrived.",
			   tx[COUNT_BYTES] - rx[COUNT_BYTES]);
}

/* A ping-pong's rate is that of its messages, which arrive even if their echoes do not. */
static void check_echoes(const struct evidence *evidence, struct trial *trial)
{
	uint64_t unanswered = evidence->end[ROLE_TX].run.count[COUNT_UNANSWERED];

	if (!evidence->settings.ping_pong || trial_has(trial, FLAG_STALLED))
		return;
	if (unanswered && !evidence_count(evidence, ROLE_TX, COUNT_ANSWERED))
		trial_note(trial, FLAG_STALLED, "No echo came back.");
	else if (unanswered > evidence_lost(evidence))
		trial_note(trial, CAUSE_ECHOES_LOST,
			   "Messages that arrived, but had no echo in time: %" PRIu64
			   ". They count in the rate, and not in the round trips.",
			   unanswered - evidence_lost(evidence));
}

static bool holds_the_rate(const struct evidence *evidence, enum role role)
{
	uint64_t bytes = evidence_count(evidence, role, COUNT_BYTES) +
			 evidence->quantum * evidence->settings.streams;

	return evidence->settings.rate != RATE_MAX &&
	       8 * (double)bytes / evidence_seconds(evidence, role) >=
		       (1 - RATE_TOLERANCE) * (double)evidence->settings.rate;
}

/* A sender that is held back sends as it finds room, however much the pacer grants at once. */
static uint64_t burst_of(const struct evidence *evidence)
{
	uint64_t most = evidence->settings.ping_pong ? MIN(evidence->settings.size, HELD_BACK_BURST)
						     : HELD_BACK_BURST;

	return holds_the_rate(evidence, ROLE_TX) ? evidence->quantum : MIN(evidence->quantum, most);
}

/* A burst falls wholly on one side of a mark, so a rate is only as fine as one burst in so many. */
static void check_sample_size(const struct evidence *evidence, struct trial *trial)
{
	uint64_t messages = evidence_count(evidence, ROLE_TX, COUNT_MESSAGES);
	uint64_t bytes =
		evidence_count(evidence, ROLE_TX, COUNT_BYTES) / evidence->settings.streams;

	if (trial_has(trial, FLAG_STALLED))
		return;
	if (messages < FEW_MESSAGES)
		trial_note(trial, FLAG_FEW_MESSAGES, "Fewer than %d messages were sent.",
			   FEW_MESSAGES);
	else if (bytes < FEW_BURSTS * burst_of(evidence))
		trial_note(trial, FLAG_FEW_MESSAGES, "Fewer than %d bursts were sent.", FEW_BURSTS);
}

static void check_rate(const struct evidence *evidence, struct trial *trial)
{
	double offered = 8 * evidence_per_second(evidence, ROLE_TX, COUNT_BYTES);

	if (evidence->settings.rate != RATE_MAX && !holds_the_rate(evidence, ROLE_TX))
		trial_note(trial, FLAG_MISSED_RATE, "The sender offered %s of the %s asked for.",
			   units_approximate(offered, "bit/s").text,
			   units_approximate((double)evidence->settings.rate, "bit/s").text);
}

/* The operands take up a whole second of excess before the receiver has to wait. */
static void check_backlog(const struct evidence *evidence, struct trial *trial)
{
	double seconds = evidence_seconds(evidence, ROLE_RX), operand, worked, in_hand;
	double received = (double)evidence_count(evidence, ROLE_RX, COUNT_BYTES);

	if (!evidence->settings.workload ||
	    evidence_per_second(evidence, ROLE_RX, COUNT_GPU_BUSY_NS) < GPU_FULL * SECOND)
		return;
	operand = (double)work_operand_bytes(settings_work(&evidence->settings));
	worked = operand * (double)evidence_count(evidence, ROLE_RX, COUNT_GPU_CALLS);
	in_hand = operand * OPERANDS_IN_HAND * evidence->placement.threads[ROLE_RX];
	if (received - worked > fmax(in_hand, RATE_TOLERANCE * received))
		trial_note(trial, FLAG_GPU_BEHIND,
			   "The GPU processed only %s, and the rest piled up.",
			   units_approximate(8 * worked / seconds, "bit/s").text);
}

static bool fills_pcie(const struct evidence *evidence, double rate)
{
	for_each_role(role) {
		double capacity = pcie_capacity(evidence->end[role].before.pcie);

		if (capacity > 0 && rate >= PCIE_FULL * capacity)
			return true;
	}
	return false;
}

/* The payload through the busier of the path's two ports, with that of its companions. */
static double port_load(const struct evidence *evidence)
{
	double load[ROLE_COUNT] = { 0 };

	for_each_role(role)
		for_each_concurrent(each, evidence)
			if (evidence_same_port(&each->end[role], &evidence->end[role]))
				load[role] += 8 * evidence_per_second(each, ROLE_RX, COUNT_BYTES);
	return fmax(load[ROLE_TX], load[ROLE_RX]);
}

static bool interrupts_fill_a_cpu(const struct evidence *evidence, enum role role)
{
	return evidence->end[role].interrupts.share >= INTERRUPTS_FULL;
}

/* Whether an InfiniBand port had packets to send, and no credit from the link's other end. */
static bool may_have_lacked_credit(const struct end_evidence *end)
{
	const struct rdma_counter *before = rdma_find_event(&end->rdma_before, "port_xmit_wait"),
				  *after = rdma_find_event(&end->rdma_after, "port_xmit_wait");

	return before && after && (after->saturated || rdma_rise(before, after));
}

/* A lossless fabric fills any window behind a slow link, and so does a slow way to a GPU. */
static bool rdma_is_held_back(const struct evidence *evidence)
{
	for_each_role(role)
		if (evidence_rdma(evidence, role, RDMA_CONGESTION) > 0 ||
		    evidence_rdma(evidence, role, RDMA_RETRANSMITS) > 0 ||
		    evidence->end[role].gpu.use.crosses_cpu)
			return true;
	return may_have_lacked_credit(&evidence->end[ROLE_TX]) ||
	       evidence_port_rise(evidence, ROLE_TX, PORT_RX_PAUSE, 1 + PRIORITIES) > 0;
}

/* TCP times its waits. An RDMA adapter does not, so it is the window only if nothing else shows. */
static bool waits_for_window(const struct evidence *evidence)
{
	/* Under a provider with no such adapter, nothing else could show. */
	if (transports[evidence->transport].has_providers &&
	    isnan(evidence_rdma(evidence, ROLE_TX, RDMA_RETRANSMITS)))
		return false;
	if (transports[evidence->transport].uses_rdma)
		return !rdma_is_held_back(evidence);
	return (double)evidence_count(evidence, ROLE_TX, COUNT_WINDOW_FULL_NS) >=
	       WINDOW_FULL * (double)evidence_count(evidence, ROLE_TX, COUNT_SENDING_NS);
}

/*
 * One message is in flight, whatever the threads do meanwhile. But a byte stream answers the first
 * segment of a message, so the echo may be back before the rest has left.
 */
static bool waits_for_echoes(const struct evidence *evidence)
{
	return evidence->settings.ping_pong && (!transports[evidence->transport].divisible ||
						evidence->settings.size <= ONE_SEGMENT);
}

static enum bottleneck find_limit(const struct evidence *evidence, const struct trial *trial)
{
	double rate = fmax(trial_measure(trial, MEASURE_WIRE), port_load(evidence));
	double tx = evidence_most_useful(evidence, ROLE_TX),
	       rx = evidence_most_useful(evidence, ROLE_RX);
	bool on_wire = trial->wire == WIRE_CROSSED || trial->wire == WIRE_UNKNOWN;
	struct drops drops = evidence_drops(evidence);
	double overflow = (double)(drops.at[DROP_SOCKET] + drops.at[DROP_RING]) /
			  (double)evidence->end[ROLE_TX].run.count[COUNT_MESSAGES];

	if (trial_has(trial, FLAG_STALLED))
		return LIMITED_BY_UNKNOWN;
	if (trial_has(trial, FLAG_GPU_BEHIND))
		return LIMITED_BY_GPU;
	if (holds_the_rate(evidence, ROLE_RX))
		return LIMITED_BY_TARGET_RATE;
	if (on_wire && rate >= LINK_FULL * judge_line_rate(evidence, trial))
		return LIMITED_BY_WIRE;
	if (waits_for_echoes(evidence))
		return LIMITED_BY_WINDOW;
	if (evidence_gpu_stall(evidence) > GPU_STALL)
		return LIMITED_BY_GPU;
	if (trial->wire != WIRE_LOCAL && fills_pcie(evidence, rate))
		return LIMITED_BY_PCIE;
	if (overflow > RATE_TOLERANCE || (rx >= THREAD_FULL && rx > tx))
		return LIMITED_BY_RECEIVER_CPU;
	if (evidence_port_rise(evidence, ROLE_RX, PORT_RX_DISCARDS, 1) >
	    RATE_TOLERANCE * evidence_port_rise(evidence, ROLE_RX, PORT_RX_PACKETS, 1))
		return LIMITED_BY_RECEIVER_NIC;
	if (tx >= THREAD_FULL && !holds_the_rate(evidence, ROLE_TX))
		return LIMITED_BY_SENDER_CPU;
	if (interrupts_fill_a_cpu(evidence, ROLE_RX))
		return LIMITED_BY_RECEIVER_CPU;
	if (interrupts_fill_a_cpu(evidence, ROLE_TX))
		return LIMITED_BY_SENDER_CPU;
	if (transports[evidence->transport].reliable && fmax(tx, rx) < THREAD_RELAXED &&
	    waits_for_window(evidence) && !trial_has(trial, FLAG_CONTENDED) &&
	    !trial_has(trial, FLAG_SHARED_CORE) && !trial_has(trial, FLAG_CPU_THROTTLED))
		return LIMITED_BY_WINDOW;
	return LIMITED_BY_UNKNOWN;
}

/* Otherwise a CPU is blamed while the end's threads show no load. */
static void explain_limit(const struct evidence *evidence, struct trial *trial)
{
	enum role role = trial->limited_by == LIMITED_BY_SENDER_CPU ? ROLE_TX : ROLE_RX;
	const struct end_evidence *end = &evidence->end[role];

	if ((role == ROLE_TX || trial->limited_by == LIMITED_BY_RECEIVER_CPU) &&
	    interrupts_fill_a_cpu(evidence, role))
		trial_note(trial, CAUSE_INTERRUPT_CPU,
			   "CPU %" PRIu64
			   "%s%s, on which the %s's packets come in, spent %.0f%% of "
			   "the time on interrupts.",
			   end->interrupts.cpu, *end->host ? " at " : "", end->host,
			   role == ROLE_TX ? "sender" : "receiver", 100 * end->interrupts.share);
}

void judge(const struct evidence *evidence, struct trial *trial)
{
	check_delivery(evidence, trial);
	check_echoes(evidence, trial);
	judge_link(evidence, trial);
	judge_gpu(evidence, trial);
	judge_host(evidence, trial);
	check_sample_size(evidence, trial);
	check_rate(evidence, trial);
	check_backlog(evidence, trial);
	trial->limited_by = find_limit(evidence, trial);
	explain_limit(evidence, trial);
}
