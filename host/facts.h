/* What a sweep records of its host, so that a later one can say what has changed. */
#pragma once

#include "config/config.h"
#include "host/topology.h"

/* "ports" starts empty: they are added as trials use them. */
json_object *host_facts(const struct config *config, const struct topology *topology);

/* Of one CPU; false if it has no frequency scaling. */
bool host_governor(const char *sysfs, int cpu, char *governor, size_t size);
