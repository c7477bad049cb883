/*
 * The steps, which stand below in reverse: connect, read the ports, start, warm up, mark, wait,
 * mark, drain, read the ports again. No path takes a step before all have taken the one before.
 */
#include "daemon/sweeps/trial.h"

#include "daemon/sweeps/judge.h"
#include "daemon/sweeps/record.h"

#define LAG_MARGIN (200 * MILLISECOND)

/* A census only gives names, so one will do for several short trials. */
#define CENSUS_LIFE (2 * SECOND)

#define for_each_own_leg(leg, trial)                                                               \
	for (struct leg * (leg) = (trial)->legs; (leg) < (trial)->legs + (trial)->count; (leg)++)

static void await_legs(struct trial *trial, void (*then)(struct trial *trial))
{
	trial->awaited = trial->count;
	trial->then = then;
}

static void on_leg(void *owner)
{
	struct trial *trial = ((struct leg *)owner)->trial;

	if (!--trial->awaited)
		trial->then(trial);
}

static void give_back(struct leg *leg)
{
	if (!leg->path)
		return;
	leg_take_stock(leg, leg->trial->host);
	path_take_back(leg->path);
	leg->path = NULL;
}

void trial_abandon(struct trial *trial)
{
	if (!trial->count)
		return;
	timer_cancel(&trial->timer);
	cputime_free(&trial->before);
	cputime_free(&trial->after);
	trial->monitor->hushed = false;
	monitor_wait(trial->monitor, NULL, NULL);
	for_each_own_leg(leg, trial) {
		give_back(leg);
		json_unref(&leg->evidence->tasks);
		json_unref(&leg->evidence->windows);
	}
	free(trial->legs);
	free(trial->evidence);
	trial->count = 0;
}

static void conclude(struct trial *trial)
{
	json_object *records = trial->cancelled ? NULL : json_new_array();

	for (size_t i = 0; records && i < trial->count; i++)
		json_append(records, trial->aborting ? record_failure(trial->failure.message)
						     : record_trial(&trial->evidence[i]));
	trial->quiet_since = trial->evidence->drained ? trial->evidence->drained : clock_now();
	trial_abandon(trial);
	trial->done(trial, records);
}

static void on_aborted(void *owner)
{
	struct trial *trial = ((struct leg *)owner)->trial;

	give_back(owner);
	for_each_own_leg(leg, trial)
		if (leg->path)
			return;
	conclude(trial);
}

static void abort_legs(struct trial *trial, const struct leg *failed)
{
	if (trial->aborting)
		return;
	trial->aborting = true;
	timer_cancel(&trial->timer);
	monitor_wait(trial->monitor, NULL, NULL);
	for_each_own_leg(leg, trial)
		if (leg != failed)
			runner_abort(leg->runner, on_aborted);
}

static void on_failure(void *owner, const char *cause)
{
	struct leg *leg = owner;
	struct trial *trial = leg->trial;

	if (!trial->aborting && trial->count > 1)
		error_format(&trial->failure, "%s: %s", leg->path->config.name, cause);
	else if (!trial->aborting)
		error_format(&trial->failure, "%s", cause);
	abort_legs(trial, leg);
	on_aborted(leg);
}

static void order_census(struct trial *trial)
{
	json_object *cpus = json_new_array();

	for_each_own_leg(leg, trial) {
		const struct seating *seating = &leg->evidence->seating;

		for_each_role(role)
			for (unsigned int i = 0; i < seating->threads[role]; i++)
				json_append(cpus, json_object_new_int(seating->seat[role][i].cpu));
	}
	monitor_order_census(trial->monitor, cpus);
	trial->census_taken = clock_now();
}

static void read_ports(struct trial *trial, void (*then)(void *owner))
{
	trial->ordered = clock_now();
	for_each_own_leg(leg, trial)
		leg_order_ports(leg, trial->monitor);
	monitor_wait(trial->monitor, then, trial);
}

/* Returns whether it is too early to believe counters that may be @lag old, and then waits. */
static bool must_wait(struct trial *trial, uint64_t since, uint64_t lag, timer_fn *again)
{
	uint64_t due = since + lag + LAG_MARGIN;

	if (!lag || trial->ordered >= due)
		return false;
	timer_set(&trial->timer, due - MIN(due, clock_now()), again);
	return true;
}

static void read_ports_after(struct timer *timer);

static void on_ports_after(void *owner)
{
	struct trial *trial = owner;
	uint64_t longest = 0;

	for_each_own_leg(leg, trial) {
		uint64_t lag = leg_read_ports_after(leg, trial->monitor, trial->ordered);

		longest = MAX(longest, lag);
	}
	if (!must_wait(trial, trial->evidence->drained, longest, read_ports_after))
		conclude(trial);
}

static void read_ports_after(struct timer *timer)
{
	read_ports(container_of(timer, struct trial, timer), on_ports_after);
}

static void on_census(void *owner)
{
	struct trial *trial = owner;

	for_each_own_leg(leg, trial)
		leg->evidence->tasks = json_object_get(trial->monitor->tasks);
	read_ports(trial, on_ports_after);
}

/* The trial's own threads have ended by now, and so are in no census. */
static void on_finished(struct trial *trial)
{
	bool suspicious = false;

	trial->monitor->hushed = false;
	for_each_own_leg(leg, trial) {
		leg_finished(leg);
		suspicious |= judge_suspects_contention(leg->evidence);
	}
	if (!suspicious) {
		read_ports(trial, on_ports_after);
		return;
	}
	order_census(trial);
	monitor_wait(trial->monitor, on_census, trial);
}

static void finish_leg(void *owner)
{
	runner_finish(((struct leg *)owner)->runner, on_leg);
}

/* If this fails, what the CPUs did is unknown, and the rest of the trial stands. */
static void read_cpus(const struct trial *trial, struct cputime *sample)
{
	struct error ignored;

	cputime_read(sample, trial->config->procfs_root, &ignored);
}

static void on_second_mark(struct trial *trial)
{
	read_cpus(trial, &trial->after);
	await_legs(trial, on_finished);
	for_each_own_leg(leg, trial) {
		leg_marked_second(leg, &trial->before, &trial->after);
		if (evidence_count(leg->evidence, ROLE_RX, COUNT_BYTES))
			finish_leg(leg);
		else
			runner_diagnose(leg->runner, finish_leg);
	}
}

static void end_window(struct timer *timer)
{
	struct trial *trial = container_of(timer, struct trial, timer);

	await_legs(trial, on_second_mark);
	for_each_own_leg(leg, trial)
		runner_mark(leg->runner, 0, on_leg);
}

static void on_first_mark(struct trial *trial)
{
	timer_set(&trial->timer, trial->duration, end_window);
	read_cpus(trial, &trial->before);
	for_each_own_leg(leg, trial)
		leg_marked_first(leg);
}

static void end_warmup(struct timer *timer)
{
	struct trial *trial = container_of(timer, struct trial, timer);

	await_legs(trial, on_first_mark);
	for_each_own_leg(leg, trial)
		runner_mark(leg->runner, leg->evidence->window_length, on_leg);
}

static void on_started(struct trial *trial)
{
	for_each_own_leg(leg, trial)
		leg_started(leg, trial->duration);
	timer_set(&trial->timer, trial->warmup, end_warmup);
}

static void read_ports_before(struct timer *timer);

/* Counters that have yet to show earlier traffic would credit it to this trial. */
static void on_ports_before(void *owner)
{
	struct trial *trial = owner;
	uint64_t longest = 0;

	for_each_own_leg(leg, trial) {
		uint64_t lag = leg_read_ports_before(leg, trial->monitor, trial->ordered);

		longest = MAX(longest, lag);
	}
	if (must_wait(trial, trial->quiet_since, longest, read_ports_before))
		return;
	trial->monitor->hushed = true;
	await_legs(trial, on_started);
	for_each_own_leg(leg, trial)
		runner_start(leg->runner, on_leg);
}

static void read_ports_before(struct timer *timer)
{
	struct trial *trial = container_of(timer, struct trial, timer);

	if (!trial->census_taken || clock_now() - trial->census_taken > CENSUS_LIFE)
		order_census(trial);
	read_ports(trial, on_ports_before);
}

static void on_connected(struct trial *trial)
{
	for_each_own_leg(leg, trial)
		leg_connected(leg);
	read_ports_before(&trial->timer);
}

static void start_leg(struct trial *trial, size_t index, const struct entrant *entrant)
{
	struct evidence *evidence = &trial->evidence[index];
	struct leg *leg = &trial->legs[index];

	evidence->transport = entrant->path->config.transport;
	evidence->settings = entrant->settings;
	evidence->link_speed = entrant->path->config.link_speed;
	evidence->started = clock_read(CLOCK_REALTIME);
	evidence->company = trial->evidence;
	evidence->company_size = trial->count;
	leg->trial = trial;
	leg->evidence = evidence;
	leg->path = entrant->path;
	leg->runner = path_lend(leg->path, leg, on_failure);
	leg->runner->eager = trial->eager;
	runner_connect(leg->runner, &entrant->settings, true, on_leg);
}

void trial_start(struct trial *trial, const struct entrant *entrants, size_t count)
{
	trial->count = count;
	trial->legs = must_calloc(count, sizeof(*trial->legs));
	trial->evidence = must_calloc(count, sizeof(*trial->evidence));
	trial->aborting = trial->cancelled = false;
	await_legs(trial, on_connected);
	for (size_t i = 0; i < count; i++)
		start_leg(trial, i, &entrants[i]);
}

void trial_cancel(struct trial *trial)
{
	trial->cancelled = true;
	abort_legs(trial, NULL);
}
