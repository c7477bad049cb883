/* The targets of libFuzzer. Each is given a terminated copy of its input, and may change it. */
#pragma once

#include <assert.h>

#include "common/text.h"
#include "config/config.h"
#include "transports/burst.h"

#define FUZZ_TOKEN 1

typedef void fuzz_target(struct text *input);

fuzz_target fuzz_config, fuzz_request, fuzz_import, fuzz_column, fuzz_counters, fuzz_module,
	fuzz_udp, fuzz_tcp, fuzz_echoes, fuzz_peer, fuzz_fleet, fuzz_pairs, fuzz_block, fuzz_hosts,
	fuzz_tables, fuzz_trace, fuzz_status;

/* NULL in a build without that transport. */
__attribute__((weak)) fuzz_target fuzz_dpdk, fuzz_rdma, fuzz_ofi;

/* A path of each transport, a fleet and a schedule. It is never run. */
const struct config *fuzz_host_config(void);

/* Receives all that waits for the first thread of @run, and returns what that counted. */
struct tally fuzz_receive(struct run run, struct share flows);
