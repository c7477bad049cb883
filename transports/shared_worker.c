/*
 * A worker for many slow ends. Each has its own control socket, scoreboard and control thread, so a
 * step that waits holds up no other end.
 */
#include <unistd.h>

#include "common/packet.h"
#include "common/thread.h"
#include "transports/worker.h"

struct new_end {
	const struct worker_process *process;
	int control, scoreboard;
};

static void *serve_end(void *argument)
{
	auto_free struct new_end *end = argument;

	worker_serve(end->process, end->control, end->scoreboard);
	close(end->control);
	return NULL;
}

static void refuse_end(struct packet *packet, const char *cause)
{
	if (packet->count)
		protocol_send_fault(packet->fds[0], cause);
	for (size_t i = 0; i < packet->count; i++)
		close(packet->fds[i]);
}

static void start_end(const struct worker_process *process, struct packet *packet)
{
	struct new_end *end;
	struct error error;
	pthread_t thread;

	if (packet->count < 2) {
		refuse_end(packet, "the worker has too many open files");
		return;
	}
	end = must_calloc(1, sizeof(*end));
	*end = (struct new_end){ process, packet->fds[0], packet->fds[1] };
	if (!thread_start(&thread, "warmwire-end", serve_end, end, &error)) {
		pthread_detach(thread);
		return;
	}
	refuse_end(packet, error.message);
	free(end);
}

int shared_worker_main(const struct burst_ops *const offered[TRANSPORT_COUNT])
{
	struct worker_process process = { .offered = offered, .shared = true };
	struct packet packet = { .data = &(char){ 0 }, .size = 1 };

	if (worker_init(&process) < 0)
		return 2;
	while (!packet_receive(WORKER_CONTROL_FD, &packet))
		start_end(&process, &packet);
	/* The daemon is gone, and the ends still use @process. */
	_exit(EXIT_SUCCESS);
}
