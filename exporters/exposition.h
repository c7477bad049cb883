/* Writes samples in any order, and gives them back grouped as Prometheus and OpenMetrics want. */
#pragma once

#include "common/histogram.h"
#include "common/text.h"
#include "exporters/catalogue.h"

/* Starts zeroed. */
struct exposition {
	struct text family[METRIC_COUNT];
	struct text labels; /* of the samples to come */
};

/* Adds a label to all samples until exposition_unlabel() is called with the result. */
size_t exposition_label(struct exposition *out, const char *name, const char *value);
size_t exposition_label_number(struct exposition *out, const char *name, uint64_t value);
void exposition_unlabel(struct exposition *out, size_t mark);

void expose_count(struct exposition *out, enum metric metric, uint64_t value);
void expose_time(struct exposition *out, enum metric metric, uint64_t nanoseconds);

/* NAN is unknown, and left out. */
void expose_real(struct exposition *out, enum metric metric, double value);

/* One sample with one more label. */
void expose_count_with(struct exposition *out, enum metric metric, const char *label,
		       const char *text, uint64_t value);
void expose_histogram(struct exposition *out, enum metric metric,
		      const struct coarse_histogram *histogram);

/* Also frees @out. */
void exposition_finish(struct exposition *out, bool openmetrics, struct text *result);
