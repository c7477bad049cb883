/* warmwire-socket: the worker for TCP and UDP. */
#include "transports/socket/sockets.h"
#include "transports/worker.h"

int main(void)
{
	static const struct burst_ops *const offered[TRANSPORT_COUNT] = {
		[TRANSPORT_TCP] = &tcp_ops,
		[TRANSPORT_UDP] = &udp_ops,
	};

	return worker_main(offered);
}
