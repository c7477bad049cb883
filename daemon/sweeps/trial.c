#include "daemon/sweeps/trial.h"

#include <math.h>
#include <string.h>

#include "daemon/sweeps/record.h"

void trial_abandon(struct trial *trial)
{
	timer_cancel(&trial->timer);
	cputime_free(&trial->before);
	cputime_free(&trial->after);
	if (trial->path)
		path_take_back(trial->path);
	trial->path = NULL;
}

static void conclude(struct trial *trial, json_object *record)
{
	trial_abandon(trial);
	trial->done(trial, record);
}

static void on_failure(void *owner, const char *cause)
{
	struct trial *trial = owner;

	conclude(trial, trial->cancelled ? NULL : record_failure(cause));
}

static void read_mark(const struct trial *trial, enum role role, enum op op, struct mark *mark)
{
	mark_from_json(mark, json_get(runner_reply(trial->runner, role, op), "mark"));
}

/* If this fails, busy time is unknown, and the rest of the trial stands. */
static void read_cpus(const struct trial *trial, struct cputime *sample)
{
	struct error ignored;

	cputime_read(sample, trial->runner->cores->config->procfs_root, &ignored);
}

static void on_finished(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;
	struct mark last;

	for_each_role(role) {
		read_mark(trial, role, role == ROLE_TX ? OP_STOP : OP_DRAIN, &last);
		evidence->end[role].run = mark_total(&last);
	}
	error_format(&evidence->finding, "%s", runner_finding(trial->runner));
	conclude(trial, record_trial(evidence));
}

static void finish(void *owner)
{
	struct trial *trial = owner;

	runner_finish(trial->runner, on_finished);
}

static void on_second_mark(void *owner)
{
	struct trial *trial = owner;
	struct evidence *evidence = &trial->evidence;

	read_cpus(trial, &trial->after);
	for_each_role(role) {
		struct end_evidence *end = &evidence->end[role];

		read_mark(trial, role, OP_MARK, &end->window);
		mark_subtract(&end->window, &trial->first[role]);
		for (unsigned int i = 0; i < evidence->seating.streams; i++)
			end->busy[i] = cputime_busy(&trial->before, &trial->after,
						    evidence->seating.seat[role][i].cpu);
	}
	if (mark_total(&evidence->end[ROLE_RX].window).count[COUNT_BYTES])
		finish(trial);
	else
		runner_diagnose(trial->runner, finish);
}

static void end_window(struct timer *timer)
{
	runner_mark(container_of(timer, struct trial, timer)->runner, on_second_mark);
}

static void on_first_mark(void *owner)
{
	struct trial *trial = owner;

	timer_set(&trial->timer, trial->duration, end_window);
	read_cpus(trial, &trial->before);
	for_each_role(role)
		read_mark(trial, role, OP_MARK, &trial->first[role]);
}

static void end_warmup(struct timer *timer)
{
	runner_mark(container_of(timer, struct trial, timer)->runner, on_first_mark);
}

static void on_begun(void *owner)
{
	struct trial *trial = owner;

	trial->evidence.seating = *runner_seats(trial->runner);
	trial->evidence.batch =
		json_get_u64(runner_reply(trial->runner, ROLE_TX, OP_OPEN), "batch");
	timer_set(&trial->timer, trial->warmup, end_warmup);
}

void trial_start(struct trial *trial, struct path *path, const struct settings *settings)
{
	memset(&trial->evidence, 0, sizeof(trial->evidence));
	trial->evidence.transport = path->config.transport;
	trial->evidence.settings = *settings;
	trial->evidence.started = clock_read(CLOCK_REALTIME);
	trial->cancelled = false;
	trial->path = path;
	trial->runner = path_lend(path, trial, on_failure);
	runner_begin(trial->runner, settings, true, on_begun);
}

static void on_aborted(void *owner)
{
	conclude(owner, NULL);
}

void trial_cancel(struct trial *trial)
{
	if (trial->cancelled)
		return;
	trial->cancelled = true;
	timer_cancel(&trial->timer);
	runner_abort(trial->runner, on_aborted);
}
