/* What "warmwire pairs" has found, as JSON and in words. */
#pragma once

#include "cli/mesh.h"

struct absent_host {
	char *host, *error;
};

struct omitted_pair {
	char *from, *to, *error;
};

struct faulty_host {
	char *host, *device, *path;
	double sends_bps, receives_bps, reference_bps;
	char *error;
	struct names flags;
};

struct pair_verdict {
	bool slow;
};

struct measured_pair {
	char *path, *from, *to;
	double throughput_bps;
	struct pair_evidence evidence;
	struct pair_verdict *verdict; /* NULL if all ran at once */
};

/* A host's sums on one path, if all ran at once. */
struct host_rates {
	char *host, *path;
	double sends_bps, receives_bps;
	bool incomplete;
};

struct pairs_result {
	uint64_t rounds, retest_rounds;
	struct names hosts;
	LIST_OF(struct absent_host) absent;
	LIST_OF(struct omitted_pair) omitted;
	LIST_OF(struct faulty_host) faults;
	LIST_OF(struct measured_pair) unexplained, pairs;
	LIST_OF(struct host_rates) rates;
};

DECLARE_SHAPE(pairs_result);

struct pairs_result mesh_result_of(const struct mesh *mesh);
void mesh_result_print(const struct pairs_result *result, const struct mesh *mesh);

static inline bool mesh_result_is_clean(const struct pairs_result *result)
{
	return !result->absent.count && !result->omitted.count && !result->faults.count &&
	       !result->unexplained.count;
}
