/* warmwire pause and resume. */
#include "cli/job.h"
#include "cli/results.h"
#include "common/clock.h"
#include "common/units.h"

/* A prolog must not hang on a daemon that is frozen. */
#define TIMEOUT (8 * SECOND)

/* Slurm lets a job outlive its limit a little. */
#define OVERTIME (10 * MINUTE)
#define LONGEST_JOB (30 * DAY)

#define HOLDER_OPTION                                                                              \
	"holder", "NAME", "whose pause; by default the Slurm job's, or 'manual'", ONE_VALUE

static void put_expiry(const struct invocation *invocation, json_object *request)
{
	const char *given = invocation_option(invocation, "for");
	uint64_t left;

	if (given)
		json_put(request, "for", json_object_new_string(given));
	if (given || !job_id() || invocation->command != &pause_command)
		return;
	left = job_seconds_left();
	if (left)
		json_put_u64(request, "for", MIN(left, LONGEST_JOB / SECOND) + OVERTIME / SECOND);
	else
		print_warning("squeue does not give the job's end, so the pause expires in a day");
}

static int run(struct invocation *invocation)
{
	auto_json json_object *request = json_new_object(), *answer = NULL;
	const char *holder = invocation_option(invocation, "holder");
	auto_struct(pause_reply) reply = { 0 };
	auto_text struct text route = { 0 };
	struct error error;

	if (holder || job_id())
		json_put(request, "holder", json_object_new_string(holder ? holder : job_id()));
	put_expiry(invocation, request);
	json_put_string(request, "keep_warm", invocation_option(invocation, "keep-warm"));
	text_addf(&route, "/api/v1/%s", invocation->command->name);
	invocation->client.timeout = TIMEOUT;
	if (client_call(&invocation->client, "POST", route.data, request, &answer, &error) < 0) {
		complain(&error);
		return invocation->client.call.status == HTTP_CONFLICT ? EXIT_FINDING
								       : EXIT_TROUBLE;
	}
	from_json(pause_reply, answer, &reply);
	if (invocation->json)
		print_json(answer);
	else if (reply.paused)
		print_pauses(&reply.pauses);
	else
		print_line("The host is not paused.");
	print_warning(reply.store_error);
	return EXIT_SUCCESS;
}

void print_pauses(const pause_list *pauses)
{
	list_for_each(pause, pauses)
		print_line("%s paused by '%s' until %s.",
			   pause->keep_warm ? "Sweeps are" : "The host is", or_empty(pause->holder),
			   time_format(pause->until).text);
}

static const struct option_spec pause_options[] = {
	{ HOLDER_OPTION },
	{ "for", "TIME", "when it expires; by default after the job's time limit, or in a day",
	  ONE_VALUE },
	{ "keep-warm", "YES", "stop only sweeps", VALUE_OR_YES },
	{ 0 },
};

static const struct option_spec resume_options[] = { { HOLDER_OPTION }, { 0 } };

const struct command pause_command = {
	.name = "pause",
	.summary = "Stop all traffic, and free its cores and GPU",
	.examples = "warmwire pause --holder maintenance --for 2h\n",
	.options = pause_options,
	.run = run,
};

const struct command resume_command = {
	.name = "resume",
	.summary = "End a pause; traffic returns when the last one has ended",
	.examples = "warmwire resume --holder maintenance\n",
	.options = resume_options,
	.run = run,
};
