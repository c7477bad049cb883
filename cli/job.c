#include "cli/job.h"

#include <string.h>

#include "cli/tool.h"
#include "common/clock.h"

const char *job_id(void)
{
	const char *id = getenv("SLURM_JOB_ID");

	return id && *id ? id : NULL;
}

/* One of squeue's fields of this job, with times in seconds; empty if Slurm does not answer. */
static void ask_slurm(const char *field, struct text *value)
{
	auto_text struct text format = { 0 }, printed = { 0 };
	struct error ignored;
	char *line;

	text_addf(&format, "--format=%%A %s", field);
	if (tool_read(WORDS("env", "SLURM_TIME_FORMAT=%s", "timeout", "5", "squeue", "--noheader",
			    format.data, "--jobs", job_id()),
		      &printed, &ignored) < 0)
		return;
	/* The id of an array's last task also stands for all of its tasks. */
	for (char *rest = printed.data; (line = strsep(&rest, "\n"));)
		if (!strcmp(strsep(&line, " "), job_id()) && line)
			text_add(value, text_trim(line));
}

/* The variable spares the controller a question from every node, but misses a raised limit. */
uint64_t job_seconds_left(void)
{
	const char *end = getenv("SLURM_JOB_END_TIME");
	uint64_t now = clock_read(CLOCK_REALTIME) / SECOND;
	auto_text struct text asked = { 0 };

	if (!end || !getenv("SLURM_SCRIPT_CONTEXT"))
		ask_slurm("%e", &asked);
	end = asked.length || !end ? text_string(&asked) : end;
	if (!strcmp(end, "NONE"))
		return UINT64_MAX;
	return MAX(strtoull(end, NULL, 10), now) - now;
}

/* No variable tells whether a job has its nodes to itself. */
static void put_exclusive(json_object *job)
{
	auto_text struct text oversubscribe = { 0 };

	ask_slurm("%h", &oversubscribe);
	if (oversubscribe.length)
		json_put_bool(job, "exclusive", !strcmp(oversubscribe.data, "NO"));
}

void job_tag_request(json_object *request)
{
	json_object *job;

	if (!job_id())
		return;
	job = json_put(request, "job", json_new_object());
	json_put_string(job, "id", job_id());
	put_exclusive(job);
	if (!json_get(request, "holder"))
		json_put_string(request, "holder", job_id());
}
