#include "daemon/sweeps/evidence.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "watch/link_interval.h"

bool evidence_same_host(const struct end_evidence *a, const struct end_evidence *b)
{
	return !strcmp(a->host, b->host);
}

bool evidence_same_port(const struct end_evidence *a, const struct end_evidence *b)
{
	return a == b ||
	       (evidence_same_host(a, b) && a->before.time && b->before.time &&
		(port_is_same(&a->before, &b->before) ||
		 (!strcmp(a->netns, b->netns) && !strcmp(a->before.device, b->before.device))));
}

struct cpu_usage {
	unsigned int threads;
	uint64_t used;
};

static struct cpu_usage cpu_usage_of(const struct evidence *evidence,
				     const struct end_evidence *end, int cpu)
{
	struct cpu_usage cpu_usage = { 0 };

	for_each_concurrent(each, evidence) {
		for_each_role(role) {
			for (unsigned int i = 0; i < each->placement.threads[role]; i++) {
				if (each->placement.thread[role][i].cpu != cpu ||
				    !evidence_same_host(&each->end[role], end))
					continue;
				cpu_usage.threads++;
				cpu_usage.used +=
					each->end[role].window.stream[i].count[COUNT_CPU_NS];
			}
		}
	}
	return cpu_usage;
}

unsigned int evidence_threads_on(const struct evidence *evidence, enum role role, int cpu)
{
	return cpu_usage_of(evidence, &evidence->end[role], cpu).threads;
}

double evidence_seconds_on(const struct evidence *evidence, enum role role, int cpu)
{
	return clock_seconds(cpu_usage_of(evidence, &evidence->end[role], cpu).used);
}

double evidence_seconds(const struct evidence *evidence, enum role role)
{
	return clock_seconds(evidence->end[role].window.time);
}

uint64_t evidence_count(const struct evidence *evidence, enum role role, enum count kind)
{
	return mark_total(&evidence->end[role].window).count[kind];
}

double evidence_per_second(const struct evidence *evidence, enum role role, enum count kind)
{
	return (double)evidence_count(evidence, role, kind) / evidence_seconds(evidence, role);
}

double evidence_useful(const struct evidence *evidence, enum role role, unsigned int stream)
{
	const struct mark *window = &evidence->end[role].window;

	/* A poll that straddles a mark is counted whole on the later side. */
	return fmin((double)window->stream[stream].count[COUNT_USEFUL_NS] / (double)window->time,
		    1);
}

double evidence_most_useful(const struct evidence *evidence, enum role role)
{
	double most = NAN;

	for (unsigned int i = 0; i < evidence->placement.threads[role]; i++)
		most = fmax(most, evidence_useful(evidence, role, i));
	return most;
}

double evidence_gpu_stall(const struct evidence *evidence)
{
	const struct mark *window = &evidence->end[ROLE_RX].window;
	uint64_t longest = 0;

	for (unsigned int i = 0; i < window->streams; i++)
		longest = MAX(longest, window->stream[i].count[COUNT_GPU_STALL_NS]);
	return fmin((double)longest / (double)window->time, 1);
}

uint64_t evidence_lost(const struct evidence *evidence)
{
	uint64_t sent = evidence->end[ROLE_TX].run.count[COUNT_MESSAGES];
	uint64_t received = evidence->end[ROLE_RX].run.count[COUNT_MESSAGES];

	return transports[evidence->transport].reliable ? 0 : sent - MIN(sent, received);
}

struct port_observation evidence_port_observation(const struct evidence *evidence, enum role role)
{
	const struct end_evidence *end = &evidence->end[role];
	uint64_t lag = wire_counter_lag(&end->after);

	if (!end->before.time || !end->after.time)
		return (struct port_observation){ .local = end->local };
	return (struct port_observation){ end->local, &end->before, &end->after,
					  end->after.time >= evidence->drained + lag };
}

struct drops evidence_drops(const struct evidence *evidence)
{
	struct port_observation tx = evidence_port_observation(evidence, ROLE_TX),
				rx = evidence_port_observation(evidence, ROLE_RX);
	struct drops before = drops_counted(&(struct tally){ 0 }, tx.before, rx.before);
	struct drops witnessed = drops_counted(&evidence->end[ROLE_RX].run, tx.after, rx.after);
	struct drops placed = { .at[DROP_UNEXPLAINED] = evidence_lost(evidence) };

	for (enum drop_place place = 0; place < DROP_PLACES; place++)
		witnessed.at[place] -= MIN(witnessed.at[place], before.at[place]);
	drops_place(&placed.at[DROP_UNEXPLAINED], &witnessed, &placed);
	return placed;
}

enum wire evidence_wire(const struct evidence *evidence, struct error *reason)
{
	const struct port_observation end[] = { evidence_port_observation(evidence, ROLE_TX),
						evidence_port_observation(evidence, ROLE_RX) };
	uint64_t delivered = 0;

	/* Otherwise one path's bytes on the wire could vouch for another's. */
	for_each_concurrent(each, evidence)
		if (evidence_same_port(&each->end[ROLE_TX], &evidence->end[ROLE_TX]) &&
		    evidence_same_port(&each->end[ROLE_RX], &evidence->end[ROLE_RX]))
			delivered += each->end[ROLE_RX].run.count[COUNT_BYTES];
	return wire_judge(end, (double)delivered, reason);
}

double evidence_port_rise(const struct evidence *evidence, enum role role, enum port_counter first,
			  unsigned int count)
{
	struct port_observation end = evidence_port_observation(evidence, role);

	return end.before ? port_rise(end.before, end.after, first, count) : NAN;
}

double evidence_rdma(const struct evidence *evidence, enum role role, enum rdma_trouble trouble)
{
	return rdma_trouble_rise(&evidence->end[role].rdma_before, &evidence->end[role].rdma_after,
				 trouble);
}

double evidence_link_errors_at(const struct end_evidence *end)
{
	struct rdma_marks marks = { 0 };
	struct link_interval interval;
	double sum = NAN;

	if (rdma_is_infiniband(&end->rdma_after)) {
		link_interval_of_rdma(&marks, &end->rdma_before, 1);
		interval = link_interval_of_rdma(&marks, &end->rdma_after, 2);
	} else if (end->before.time && end->after.time) {
		interval = link_interval_of_port(&end->before, &end->after);
	} else {
		return NAN;
	}
	for (enum link_error error = 0; error < LINK_ERRORS; error++)
		if (!isnan(interval.errors[error]))
			sum = fmax(sum, 0) + interval.errors[error];
	for (enum link_error error = 0; error < LINK_ERRORS; error++)
		if (interval.saturated[error] && sum == 0)
			return NAN;
	return sum;
}

double evidence_link_errors(const struct evidence *evidence)
{
	const struct end_evidence *tx = &evidence->end[ROLE_TX], *rx = &evidence->end[ROLE_RX];

	return evidence_link_errors_at(rx) +
	       (evidence_same_port(tx, rx) ? 0 : fmax(evidence_link_errors_at(tx), 0));
}
