/*
 * Work that may block or take long, done one job at a time on a thread apart from the event loop.
 * The queue belongs to the loop, and only a job's run() is called on the thread. While that runs,
 * the job's data is the thread's alone. json-c's reference counts are not atomic, so that data may
 * share no json_object with the loop.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "common/error.h"
#include "daemon/loop/loop.h"

#define MAX_QUEUED_JOBS 1024

struct job;
typedef int job_run_fn(struct job *job, void *context, struct error *error);
typedef void job_fn(struct job *job);

/* Starts zeroed, inside its owner. The thread is idle during prepare(), and done() after a run. */
struct job {
	job_fn *prepare; /* optional: when its turn has come */
	job_run_fn *run;
	job_fn *done;    /* optional; never called from within job_submit() or job_offer() */
	job_fn *destroy; /* for job_release() */

	/* For done(). After a timeout run() may still be at work, so its data is out of bounds. */
	int rc;
	struct error error;
	bool timed_out;

	atomic_bool cancelled;  /* for run(): nobody will take the result */
	atomic_bool committing; /* from run(): it may be too late to cancel what it writes */

	struct job_thread *thread;
	bool queued, released;
	uint64_t deadline; /* for its turn; 0 if it has none */
	TAILQ_ENTRY(job) link;
};

struct job_thread {
	/* Set by the caller, and all optional. */
	void *context;
	job_run_fn *wrapper;                        /* is called in place of each job's run() */
	void (*changed)(struct job_thread *thread); /* a job has ended, or the thread is blocked */
	struct error blocked_error;                 /* what jobs fail with in that case */

	uint64_t blocked_since; /* 0 unless a job has used no CPU time for two seconds */

	TAILQ_HEAD(, job) jobs;
	size_t count;
	struct job *running;
	int rc;
	struct error error;
	pthread_t id;
	sem_t start, finished;
	int event;
	struct watch watch;
	struct timer timer;
	uint64_t cpu_time;
	unsigned int idle_checks;
};

void job_thread_start(struct job_thread *thread, const char *name);

/* For the daemon's start and exit: returns once the queue is empty, or the thread is blocked. */
void job_thread_wait(struct job_thread *thread);

/* Finishes all jobs first, however long that takes. */
void job_thread_stop(struct job_thread *thread);

/*
 * For the daemon's own jobs, whose number is bounded: never refused, and never timed out. Does
 * nothing to a job that is queued already. One that is running will run again.
 */
void job_submit(struct job_thread *thread, struct job *job);

/*
 * For work that a client waits for. Fails, with job->error set, if the queue is full or the thread
 * is blocked. The job times out, with -EIO, if the thread blocks or its turn is too long in coming.
 */
int job_offer(struct job_thread *thread, struct job *job);

/* Cancels the job, and calls destroy() as soon as the thread does not have it. Takes NULL. */
void job_release(struct job *job);
