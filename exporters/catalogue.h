/* The table of metrics, which the exposition and the reference page both follow from. */
#pragma once

enum metric {
#define METRIC(id, ...) METRIC_##id,
#include "exporters/metric_rows.h"
#undef METRIC
	METRIC_COUNT
};

enum metric_type { GAUGE, COUNTER, HISTOGRAM };

struct metric_facts {
	const char *name; /* without "warmwire_", and without a counter's "_total" */
	enum metric_type type;
	const char *labels;
	const char *help;
};

extern const struct metric_facts catalogue[METRIC_COUNT];
extern const char *const metric_type_names[];
