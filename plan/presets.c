#include "plan/presets.h"

#include "common/spelling.h"
#include "common/text.h"

const struct preset presets[] = {
	{ "quick", "{\"duration\": \"300ms\", \"warmup\": \"100ms\"}", false,
	  "each path as it is, in about a second" },
	{ "sizes", "{\"size\": \"32:4M:2\"}", false, "throughput against message size" },
	{ "queues", "{\"streams\": \"1:8:2\"}", false, "throughput against streams or queues" },
	{ "gpu", "{\"workload\": \"none, fft, gemm\"}", false, "what GPU work costs the link" },
	{ "drop-curve", "{\"rate\": \"10M,20M,50M,100M,200M,500M,1G,2G,5G,10G,20G,50G,100G,max\"}",
	  true, "loss against offered rate; on a path with a `link_speed`, at each tenth of that" },
	{ "latency", "{\"size\": 64, \"rate\": \"512kbit\", \"poll\": \"spin\"}", false,
	  "round trips of 1,000 small messages a second" },
	{ 0 },
};

const struct preset *preset_find(const char *name, struct error *error)
{
	struct spelling spelling = { .word = name };

	for (const struct preset *preset = presets; preset->name; preset++) {
		if (text_same_key(preset->name, name))
			return preset;
		spelling_offer(&spelling, preset->name);
	}
	spelling_refuse(&spelling, "is not a preset", error);
	error_prefix(error, "'%.40s' ", name);
	return NULL;
}
