/* warmwire-socket: the worker for TCP and UDP. */
#include "transports/socket/sockets.h"
#include "transports/worker.h"

int main(int argc, char **argv)
{
	static const struct burst_ops *const offered[TRANSPORT_COUNT] = {
		[TRANSPORT_TCP] = &tcp_ops,
		[TRANSPORT_UDP] = &udp_ops,
	};

	if (argc == 2 && !strcmp(argv[1], WORKER_SHARED_FLAG))
		return shared_worker_main(offered);
	return worker_main(offered);
}
