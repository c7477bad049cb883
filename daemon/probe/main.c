/* warmwire-probe: reads the ports of one network namespace, and the host's tasks, when asked. */
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/cpulist.h"
#include "common/protocol.h"
#include "host/ports/sampler.h"
#include "host/tasks.h"

static json_object *answer(json_object *message, struct probe_board *board, struct census *census)
{
	auto_struct(probe_request) request = { 0 };
	json_object *reply = json_new_object();
	struct error ignored;
	char mounted[32];
	cpu_set_t cpus;

	from_json(probe_request, message, &request);
	cpuset_move_to(or_empty(request.housekeeping));
	snprintf(mounted, sizeof(mounted), "/proc/self/fd/%d", PROBE_SYSFS_FD);
	if (request.census && !cpuset_parse(or_empty(request.census_cpus), &cpus, &ignored))
		json_put(reply, "tasks", census_update(census, or_empty(request.procfs), &cpus));
	sampler_sample(request.elsewhere ? mounted : or_empty(request.sysfs), &request, board,
		       json_put(reply, "settings", json_new_object()));
	return reply;
}

int main(void)
{
	static struct census census;
	struct probe_board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
					 WORKER_SCOREBOARD_FD, 0);
	struct error error;
	int rc = 0;

	if (board == MAP_FAILED) {
		fputs(PROBE_PROGRAM " is started by warmwired, not by hand\n", stderr);
		return 2;
	}
	while (!rc || rc == -EAGAIN) {
		auto_json json_object *request = NULL;

		poll(&(struct pollfd){ .fd = WORKER_CONTROL_FD, .events = POLLIN }, 1, -1);
		rc = protocol_receive(WORKER_CONTROL_FD, &request, &error);
		if (!rc)
			rc = protocol_send(WORKER_CONTROL_FD, OP_SAMPLE,
					   answer(request, board, &census));
		else if (rc == -EPROTO)
			protocol_send_fault(WORKER_CONTROL_FD, error.message);
	}
	/* Threads may still hang in a driver. */
	_exit(rc == -EPIPE ? EXIT_SUCCESS : EXIT_FAILURE);
}
