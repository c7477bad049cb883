/* How much the place of a fault loses. */
#pragma once

#include "fabric/explain.h"

/* Sets the symptom and the value of @fault. */
void loss_measure(const struct survey *survey, const struct flow_counts *counts,
		  const struct explanation *it, struct fault *fault);
