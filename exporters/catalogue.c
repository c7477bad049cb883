#include "exporters/catalogue.h"

#define PATH "path transport peer"
#define FAULT "kind place host symptom"
#define GPU "gpu path peer"
#define INCIDENT "kind path peer device netns"
#define PORT "device netns"
#define RDMA "device port"
#define SWEEP "sweep path peer cell"
#define WORKER "path peer end cpu"

const char *const metric_type_names[] = {
	[GAUGE] = "gauge",
	[COUNTER] = "counter",
	[HISTOGRAM] = "histogram",
};

const struct metric_facts catalogue[METRIC_COUNT] = {
#define METRIC(id, ...) { __VA_ARGS__ },
#include "exporters/metric_rows.h"
};
