/* TCP's connections as a whole: making them, and looking into them. */
#pragma once

#include "transports/socket/sockets.h"

/*
 * A poller's event has the turn of a flow in the low half of its u64. The high half is 0, or one
 * more than the descriptor of a new connection for that flow.
 */
#define EVENT_OF_LISTENER UINT32_MAX

static inline int event_newcomer(uint64_t event)
{
	return (int)(event >> 32) - 1;
}

/* These fit struct burst_ops. */
int tcp_open(struct run *run, const struct end_request *request, struct end_reply *reply,
	     struct error *error);
int tcp_connect(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		struct error *error);
int tcp_inspect(struct run *run, struct error *error);
void tcp_flush(struct run *run);
void tcp_diagnose(struct run *run, uint64_t since, struct error *finding);
void tcp_close(struct run *run);

/* For either end. What a listener accepts inherits its options. */
int tcp_socket(const struct run *run, struct error *error);

/* epoll_ctl() for the socket of @flow, if its thread has a poller. */
int tcp_watch(const struct run *run, int change, unsigned int flow, uint32_t events);

/* In a run that reconnects: accepts a connection, and offers it to its flow's thread. */
void tcp_admit(const struct run *run);

/* Puts @fd in the place of the flow's last connection. Returns where in its bytes it goes on. */
uint64_t tcp_adopt(const struct run *run, unsigned int flow, int fd);

static inline bool run_reconnects(const struct run *run)
{
	return ((const struct sockets *)run->state)->reconnects;
}

/* Whether throughput counts for more than promptness. */
static inline bool tcp_is_bulk_transfer(const struct run *run)
{
	return run->settings.rate == RATE_MAX && !run_is_ping_pong(run);
}
