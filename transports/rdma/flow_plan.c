#include "transports/rdma/flow_plan.h"

#include <string.h>

#include "common/util.h"

/* A driver folds a label's 20 bits into the port's low 14. Ours fit those, so none collide. */
#define LABELS 0x3fff
#define FIRST_PORT 0xc000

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
