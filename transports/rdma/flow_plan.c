#include "transports/rdma/flow_plan.h"

#include <string.h>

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

/* A driver folds a label's 20 bits into the port's low 14. Ours need no folding, so none collide.
 */
#define LABELS 0x3fff
#define FIRST_PORT 0xc000

unsigned int flow_plan_depth(const struct settings *settings, bool payload_is_read,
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

uint32_t flow_plan_label(unsigned int seed, unsigned int flow)
{
	return 1 + (seed % LABELS + flow) % LABELS;
}

uint16_t flow_plan_port(uint32_t label)
{
	return (uint16_t)(FIRST_PORT | label);
}

bool flow_plan_is_followed(const char *driver, const char *release)
{
	static const struct {
		const char *driver, *since;
	} known[] = { { "mlx5_core", "5.8" }, { "ice", "5.17" }, { "rxe", "5.17" } };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(driver, known[i].driver))
			return strverscmp(release, known[i].since) >= 0;
	return false;
}
