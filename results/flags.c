#include "results/flags.h"

#include <string.h>

const char *const status_names[STATUS_COUNT] = {
	[STATUS_VALID] = "valid",
	[STATUS_SUSPECT] = "suspect",
	[STATUS_INVALID] = "invalid",
	[STATUS_FAILED] = "failed",
};

const struct flag_facts flag_table[FLAG_COUNT] = {
	[FLAG_NOT_CROSSED] = { "not_crossed", STATUS_INVALID,
			       "the traffic did not go from one physical port to another" },
	[FLAG_OVER_LINE_RATE] = { "over_line_rate", STATUS_INVALID,
				  "the result is more than the link can carry" },
	[FLAG_WRONG_LINK_SPEED] = { "wrong_link_speed", STATUS_INVALID,
				    "a port does not run at the path's `link_speed`" },
	[FLAG_CORRUPT] = { "corrupt", STATUS_INVALID,
			   "a message arrived with wrong bytes, or an imported tool found wrong "
			   "values" },
	[FLAG_CONTENDED] = { "contended", STATUS_SUSPECT,
			     "another task had one of the trial's CPUs" },
	[FLAG_SHARED_CORE] = { "shared_core", STATUS_SUSPECT,
			       "threads of the trial had to take turns on one CPU" },
	[FLAG_FOREIGN_TRAFFIC] = { "foreign_traffic", STATUS_SUSPECT,
				   "a port carried other traffic as well" },
	[FLAG_GPU_SHARED] = { "gpu_shared", STATUS_SUSPECT, "another process was on the GPU" },
	[FLAG_FEW_MESSAGES] = { "few_messages", STATUS_SUSPECT,
				"too few messages or bursts were sent for a rate to mean much" },
	[FLAG_CPU_THROTTLED] = { "cpu_throttled", STATUS_SUSPECT,
				 "a cgroup's CPU quota held the trial's threads back" },
	[FLAG_LINK_FLAP] = { "link_flap", STATUS_SUSPECT, "a link was down, or went down" },
	[FLAG_LINK_ERRORS] = { "link_errors", STATUS_SUSPECT,
			       "a port saw errors that FEC did not mend, or is at FEC's limit" },
	[FLAG_MISSED_RATE] = { "missed_rate", STATUS_SUSPECT,
			       "the sender did not reach the rate that was asked for" },
	[FLAG_STALLED] = { "stalled", STATUS_SUSPECT,
			   "nothing arrived, or a reliable transport stopped delivering" },
	[FLAG_GPU_BEHIND] = { "gpu_behind", STATUS_SUSPECT,
			      "more arrived than the GPU worked off, so the rate cannot last" },
	[FLAG_UNSTABLE] = { "unstable", STATUS_SUSPECT,
			    "the results of a cell's trials deviate by more than 10%" },
	[FLAG_BIMODAL] = { "bimodal", STATUS_SUSPECT,
			   "a cell's trials fall into two groups, more than 10% apart" },
};

enum status flags_status(unsigned int flags)
{
	enum status worst = STATUS_VALID;

	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (flags & 1U << flag)
			worst = MAX(worst, flag_table[flag].status);
	return worst;
}

void flags_describe(unsigned int flags, struct text *text)
{
	for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
		if (flags & 1U << flag)
			text_addf(text, "%s%s", flags & ((1U << flag) - 1) ? ", " : "",
				  flag_table[flag].name);
}

unsigned int flags_from_json(json_object *names)
{
	unsigned int flags = 0;

	for (size_t i = 0; i < json_length(names); i++) {
		const char *name = json_object_get_string(json_at(names, i));

		for (enum flag flag = 0; name && flag < FLAG_COUNT; flag++)
			if (!strcmp(name, flag_table[flag].name))
				flags |= 1U << flag;
	}
	return flags;
}
