#include "common/depth.h"

/* In flight for each flow: 80 us at 400 Gbit/s. More, where it takes no memory, saves credits. */
#define AUTOMATIC_WINDOW (4 * MIB)
#define UNREAD_WINDOW (16 * MIB)
#define AUTOMATIC_DEPTH 256
#define LEAST_DEPTH 2

/* When paced: the time for which a thread may be late in waking, at no cost to the rate. */
#define PACED_TIME MILLISECOND
#define LEAST_PACED_WINDOW MIB

/* For all the flows of a stream: what its completion queue and its buffers are to hold. */
#define STREAM_MESSAGES 4096
#define STREAM_BUFFERS (64 * MIB)

unsigned int depth_of_flow(const struct settings *settings, bool payload_is_read,
			   unsigned int revision)
{
	unsigned int flows = settings_share(settings, ROLE_TX, 0).count;
	uint64_t window = payload_is_read ? AUTOMATIC_WINDOW : UNREAD_WINDOW;
	uint64_t paced = settings->rate / 8 / (SECOND / PACED_TIME) / settings_flows(settings);

	if (settings->depth)
		return (unsigned int)settings->depth;
	if (settings->rate != RATE_MAX)
		window = clamp_u64(revision >= RDMA_REVISION_1 ? paced : 0, LEAST_PACED_WINDOW,
				   window);
	if (payload_is_read)
		window = MIN(window, STREAM_BUFFERS / flows);
	return (unsigned int)clamp_u64(window / settings->size, LEAST_DEPTH,
				       MIN(AUTOMATIC_DEPTH, STREAM_MESSAGES / flows));
}

/* An automatic depth is rounded down from PACED_TIME, so half of that is still enough. */
bool depth_rules_out_sleep(enum transport transport, const struct settings *settings)
{
	bool payload_is_read = settings_read_payload(settings);
	uint64_t in_flight;

	if (!transports[transport].has_depth)
		return false;
	in_flight = settings_flows(settings) * settings->size *
		    depth_of_flow(settings, payload_is_read, RDMA_REVISION_1);
	return settings->rate == RATE_MAX ||
	       in_flight < settings->rate / 8 / (SECOND / PACED_TIME) / 2;
}
