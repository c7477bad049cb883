#include "daemon/paths/shared_workers.h"

#include <sys/queue.h>
#include <sys/resource.h>

#include "config/config.h"
#include "host/placement.h"

/* The most that an end has open: a socket for each flow, again while they reconnect, and its own.
 */
#define DESCRIPTORS_OF_END (2 * MOST_SHARED_FLOWS + 16)

struct shared_worker {
	const char *program;
	char netns[NAME_SIZE];
	struct child *process;
	struct child_listener listener;
	LIST_ENTRY(shared_worker) link;
};

static LIST_HEAD(, shared_worker) workers;

static void worker_end(struct shared_worker *worker)
{
	LIST_REMOVE(worker, link);
	child_end(worker->process);
	free(worker);
}

/* Its ends have been told. */
static void worker_failed(struct child_listener *listener, enum failure_kind kind,
			  const char *cause)
{
	worker_end(container_of(listener, struct shared_worker, listener));
}

static bool has_room(const struct shared_worker *worker)
{
	unsigned int ends = child_count_ends(worker->process);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return ends < MOST_SHARED_ENDS && ends < limit.rlim_cur / DESCRIPTORS_OF_END &&
	       child_takes_ends(worker->process);
}

static struct shared_worker *find_or_start(const char *program, const char *netns,
					   struct error *error)
{
	struct shared_worker *worker;

	LIST_FOREACH(worker, &workers, link)
		if (!strcmp(worker->program, program) && !strcmp(worker->netns, netns) &&
		    has_room(worker))
			return worker;
	worker = must_calloc(1, sizeof(*worker));
	worker->program = program;
	text_copy(worker->netns, sizeof(worker->netns), netns);
	worker->listener.failed = worker_failed;
	worker->process = child_start_shared(program, netns, &worker->listener, error);
	if (!worker->process) {
		free(worker);
		return NULL;
	}
	LIST_INSERT_HEAD(&workers, worker, link);
	return worker;
}

static void end_empty_workers(void)
{
	for (struct shared_worker *worker = LIST_FIRST(&workers), *next; worker; worker = next) {
		next = LIST_NEXT(worker, link);
		if (!child_count_ends(worker->process))
			worker_end(worker);
	}
}

struct child *shared_worker_join(const char *program, const char *netns, void **board, size_t size,
				 struct child_listener *listener, struct error *error)
{
	struct shared_worker *worker = find_or_start(program, netns, error);
	struct child *end =
		worker ? child_add_end(worker->process, board, size, listener, error) : NULL;

	if (!end)
		end_empty_workers();
	return end;
}

void shared_worker_leave(struct child *end)
{
	child_end(end);
	end_empty_workers();
}
