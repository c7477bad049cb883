/* Faults that hosts know of without counts: a daemon gone, a link down, a host's own drops. */
#pragma once

#include "fabric/fault.h"
#include "fabric/survey.h"

/* If @calls_may_fail for a fault of the fabric, one that does says little of its host. */
void host_faults_find(const struct survey *survey, uint64_t now, bool calls_may_fail,
		      fault_list *faults);

void fault_add_path(struct fault *fault, const struct survey *survey,
		    const struct surveyed_path *path);

/* The wall clock @seconds before @now; never 0, which is no time. */
uint64_t time_before(uint64_t now, double seconds);
