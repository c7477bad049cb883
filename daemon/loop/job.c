#include "daemon/loop/job.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "common/cpulist.h"
#include "common/log.h"
#include "common/thread.h"

#define CHECK_INTERVAL (500 * MILLISECOND)

/* Counted and not timed, so that a process that was stopped as a whole does not seem blocked. */
#define IDLE_CHECKS_IF_BLOCKED 4

#define LONGEST_QUEUED (30 * SECOND)

static void *run_jobs(void *argument)
{
	struct job_thread *thread = argument;

	for (;;) {
		struct job *job;

		while (sem_wait(&thread->start) < 0)
			;
		job = thread->running;
		if (!job)
			return NULL;
		thread->error = (struct error){ 0 };
		thread->rc = (thread->wrapper ? thread->wrapper : job->run)(job, thread->context,
									    &thread->error);
		sem_post(&thread->finished);
		eventfd_write(thread->event, 1);
	}
}

static void dequeue(struct job *job)
{
	if (!job->queued)
		return;
	TAILQ_REMOVE(&job->thread->jobs, job, link);
	job->thread->count--;
	job->queued = false;
}

static void on_timer(struct timer *timer);

static void start_next(struct job_thread *thread)
{
	struct job *job = TAILQ_FIRST(&thread->jobs);
	cpu_set_t cpus;

	if (thread->running || !job)
		return;
	dequeue(job);
	thread->running = job;
	thread->idle_checks = 0;
	if (job->prepare)
		job->prepare(job);
	/* The loop moves away from the CPUs that carry traffic, and the thread follows it. */
	if (cpuset_of_thread(pthread_self(), &cpus))
		pthread_setaffinity_np(thread->id, sizeof(cpus), &cpus);
	sem_post(&thread->start);
	timer_set(&thread->timer, CHECK_INTERVAL, on_timer);
}

static int refuse(const struct job_thread *thread, struct job *job)
{
	if (thread->blocked_since)
		job->error = thread->blocked_error;
	else
		error_format(&job->error, "the store is busy: %zu requests are waiting for it",
			     thread->count);
	return job->rc = -EIO;
}

static struct job *first_overdue(const struct job_thread *thread)
{
	struct job *job = thread->running;

	if (thread->blocked_since && job->deadline && !job->cancelled)
		return job;
	TAILQ_FOREACH(job, &thread->jobs, link)
		if (job->deadline && (thread->blocked_since || job->deadline < clock_now()))
			break;
	return job;
}

/* A long job uses CPU time, and one that waits for a disk does not. */
static void check_progress(struct job_thread *thread)
{
	uint64_t before = thread->cpu_time;
	clockid_t clock;

	if (!pthread_getcpuclockid(thread->id, &clock))
		thread->cpu_time = clock_read(clock);
	thread->idle_checks = thread->cpu_time == before ? thread->idle_checks + 1 : 0;
	if (thread->idle_checks == IDLE_CHECKS_IF_BLOCKED && !thread->blocked_since) {
		thread->blocked_since = clock_now();
		if (thread->changed)
			thread->changed(thread);
	}
}

static void time_out_overdue(struct job_thread *thread)
{
	for (struct job *job; (job = first_overdue(thread));) {
		refuse(thread, job);
		dequeue(job);
		job->cancelled = job->timed_out = true;
		if (job->committing)
			error_prefix(&job->error, "the write has begun, and may yet be completed, "
						  "so look before you repeat it: ");
		job->done(job);
	}
}

static void collect(struct job_thread *thread)
{
	struct job *job = thread->running;
	eventfd_t ignored;

	if (eventfd_read(thread->event, &ignored) < 0)
		return;
	sem_wait(&thread->finished);
	timer_cancel(&thread->timer);
	thread->running = NULL;
	thread->blocked_since = 0;
	if (thread->changed)
		thread->changed(thread);
	if (job->released) {
		job->destroy(job);
	} else if (!job->timed_out) {
		job->rc = thread->rc;
		job->error = thread->error;
		if (job->done)
			job->done(job);
	}
	time_out_overdue(thread);
	start_next(thread);
}

static void on_event(struct watch *watch)
{
	collect(container_of(watch, struct job_thread, watch));
}

static void on_timer(struct timer *timer)
{
	struct job_thread *thread = container_of(timer, struct job_thread, timer);

	if (!thread->running) {
		start_next(thread);
		return;
	}
	timer_set(timer, CHECK_INTERVAL, on_timer);
	check_progress(thread);
	time_out_overdue(thread);
}

void job_thread_start(struct job_thread *thread, const char *name)
{
	struct error error;

	TAILQ_INIT(&thread->jobs);
	sem_init(&thread->start, 0, 0);
	sem_init(&thread->finished, 0, 0);
	thread->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->event < 0)
		error_format_errno(&error, "cannot start the thread %s", name);
	if (thread->event < 0 || thread_start(&thread->id, name, run_jobs, thread, &error) < 0) {
		log_daemon(LOG_CRIT, "%s", error.message);
		exit(EXIT_FAILURE);
	}
	watch_start(&thread->watch, thread->event, EPOLLIN, on_event);
}

static void wait_briefly(struct job_thread *thread)
{
	if (poll(&(struct pollfd){ thread->event, POLLIN, 0 }, 1, CHECK_INTERVAL / MILLISECOND) > 0)
		collect(thread);
	else
		on_timer(&thread->timer);
}

void job_thread_wait(struct job_thread *thread)
{
	for (start_next(thread); thread->running && !thread->blocked_since;)
		wait_briefly(thread);
}

void job_thread_stop(struct job_thread *thread)
{
	for (start_next(thread); thread->running;)
		wait_briefly(thread);
	sem_post(&thread->start);
	pthread_join(thread->id, NULL);
	timer_cancel(&thread->timer);
	watch_stop(&thread->watch);
	fd_close(&thread->event);
}

static void enqueue(struct job_thread *thread, struct job *job, uint64_t deadline)
{
	if (job->queued)
		return;
	job->thread = thread;
	job->deadline = deadline;
	job->queued = true;
	TAILQ_INSERT_TAIL(&thread->jobs, job, link);
	if (!thread->count++ && !thread->running)
		timer_set(&thread->timer, 0, on_timer);
}

void job_submit(struct job_thread *thread, struct job *job)
{
	enqueue(thread, job, 0);
}

int job_offer(struct job_thread *thread, struct job *job)
{
	if (thread->blocked_since || thread->count >= MAX_QUEUED_JOBS)
		return refuse(thread, job);
	enqueue(thread, job, clock_now() + LONGEST_QUEUED);
	return 0;
}

void job_release(struct job *job)
{
	if (!job)
		return;
	dequeue(job);
	job->cancelled = job->released = true;
	if (!job->thread || job->thread->running != job)
		job->destroy(job);
}
