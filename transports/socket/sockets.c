#include "transports/socket/sockets.h"

#include <sys/epoll.h>

/* What may be on its way to the GPU while more is received. */
#define HELD_FOR_GPU (8 * MIB)
#define MOST_HELD 256

int sockets_locate(struct run *run, const struct end_request *request, struct end_reply *reply,
		   struct error *error)
{
	struct sockets *sockets = must_calloc(1, sizeof(*sockets));

	sockets->listener = sockets->probes = -1;
	memset(sockets->poller, -1, sizeof(sockets->poller));
	memset(sockets->pipe, -1, sizeof(sockets->pipe));
	run->state = sockets;
	return site_locate(&sockets->site, request, reply, error);
}

void sockets_close_flows(const struct run *run)
{
	struct sockets *sockets = run->state;

	for (unsigned int i = 0; sockets->flow && i < settings_flows(&run->settings); i++)
		fd_close(&sockets->flow[i]);
}

void sockets_close(struct run *run)
{
	struct sockets *sockets = run->state;

	fd_close(&sockets->listener);
	fd_close(&sockets->probes);
	sockets_close_flows(run);
	for (unsigned int i = 0; i < MAX_STREAMS; i++) {
		fd_close(&sockets->poller[i]);
		fd_close(&sockets->pipe[i][0]);
		fd_close(&sockets->pipe[i][1]);
	}
	free(sockets->flow);
	free(sockets);
}

void sockets_release(struct lane *lane, const struct span *span)
{
	pool_release(&lane->pool, span->buffer);
}

struct pollfd sockets_descriptor(struct lane *lane, bool for_room)
{
	return (struct pollfd){ .fd = lane_socket(lane),
				.events = for_room ? POLLIN | POLLOUT : POLLIN };
}

void sockets_open(struct run *run, uint64_t automatic)
{
	struct sockets *sockets = run->state;
	const struct settings *settings = &run->settings;
	uint64_t wanted = settings->batch == BATCH_AUTO ? automatic : settings->batch;
	bool in_pieces = message_footprint(settings->size) < settings->size;

	sockets->flow = must_resize(sockets->flow, settings_flows(settings), sizeof(int));
	memset(sockets->flow, -1, settings_flows(settings) * sizeof(int));
	run->batch = in_pieces ? 1 : clamp_u64(wanted, 1, LARGEST_BURST / settings->size);
}

int sockets_create(const struct run *run, int type, struct error *error)
{
	const struct sockets *sockets = run->state;
	int family = sockets->site.address.any.sa_family, class = (int)run->settings.dscp << 2;
	auto_close int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return error_from_errno(error, "cannot create a socket");
	if ((family == AF_INET ? socket_set(fd, IPPROTO_IP, IP_TOS, class)
			       : socket_set(fd, IPPROTO_IPV6, IPV6_TCLASS, class)) < 0)
		return error_from_errno(error, "cannot set the traffic class");
	return fd_take(&fd);
}

int sockets_bind(const struct run *run, int fd, uint16_t *port, struct error *error)
{
	const struct sockets *sockets = run->state;
	union address address = sockets->site.address;
	socklen_t length = address_length(&address);

	address_set_port(&address, *port);
	if (bind(fd, &address.any, length) < 0 || getsockname(fd, &address.any, &length) < 0)
		return error_from_errno(error, "cannot bind to %s",
					address_format_with_port(&address).text);
	*port = address_port(&address);
	return 0;
}

int sockets_bind_flow(const struct run *run, int fd, unsigned int flow, uint16_t *port,
		      struct error *error)
{
	unsigned int tries = 0;

	if (*port)
		return sockets_bind(run, fd, port, error);
	while ((*port = port_plan_next(&run->ports, flow, &tries))) {
		int rc = sockets_bind(run, fd, port, error);

		if (rc != -EADDRINUSE)
			return rc;
	}
	return error_set(error, EADDRINUSE,
			 "all ports of net.ipv4.ip_local_port_range are taken; use fewer flows");
}

int sockets_dial_datagrams(const struct run *run, const union address *far, unsigned int flow,
			   uint16_t *port, struct error *error)
{
	auto_close int fd = sockets_create(run, SOCK_DGRAM, error);

	if (fd < 0 || sockets_bind_flow(run, fd, flow, port, error) < 0)
		return -EIO;
	/* The kernel's label differs from socket to socket, and so would a flow's route. */
	socket_set(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0);
	if (connect(fd, &far->any, address_length(far)) < 0)
		return error_from_errno(error, "cannot send to %s",
					address_format_with_port(far).text);
	return fd_take(&fd);
}

static int watch_flow(const struct lane *lane, int change, unsigned int turn, uint32_t events)
{
	return epoll_ctl(lane_poller(lane), change, flow_socket(lane, turn),
			 &(struct epoll_event){ events, { .u32 = turn } });
}

int lane_watch_flows(struct lane *lane, struct error *error)
{
	struct sockets *sockets = lane->run->state;
	int rc;

	if (lane->flows.count == 1)
		return 0;
	rc = sockets->poller[lane->index] = epoll_create1(EPOLL_CLOEXEC);
	for (unsigned int turn = 0; turn < lane->flows.count && rc >= 0; turn++)
		rc = watch_flow(lane, EPOLL_CTL_ADD, turn, EPOLLIN);
	return rc < 0 ? error_from_errno(error, "cannot watch %u flows", lane->flows.count) : 0;
}

void lane_watch_room(const struct lane *lane, unsigned int turn, bool wanted)
{
	watch_flow(lane, EPOLL_CTL_MOD, turn, wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void sockets_announce(const struct run *run, uint16_t port, struct end_reply *reply)
{
	const struct sockets *sockets = run->state;
	union address address = sockets->site.address;

	address_set_port(&address, port);
	reply->endpoint = endpoint_at(&address);
	reply->endpoint.long_echoes = run->long_echoes;
}

int lane_make_pool(struct lane *lane, size_t count, size_t size, struct error *error)
{
	if (run_feeds_gpu(lane->run))
		return pool_init(&lane->pool, count + clamp_u64(HELD_FOR_GPU / size, 2, MOST_HELD),
				 size, POOL_PINNED, error);
	return pool_init(&lane->pool, count, size,
			 lane->run->settings.rate == RATE_MAX ? POOL_HUGE : POOL_PLAIN, error);
}

char *frames_create(struct lane *lane, struct error *error)
{
	size_t size = lane->run->settings.size, footprint = message_footprint(size);
	size_t count = lane->largest_burst / size;
	char *frames;

	if (lane->staged)
		return lane->staged;
	if (lane_make_pool(lane, 1, count * footprint, error) < 0)
		return NULL;
	frames = pool_take(&lane->pool)->data;
	message_fill(frames, size, lane->run->token);
	for (size_t i = 1; i < count; i++)
		memcpy(frames + i * footprint, frames, footprint);
	return frames;
}
