/* One program for all targets. FUZZ_TARGET says which. */
#include "tests/stress/fuzz.h"
#include "plan/schedule.h"

#include <err.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_target *choose_target(void)
{
	static const struct {
		const char *name;
		fuzz_target *run;
	} targets[] = {
		{ "config", fuzz_config }, { "request", fuzz_request },   { "import", fuzz_import },
		{ "column", fuzz_column }, { "counters", fuzz_counters }, { "module", fuzz_module },
		{ "udp", fuzz_udp },       { "tcp", fuzz_tcp },           { "peer", fuzz_peer },
		{ "dpdk", fuzz_dpdk },     { "echoes", fuzz_echoes },     { "fleet", fuzz_fleet },
		{ "pairs", fuzz_pairs },   { "block", fuzz_block },       { "hosts", fuzz_hosts },
		{ "tables", fuzz_tables }, { "trace", fuzz_trace },       { "status", fuzz_status },
		{ "rdma", fuzz_rdma },     { "ofi", fuzz_ofi },
	};
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
		if (!strcmp(name, targets[i].name) && targets[i].run)
			return targets[i].run;
	errx(2, "FUZZ_TARGET names no target");
}

const struct config *fuzz_host_config(void)
{
	static struct config config;
	auto_text struct text file = { 0 };
	struct error error;

	if (config.path_count)
		return &config;
	text_add(&file, "[fleet]\nhosts = node[1-4]\nself = node1\nmax_rate = 10G\n"
			"[path t]\ntransport = tcp\n"
			"[path u]\ntransport = udp\npeer = next:2\n"
			"[path r]\ntransport = rdma\nrx_address = 192.0.2.1\nworkload = fft\n"
			"[path d]\ntransport = dpdk\ntx_device = net_memif\nrx_device = net_memif\n"
			"[sweep s]\nevery = 1h\nsize = 64, 1K\n");
	if (config_parse(&config, "host", &file, schedule_read, &error) < 0)
		errx(2, "%s", error.message);
	return &config;
}

/* The copy has no room to spare, so that reading past its end is seen. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static fuzz_target *target;
	auto_text struct text input = { must_calloc(1, size + 1), size, size + 1 };

	target = target ? target : choose_target();
	memcpy(input.data, data, size);
	target(&input);
	return 0;
}
