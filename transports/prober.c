#include "transports/prober.h"

#include "common/clock.h"

#define FIRST_SEARCH (2 * SECOND)
#define SEARCH_INTERVAL MINUTE /* for each flow, as far as the next allows */
#define SHORTEST_SEARCH_INTERVAL (2 * SECOND)
#define SEARCH_INTERVAL_FAILING (10 * SECOND)

/* One packet at a time, so that probes never fill a queue. */
#define PROBE_INTERVAL (40 * MILLISECOND)

/* The token keeps paths that start together from probing together. */
void prober_start(struct prober *prober, const struct run *run, uint64_t now)
{
	if (run->role == ROLE_TX && !run->trial && run->ops->probe)
		prober->due = now + FIRST_SEARCH + run->token % SECOND;
}

uint64_t prober_due(const struct prober *prober)
{
	return prober->due ? prober->due : NEVER;
}

/*
 * The search stays on a flow that fails. One that passes says nothing of the others, so it is
 * reported only if it had failed, or if they have had their turn.
 */
static void end_search(struct prober *prober, const struct run *run, uint64_t now)
{
	const struct mtu_search *search = &prober->search;
	unsigned int flows = run->ops->probe->on_flows ? settings_flows(&run->settings) : 1;

	prober->rounded |= prober->flow == flows - 1;
	/* If the device's own MTU has changed meanwhile, the edge may be that. */
	if (prober->searching && mtu_search_found(search) &&
	    run->ops->probe->mtu(run) == search->device) {
		if (search->passes < search->device || prober->failing || prober->rounded)
			prober->report = (struct mtu_report){ search->device, search->passes };
		prober->failing = search->passes < search->device;
	}
	prober->searching = false;
	prober->flow = (prober->flow + !prober->failing) % flows;
	prober->due =
		now + (prober->failing ? SEARCH_INTERVAL_FAILING
				       : MAX(SEARCH_INTERVAL / flows, SHORTEST_SEARCH_INTERVAL));
}

void prober_advance(struct prober *prober, const struct run *run, uint64_t now)
{
	unsigned int size;

	if (now < prober_due(prober))
		return;
	/* Between searches this only discards answers that came too late. */
	for (int i = 0; i < MAX_ECHOES && (size = run->ops->probe->collect(run)); i++)
		mtu_search_answered(&prober->search, size);
	if (!prober->searching) {
		prober->search = mtu_search_begin(run->ops->probe->mtu(run));
		prober->searching = prober->search.device > SMALLEST_PROBE;
	}
	size = prober->searching ? mtu_search_next(&prober->search) : 0;
	if (!size) {
		end_search(prober, run, now);
		return;
	}
	run->ops->probe->send(run, prober->flow, size);
	prober->due = now + PROBE_INTERVAL;
}

struct mtu_report prober_take_report(struct prober *prober)
{
	struct mtu_report report = prober->report;

	prober->report = (struct mtu_report){ 0 };
	return report;
}
