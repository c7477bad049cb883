/*
 * The steps, which stand below in reverse: connect, read the ports, start, warm up, mark, wait,
 * mark, drain, read the ports again. No path takes a step before all have taken the one before.
 */
#include "daemon/sweeps/trial_runner.h"

#include "daemon/sweeps/judge.h"
#include "daemon/sweeps/record.h"

#define LAG_MARGIN (200 * MILLISECOND)

/* A census only gives names, so one will do for several short trials. */
#define CENSUS_LIFE (2 * SECOND)

/* Of a trial that is to start at the same time as other hosts'. */
#define LATEST_START (250 * MILLISECOND)

#define for_each_own_leg(leg, trial)                                                               \
	for (struct leg * (leg) = (trial)->legs; (leg) < (trial)->legs + (trial)->count; (leg)++)

static void await_legs(struct trial_runner *trial, void (*then)(struct trial_runner *trial))
{
	trial->awaited = trial->count;
	trial->then = then;
}

static void count_down(struct trial_runner *trial)
{
	if (!--trial->awaited)
		trial->then(trial);
}

static void on_leg(void *owner)
{
	count_down(((struct leg *)owner)->trial);
}

static void set_timing(struct trial_runner *trial, bool timing)
{
	trial->monitor->hushed += (unsigned int)(timing - trial->timing);
	trial->timing = timing;
}

static void give_back(struct leg *leg)
{
	if (!leg->path)
		return;
	leg_take_stock(leg, leg->trial->host);
	path_take_back(leg->path);
	leg->path = NULL;
}

void trial_runner_abandon(struct trial_runner *trial)
{
	if (!trial->count)
		return;
	timer_cancel(&trial->timer);
	cputime_free(&trial->before);
	cputime_free(&trial->after);
	set_timing(trial, false);
	monitor_withdraw(trial->monitor, &trial->customer);
	for_each_own_leg(leg, trial) {
		give_back(leg);
		for_each_role(role)
			json_unref(&leg->evidence->end[role].tasks);
		json_unref(&leg->evidence->windows);
	}
	free(trial->legs);
	free(trial->evidence);
	trial->count = 0;
}

static void conclude(struct trial_runner *trial)
{
	json_object *records = trial->cancelled ? NULL : json_new_array();

	for (size_t i = 0; records && i < trial->count; i++)
		json_append(records, trial->aborting ? record_failure(trial->failure.message,
								      trial->declined)
						     : record_trial(&trial->evidence[i]));
	trial->quiet_since = trial->evidence->drained ? trial->evidence->drained : clock_now();
	trial_runner_abandon(trial);
	trial->done(trial, records);
}

static void on_aborted(void *owner)
{
	struct trial_runner *trial = ((struct leg *)owner)->trial;

	give_back(owner);
	for_each_own_leg(leg, trial)
		if (leg->path)
			return;
	conclude(trial);
}

static void abort_legs(struct trial_runner *trial, const struct leg *failed)
{
	if (trial->aborting)
		return;
	trial->aborting = true;
	timer_cancel(&trial->timer);
	monitor_withdraw(trial->monitor, &trial->customer);
	for_each_own_leg(leg, trial)
		if (leg != failed)
			runner_abort(leg->runner, on_aborted);
}

static void on_failure(void *owner, const char *cause)
{
	struct leg *leg = owner;
	struct trial_runner *trial = leg->trial;
	const struct path_config *config = &leg->path->config;

	if (!trial->aborting) {
		error_format(&trial->failure, "%s", cause);
		if (trial->count > 1)
			error_prefix(&trial->failure, "%s%s%s: ", config->name,
				     *config->peer ? " to " : "", config->peer);
		trial->declined = leg->runner->peer.absent;
	}
	abort_legs(trial, leg);
	on_aborted(leg);
}

static void on_readings(struct customer *customer)
{
	count_down(container_of(customer, struct trial_runner, customer));
}

/* Here and at each peer. */
static void read_ports(struct trial_runner *trial, bool census,
		       void (*then)(struct trial_runner *trial))
{
	trial->ordered = clock_now();
	trial->awaited = 1;
	trial->then = then;
	if (census) {
		monitor_order_census(trial->monitor);
		trial->census_taken = clock_now();
	}
	for_each_own_leg(leg, trial) {
		for_each_role(role)
			end_order_port(leg->runner, role, trial->monitor);
		if (runner_is_far(leg->runner, ROLE_RX)) {
			trial->awaited++;
			runner_sample(leg->runner, census, on_leg);
		}
	}
	monitor_wait(trial->monitor, &trial->customer, on_readings);
}

/* Takes the readings. Returns whether their counters may yet lack traffic up to @since, and then
 * waits. */
static bool must_wait(struct trial_runner *trial, leg_reader *read, uint64_t since, timer_fn *again)
{
	uint64_t longest = 0, due;

	for_each_own_leg(leg, trial) {
		uint64_t lag = read(leg, trial->monitor, trial->ordered);

		longest = MAX(longest, lag);
	}
	due = since + longest + LAG_MARGIN;
	if (!longest || trial->ordered >= due)
		return false;
	timer_set(&trial->timer, due - MIN(due, clock_now()), again);
	return true;
}

static void read_ports_after(struct timer *timer);

static void on_ports_after(struct trial_runner *trial)
{
	if (!must_wait(trial, leg_read_ports_after, trial->evidence->drained, read_ports_after))
		conclude(trial);
}

static void read_ports_after(struct timer *timer)
{
	read_ports(container_of(timer, struct trial_runner, timer), false, on_ports_after);
}

static void on_census(struct trial_runner *trial)
{
	for_each_own_leg(leg, trial)
		leg_take_census(leg, trial->monitor);
	on_ports_after(trial);
}

/* The trial's own threads have ended by now, and so are in no census. */
static void on_finished(struct trial_runner *trial)
{
	bool suspicious = false;

	set_timing(trial, false);
	for_each_own_leg(leg, trial) {
		leg_finished(leg);
		suspicious |= judge_suspects_contention(leg->evidence);
	}
	read_ports(trial, suspicious, suspicious ? on_census : on_ports_after);
}

static void finish_leg(void *owner)
{
	runner_finish(((struct leg *)owner)->runner, on_leg);
}

static void on_second_mark(struct trial_runner *trial)
{
	cores_read(trial->monitor->cores, &trial->after);
	await_legs(trial, on_finished);
	for_each_own_leg(leg, trial) {
		leg_marked_second(leg, &trial->before, &trial->after);
		if (evidence_count(leg->evidence, ROLE_RX, COUNT_BYTES))
			finish_leg(leg);
		else
			runner_diagnose(leg->runner, trial->warmup + trial->duration + SECOND,
					finish_leg);
	}
}

static void end_window(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	await_legs(trial, on_second_mark);
	for_each_own_leg(leg, trial)
		runner_mark(leg->runner, 0, on_leg);
}

static void on_first_mark(struct trial_runner *trial)
{
	timer_set(&trial->timer, trial->duration, end_window);
	cores_read(trial->monitor->cores, &trial->before);
	for_each_own_leg(leg, trial)
		leg_marked_first(leg);
}

static void end_warmup(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	await_legs(trial, on_first_mark);
	for_each_own_leg(leg, trial)
		runner_mark(leg->runner, leg->evidence->window_length, on_leg);
}

static void on_started(struct trial_runner *trial)
{
	for_each_own_leg(leg, trial)
		leg_started(leg, trial->duration);
	timer_set(&trial->timer, trial->warmup, end_warmup);
}

static void read_ports_before(struct timer *timer);

static void start_traffic(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	set_timing(trial, true);
	await_legs(trial, on_started);
	for_each_own_leg(leg, trial)
		runner_start(leg->runner, on_leg);
}

/* Counters that have yet to show earlier traffic would credit it to this trial. */
static void on_ports_before(struct trial_runner *trial)
{
	uint64_t now = clock_now();

	if (must_wait(trial, leg_read_ports_before, trial->quiet_since, read_ports_before))
		return;
	if (!trial->start_at) {
		start_traffic(&trial->timer);
	} else if (now <= trial->start_at + LATEST_START) {
		timer_set(&trial->timer, trial->start_at - MIN(now, trial->start_at),
			  start_traffic);
	} else {
		error_format(&trial->failure, "ready %s after start_in, and so not with the others",
			     units_approximate(clock_seconds(now - trial->start_at), "s").text);
		abort_legs(trial, NULL);
	}
}

static void read_ports_before(struct timer *timer)
{
	struct trial_runner *trial = container_of(timer, struct trial_runner, timer);

	read_ports(trial, !trial->census_taken || clock_now() - trial->census_taken > CENSUS_LIFE,
		   on_ports_before);
}

static void on_connected(struct trial_runner *trial)
{
	for_each_own_leg(leg, trial)
		leg_connected(leg);
	read_ports_before(&trial->timer);
}

static void start_leg(struct trial_runner *trial, size_t index, const struct entrant *entrant)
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
	leg->runner->party = trial->party;
	runner_connect(leg->runner, &entrant->settings, true, on_leg);
}

void trial_runner_start(struct trial_runner *trial, const struct entrant *entrants, size_t count)
{
	trial->count = count;
	trial->legs = must_calloc(count, sizeof(*trial->legs));
	trial->evidence = must_calloc(count, sizeof(*trial->evidence));
	trial->aborting = trial->cancelled = trial->declined = false;
	await_legs(trial, on_connected);
	for (size_t i = 0; i < count; i++)
		start_leg(trial, i, &entrants[i]);
}

void trial_runner_cancel(struct trial_runner *trial)
{
	trial->cancelled = true;
	abort_legs(trial, NULL);
}
