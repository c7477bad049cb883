#include "daemon/store/store_thread.h"

#include <string.h>

#include "common/log.h"
#include "daemon/store/archive.h"
#include "daemon/store/latest.h"
#include "daemon/store/standing.h"
#include "daemon/store/watch_expiry.h"

/* Another program that waits to write gets the lock in this gap. */
#define BETWEEN_EXPIRIES (10 * MILLISECOND)

/* How long a step forward must hold before sweeps expire by it. It may be a mistake. */
#define STEP_DOUBTED DAY

static int run_job(struct job *job, void *context, struct error *error)
{
	struct store *store = context;
	int rc;

	store->job = job;
	rc = job->run(job, store, error);
	store->job = NULL;
	if (store->db && !store->failed)
		latest_refresh(store);
	if (store->db && !store->failed)
		standing_refresh(store);
	return rc;
}

static void set_trouble(struct store_thread *thread, const struct error *trouble)
{
	if (strcmp(thread->trouble.message, trouble->message) != 0)
		log_daemon(*trouble->message ? LOG_ERR : LOG_NOTICE, "%s",
			   *trouble->message ? trouble->message : "the store works again");
	thread->trouble = *trouble;
}

static void take_standing(struct store_thread *thread)
{
	standing_free(&thread->standing);
	thread->standing = thread->store.standing;
	thread->store.standing = (struct standing){ 0 };
	if (thread->standing_changed)
		thread->standing_changed(thread->context);
}

static void on_changed(struct job_thread *jobs)
{
	struct store_thread *thread = container_of(jobs, struct store_thread, jobs);
	struct store *store = &thread->store;

	if (jobs->blocked_since) {
		set_trouble(thread, &jobs->blocked_error);
		return;
	}
	set_trouble(thread, &store->trouble);
	thread->taken = store->taken;
	thread->damage = store->damage;
	thread->generation = store->db ? store->generation : 0;
	thread->cells_dropped = store->cells_dropped;
	if (store->latest) {
		latest_list_free(&thread->latest);
		thread->latest = *store->latest;
		free(store->latest);
		store->latest = NULL;
	}
	if (store->standing.known)
		take_standing(thread);
	if (store->log_is_long)
		job_submit(jobs, &thread->checkpoint);
}

static int run_lock(struct job *job, void *store, struct error *error)
{
	store_await_directory(store);
	return 0;
}

static int run_check(struct job *job, void *store, struct error *error)
{
	store_check(store);
	return 0;
}

static int run_checkpoint(struct job *job, void *store, struct error *error)
{
	store_checkpoint(store);
	return 0;
}

static void on_timer(struct timer *timer)
{
	struct store_thread *thread = container_of(timer, struct store_thread, timer);

	job_submit(&thread->jobs, &thread->check);
	timer_set(timer, STORE_CHECK_INTERVAL, on_timer);
}

static uint64_t believed_time(struct store_thread *thread)
{
	uint64_t wall = clock_read(CLOCK_REALTIME), uptime = clock_read(CLOCK_BOOTTIME);
	uint64_t elapsed = uptime - thread->believed_at, expected = thread->believed + elapsed;

	if (thread->believed && wall > expected + SECOND && elapsed < STEP_DOUBTED)
		return expected;
	thread->believed = wall;
	thread->believed_at = uptime;
	return wall;
}

static void prepare_expiry(struct job *job)
{
	struct store_thread *thread = container_of(job, struct store_thread, expiry);
	uint64_t now = believed_time(thread);

	thread->cutoff = thread->retention ? now - MIN(now, thread->retention) : 0;
}

static int run_expiry(struct job *job, void *store, struct error *error)
{
	uint64_t cutoff = container_of(job, struct store_thread, expiry)->cutoff;

	return archive_expire(store, cutoff) ||
	       watch_expire(store, cutoff, clock_read(CLOCK_REALTIME));
}

static void expire(struct timer *timer)
{
	struct store_thread *thread = container_of(timer, struct store_thread, expiry_timer);

	job_submit(&thread->jobs, &thread->expiry);
}

static void on_expired(struct job *job)
{
	struct store_thread *thread = container_of(job, struct store_thread, expiry);
	uint64_t interval = MIN(thread->retention ? thread->retention : NEVER, MINUTE);

	timer_set(&thread->expiry_timer, job->rc ? BETWEEN_EXPIRIES : interval, expire);
}

void store_thread_set_retention(struct store_thread *thread, uint64_t retention)
{
	thread->retention = retention;
	expire(&thread->expiry_timer);
}

void store_thread_start(struct store_thread *thread, const char *directory)
{
	*thread = (struct store_thread){
		.jobs = { .context = &thread->store, .wrapper = run_job, .changed = on_changed },
		.lock.run = run_lock,
		.check.run = run_check,
		.checkpoint.run = run_checkpoint,
		.expiry = { .prepare = prepare_expiry, .run = run_expiry, .done = on_expired },
	};
	store_init(&thread->store, directory);
	thread->file = *thread->store.directory ? thread->store.file : NULL;
	error_format(&thread->jobs.blocked_error,
		     "the store %.300s cannot be used: the disk does not answer",
		     thread->store.file);
	job_thread_start(&thread->jobs, "warmwire-store");
	/* A job of its own, so that @taken is known even if the disk takes no writes. */
	job_submit(&thread->jobs, &thread->lock);
	on_timer(&thread->timer);
	job_thread_wait(&thread->jobs);
}

void store_thread_stop(struct store_thread *thread)
{
	timer_cancel(&thread->timer);
	job_thread_stop(&thread->jobs);
	timer_cancel(&thread->expiry_timer);
	store_free(&thread->store);
	latest_list_free(&thread->latest);
	standing_free(&thread->standing);
}
