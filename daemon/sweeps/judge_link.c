/* The judge's part that looks at the ports. */
#include <math.h>

#include "daemon/sweeps/judge.h"
#include "host/ports/fec.h"
#include "watch/link_interval.h"

/* Preamble and gap, which take time on the wire and are in no counter. */
#define FRAME_GAP 20

/* Likewise, InfiniBand's variant CRC. */
#define INFINIBAND_GAP 2

/*
 * Ethernet with a VLAN, IPv6, and TCP with all its options: more than any transport of ours
 * adds.
 */
#define MOST_HEADERS 122
#define SMALLEST_MTU 1280

#define FOREIGN_SHARE 0.05
#define BACKGROUND_BYTES (64.0 * 1024)

/* Marks and ports keep time apart; NVIDIA's own sample shows 100.8 Gbit/s on a 100 Gbit/s link. */
#define LINE_RATE_TOLERANCE 0.02

#define NEAR_FEC_LIMIT 0.1

/* The most phy bytes that the run itself can have caused. */
static double own_bytes(const struct evidence *evidence, const struct port_observation *end,
			enum role role)
{
	const uint64_t *sent = evidence->end[ROLE_TX].run.count;
	double mtu = end->before->mtu ? end->before->mtu : SMALLEST_MTU;
	double resent = (double)sent[COUNT_RETRANSMITS], bytes = (double)sent[COUNT_BYTES];
	double sends = (double)sent[COUNT_MESSAGES] +
		       (evidence->quantum ? bytes / (double)evidence->quantum : 0);
	double frames = sends + bytes / (fmin(mtu, SMALLEST_MTU) - MOST_HEADERS) + resent;

	return bytes + resent * mtu + MOST_HEADERS * fmin(frames, wire_packets(end, role));
}

static bool uses_port(const struct evidence *each, const struct end_evidence *end)
{
	return evidence_same_port(&each->end[ROLE_TX], end) ||
	       evidence_same_port(&each->end[ROLE_RX], end);
}

static bool has_port_to_itself(const struct evidence *evidence, enum role role)
{
	for_each_concurrent(each, evidence)
		if (each != evidence && evidence_same_port(&each->end[role], &evidence->end[role]))
			return false;
	return true;
}

/*
 * RDMA goes back and sends everything again, and nothing says how much that was. The requester
 * counts how often, and for a read that is the receiver.
 */
static double rdma_retransmits(const struct evidence *evidence)
{
	double tx = evidence_rdma(evidence, ROLE_TX, RDMA_RETRANSMITS),
	       rx = evidence_rdma(evidence, ROLE_RX, RDMA_RETRANSMITS);

	return tx > 0 || rx > 0 ? fmax(tx, rx) : tx;
}

/* Returns whether the port may have counted traffic that was not the trial's. */
static bool check_foreign(const struct evidence *evidence, const struct port_observation *end,
			  enum role role, struct trial *trial)
{
	const char *verb = role == ROLE_TX ? "sent" : "received";
	double own = 0, foreign, resent = rdma_retransmits(evidence);

	for_each_concurrent(each, evidence)
		if (uses_port(each, &evidence->end[role]))
			own += own_bytes(each, end, role);
	/* Each packet that went the other way may have been answered. */
	if (evidence->opposed)
		own += MOST_HEADERS * fmax(wire_packets(end, role_opposite(role)), 0);
	foreign = wire_bytes(end, role) - own;
	if (!(foreign > FOREIGN_SHARE * own + BACKGROUND_BYTES) || resent > 0)
		return false;
	if (transports[evidence->transport].uses_rdma && isnan(resent))
		trial_note(trial, CAUSE_EXCESS_TRAFFIC,
			   "%s %s at least %s more than the trial's. RDMA's retransmits are not "
			   "counted there, so they may be that.",
			   port_title(end->before).text, verb,
			   units_approximate(foreign, "B").text);
	else
		trial_note(
			trial, FLAG_FOREIGN_TRAFFIC, "%s %s at least %s that were not the trial's.",
			port_title(end->before).text, verb, units_approximate(foreign, "B").text);
	return true;
}

static void check_state(const struct port_observation *end, struct trial *trial)
{
	const struct port *before = end->before, *after = end->after;
	const char *reason = *after->down_reason ? after->down_reason : before->down_reason;

	if (!before->up || !after->up || before->carrier_changes != after->carrier_changes ||
	    port_rise(before, after, PORT_LINK_DOWNS, 1) > 0)
		trial_note(trial, FLAG_LINK_FLAP, "The link of %s %s down%s%s.",
			   port_title(after).text, before->up ? "went" : "was", *reason ? ": " : "",
			   reason);
}

/* InfiniBand's counters are narrow, and stay at their maximum until someone clears them. */
static void check_infiniband_errors(const struct end_evidence *end, struct trial *trial)
{
	struct rdma_marks marks = { 0 };
	struct link_interval interval;

	link_interval_of_rdma(&marks, &end->rdma_before, 1);
	interval = link_interval_of_rdma(&marks, &end->rdma_after, 2);
	for (enum link_error error = 0; error < LINK_ERRORS; error++) {
		if (interval.errors[error] > 0)
			trial_note(trial, FLAG_LINK_ERRORS, "On %s, %s rose by %.0f.",
				   port_title(&end->after).text, link_error_name(error),
				   interval.errors[error]);
		if (interval.saturated[error])
			trial_note(trial, CAUSE_STUCK_COUNTER,
				   "On %s, %s is stuck at its maximum, and may hide errors.",
				   port_title(&end->after).text, link_error_name(error));
	}
	if (marks.downs.saturated)
		trial_note(trial, CAUSE_STUCK_COUNTER,
			   "On %s, link_downed is stuck at its maximum, and may hide a flap.",
			   port_title(&end->after).text);
}

static void check_errors(const struct port_observation *end, struct trial *trial)
{
	static const enum port_counter uncorrected[] = { PORT_CRC_ERRORS, PORT_SYMBOL_ERRORS,
							 PORT_FEC_UNCORRECTABLE_BLOCKS };
	double ratio = fec_ratios(end->before, end->after).before_fec,
	       limit = fec_limit(end->after);

	for (size_t i = 0; i < ARRAY_SIZE(uncorrected); i++) {
		double rise = port_rise(end->before, end->after, uncorrected[i], 1);

		if (rise > 0)
			trial_note(trial, FLAG_LINK_ERRORS, "On %s, %s rose by %.0f.",
				   port_title(end->after).text,
				   port_counter_name(uncorrected[i]).name, rise);
	}
	if (ratio >= NEAR_FEC_LIMIT * limit)
		trial_note(trial, ratio >= limit ? FLAG_LINK_ERRORS : CAUSE_FEC_MARGIN,
			   "On %s the error ratio before FEC is %.1e, and FEC's limit %.1e.",
			   port_title(end->after).text, ratio, limit);
}

static void note_limits(const struct port_observation *end, struct trial *trial)
{
	const struct port *before = end->before, *port = end->after;
	const struct {
		double rise;
		enum cause cause;
		const char *what;
	} limits[] = {
		{ port_pauses(before, port, PORT_RX_PAUSE), CAUSE_PAUSE_FRAMES,
		  "pause frames received" },
		{ port_pauses(before, port, PORT_TX_PAUSE), CAUSE_PAUSE_FRAMES,
		  "pause frames sent" },
		{ port_rise(before, port, PORT_ALLOWANCE, ALLOWANCES), CAUSE_ALLOWANCE,
		  "packets beyond the instance's allowance" },
		{ port_rise(before, port, PORT_PCIE_ERRORS, 1), CAUSE_PCIE_ERRORS, "PCIe errors" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].rise > 0)
			trial_note(trial, limits[i].cause, "On %s, %s: %.0f.",
				   port_title(port).text, limits[i].what, limits[i].rise);
	if (port->pcie.width && pcie_capacity(port->pcie) < (double)port->speed)
		trial_note(trial, CAUSE_SLOW_SLOT,
			   "%s is on PCIe Gen%u x%u, which is slower than its link.",
			   port_title(port).text, pcie_generation(port->pcie), port->pcie.width);
}

static void note_rdma(const struct evidence *evidence, enum role role, struct trial *trial)
{
	for (enum rdma_trouble trouble = 0; trouble < RDMA_TROUBLES; trouble++)
		if (evidence_rdma(evidence, role, trouble) > 0)
			trial_note(trial, CAUSE_RDMA_ERRORS, "On %s%s%s, %s rose by %.0f.",
				   evidence->end[role].rdma_after.device,
				   *evidence->end[role].host ? " at " : "",
				   evidence->end[role].host, rdma_trouble_names[trouble],
				   evidence_rdma(evidence, role, trouble));
}

/*
 * Of the frames that the receiving phy counted, the share that the NIC did not then drop. Some
 * drivers have left the dropped ones out already: then the rest could not have held what @arrived.
 */
static double share_kept(const struct evidence *evidence, const struct port_observation *end,
			 double arrived)
{
	bool reliable = transports[evidence->transport].reliable;
	double frames = wire_packets(end, ROLE_RX);
	double kept = frames - fmax(evidence_port_rise(evidence, ROLE_RX, PORT_RX_DISCARDS, 1), 0);

	/* What the ring dropped of an unreliable transport has arrived, as far as the NIC goes. */
	if (reliable)
		kept -= fmax(evidence_port_rise(evidence, ROLE_RX, PORT_OUT_OF_BUFFER, 1), 0);
	else if (kept < (double)evidence->end[ROLE_RX].run.count[COUNT_MESSAGES])
		return 1;
	return wire_bytes(end, ROLE_RX) * kept / frames >= arrived ? kept / frames : 1;
}

/* The window's payload, with the overhead that the receiving port saw over the whole run. */
static double wire_rate(const struct evidence *evidence)
{
	struct port_observation end = evidence_port_observation(evidence, ROLE_RX);
	struct drops drops = evidence_drops(evidence);
	uint64_t came_and_went =
		(drops.at[DROP_SOCKET] + drops.at[DROP_RING]) * evidence->settings.size;
	double arrived = (double)(evidence->end[ROLE_RX].run.count[COUNT_BYTES] + came_and_went);
	double gap = end.after->infiniband ? INFINIBAND_GAP : FRAME_GAP;

	return 8 * evidence_per_second(evidence, ROLE_RX, COUNT_BYTES) *
	       (wire_bytes(&end, ROLE_RX) + gap * wire_packets(&end, ROLE_RX)) *
	       share_kept(evidence, &end, arrived) / arrived;
}

static double rate_carried(const struct evidence *evidence, const struct trial *trial)
{
	return fmax(8 * evidence_per_second(evidence, ROLE_RX, COUNT_BYTES),
		    trial_measure(trial, MEASURE_WIRE));
}

static bool says_sdr(const struct port *port)
{
	return port->infiniband && infiniband_is_sdr(port->speed, port->lanes);
}

/* Only traffic tells SDR from a speed that the kernel does not know. */
static bool outran_sdr(const struct evidence *evidence, const struct trial *trial, enum role role)
{
	const struct end_evidence *end = &evidence->end[role];

	return says_sdr(&end->before) && trial->wire != WIRE_NOT_CROSSED &&
	       rate_carried(evidence, trial) >
		       (1 + LINE_RATE_TOLERANCE) * rdma_data_rate(&end->rdma_before);
}

/* A virtual device reports a speed too, and does not keep to it. */
double judge_line_rate(const struct evidence *evidence, const struct trial *trial)
{
	double lowest = evidence->link_speed ? (double)evidence->link_speed : NAN;

	for_each_role(role) {
		const struct rdma_port *rdma = &evidence->end[role].rdma_before;
		const struct port *port = &evidence->end[role].before;

		if (outran_sdr(evidence, trial, role))
			continue;
		if (port->speed &&
		    (counters_have(&port->counters, PORT_RX_BYTES) || port->pcie.width))
			lowest = fmin(lowest, (double)port->speed);
		if (rdma->speed && rdma_is_infiniband(rdma))
			lowest = fmin(lowest, rdma_data_rate(rdma));
	}
	return lowest;
}

static void check_speed(const struct evidence *evidence, enum role role, struct trial *trial)
{
	struct port_observation end = evidence_port_observation(evidence, role);
	const struct port *port;

	if (!end.before)
		return;
	port = end.before->speed && end.before->speed != evidence->link_speed ? end.before
									      : end.after;
	if (outran_sdr(evidence, trial, role))
		trial_note(trial, CAUSE_SPEED_UNKNOWN,
			   "%s carried more than SDR, which the kernel says of any speed that it "
			   "does not know.",
			   port_title(end.after).text);
	else if (evidence->link_speed && port->speed && port->speed != evidence->link_speed)
		trial_note(trial, FLAG_WRONG_LINK_SPEED, "%s runs at %s%s, and link_speed is %s.",
			   port_title(end.after).text,
			   units_approximate((double)port->speed, "bit/s").text,
			   says_sdr(port) ? " or at a speed that the kernel does not know" : "",
			   units_approximate((double)evidence->link_speed, "bit/s").text);
}

static void check_line_rate(const struct evidence *evidence, struct trial *trial)
{
	double payload = 8 * evidence_per_second(evidence, ROLE_RX, COUNT_BYTES);
	double line = judge_line_rate(evidence, trial), rate = rate_carried(evidence, trial);

	if (rate > (1 + LINE_RATE_TOLERANCE) * line)
		trial_note(trial, FLAG_OVER_LINE_RATE, "%s%s is more than a link of %s carries.",
			   units_approximate(rate, "bit/s").text,
			   rate > payload ? " with headers" : "",
			   units_approximate(line, "bit/s").text);
}

void judge_link(const struct evidence *evidence, struct trial *trial)
{
	const struct port *tx = &evidence->end[ROLE_TX].before,
			  *rx = &evidence->end[ROLE_RX].before;
	bool foreign = false;
	struct error reason;

	trial->wire = evidence_wire(evidence, &reason);
	if (trial->wire == WIRE_NOT_CROSSED)
		trial_note(trial, FLAG_NOT_CROSSED, "%s", reason.message);
	else if (*reason.message)
		trial_note(trial, CAUSE_WIRE_UNKNOWN, "%s", reason.message);
	for_each_role(role) {
		struct port_observation end = evidence_port_observation(evidence, role);

		if (!end.before)
			continue;
		foreign |= check_foreign(evidence, &end, role, trial);
		if (role == ROLE_RX && port_is_same(tx, rx))
			continue;
		check_state(&end, trial);
		if (rdma_is_infiniband(&evidence->end[role].rdma_after))
			check_infiniband_errors(&evidence->end[role], trial);
		else
			check_errors(&end, trial);
		note_limits(&end, trial);
		note_rdma(evidence, role, trial);
	}
	if (trial->wire == WIRE_CROSSED && !foreign && has_port_to_itself(evidence, ROLE_RX))
		measured_set(&trial->measures, MEASURE_WIRE, wire_rate(evidence));
	check_speed(evidence, ROLE_TX, trial);
	if (!port_is_same(tx, rx))
		check_speed(evidence, ROLE_RX, trial);
	check_line_rate(evidence, trial);
}
