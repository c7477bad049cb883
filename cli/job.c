#include "cli/job.h"

#include <string.h>

#include "cli/tool.h"
#include "common/clock.h"

const char *job_id(void)
{
	const char *id = getenv("SLURM_JOB_ID");

	return id && *id ? id : NULL;
}

/* Some of squeue's fields of this job, with times in seconds; none if Slurm does not answer. */
static void ask_slurm(const char *fields, struct names *values)
{
	auto_text struct text format = { 0 }, printed = { 0 };
	struct error ignored;
	char *line, *word, *words;

	text_addf(&format, "--Format=JobID,%s", fields);
	if (tool_read(WORDS("env", "SLURM_TIME_FORMAT=%s", "timeout", "5", "squeue", "--noheader",
			    format.data, "--jobs", job_id()),
		      &printed, &ignored) < 0)
		return;
	/* The id of an array's last task also stands for all of its tasks. */
	for (char *rest = printed.data; (line = strsep(&rest, "\n"));)
		if (!strcmp(or_empty(strtok_r(line, " ", &words)), job_id()))
			while ((word = strtok_r(NULL, " ", &words)))
				names_add(values, word);
}

/* The variable spares the controller a question from every node, but misses a raised limit. */
uint64_t job_seconds_left(void)
{
	const char *end = getenv("SLURM_JOB_END_TIME");
	uint64_t now = clock_read(CLOCK_REALTIME) / SECOND;
	auto_names struct names asked = { 0 };

	if (!end || !getenv("SLURM_SCRIPT_CONTEXT"))
		ask_slurm("EndTime", &asked);
	end = asked.count ? asked.name[0] : or_empty(end);
	if (!strcmp(end, "NONE"))
		return UINT64_MAX;
	return MAX(strtoull(end, NULL, 10), now) - now;
}

/*
 * Before 26.05, squeue leaves out Exclusive, and OverSubscribe is NO only for an exclusive job.
 * Since then it is NO for most others too. The variable is the last resort: salloc and srun do not
 * set it, and so pass on that of the batch job which ran them.
 */
static void put_exclusive(json_object *job)
{
	auto_names struct names asked = { 0 };
	const char *word;

	ask_slurm("OverSubscribe,Exclusive", &asked);
	word = asked.count ? asked.name[asked.count - 1] : getenv("SLURM_JOB_EXCLUSIVE");
	if (word)
		json_put_bool(job, "exclusive",
			      !strcmp(word, asked.count == 1 ? "NO" : "NODE") ||
				      !strcmp(word, "TOPO"));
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
