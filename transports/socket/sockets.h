/* What TCP and UDP have in common: a socket per flow, and frames laid out for sending. */
#pragma once

#include "transports/frames.h"
#include "transports/site.h"

/* The most that one system call is given, whatever the batch. */
#define LARGEST_BURST (8 * MIB)

/* UDP's probes, between the control thread and that of their flow. Lengths are of payload. */
struct flow_probes {
	bool measured;   /* the receiver tells their length */
	uint64_t wanted; /* the length times MAX_FLOWS, plus the flow; 0 once it is sent */
	uint64_t flow;   /* of the latest; what returns on another is no evidence */
	uint64_t answered, taken;
	uint64_t length[8]; /* of the latest answers */
};

/* A run's state. Descriptors are -1 until opened. */
struct sockets {
	struct site site;
	union address far; /* the receiver, for a sender */
	int listener;
	int probes; /* TCP's */
	struct flow_probes flow_probes;
	int *flow; /* from open on; UDP's receiver has only the first of each stream */
	int poller[MAX_STREAMS]; /* see lane_watch_flows() */
	int pipe[MAX_STREAMS][2];
	struct connection *connections; /* a TCP sender's, for each flow */
	bool reconnects;                /* a TCP flow that breaks is connected again */
	uint32_t drops[MAX_STREAMS];    /* as the kernel last counted them */
	uint64_t refusal; /* the errno with which the network last turned a datagram back */
	uint64_t refused; /* and when */
};

extern const struct burst_ops tcp_ops, udp_ops;

static inline int lane_socket(const struct lane *lane)
{
	return ((const struct sockets *)lane->run->state)->flow[lane->index];
}

static inline int flow_socket(const struct lane *lane, unsigned int turn)
{
	return ((const struct sockets *)lane->run->state)->flow[share_flow(lane->flows, turn)];
}

/* -1 for a lane with one flow. */
static inline int lane_poller(const struct lane *lane)
{
	return ((const struct sockets *)lane->run->state)->poller[lane->index];
}

static inline int socket_set(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value));
}

/* These fit struct burst_ops. */
int sockets_locate(struct run *run, const struct end_request *request, struct end_reply *reply,
		   struct error *error);
void sockets_close(struct run *run);
void sockets_release(struct lane *lane, const struct span *span);
struct pollfd sockets_descriptor(struct lane *lane, bool for_room);

/* Begins the step, and sets run->batch. @automatic is the transport's own choice. */
void sockets_open(struct run *run, uint64_t automatic);

void sockets_close_flows(const struct run *run);

/* A non-blocking socket in the run's family and traffic class. */
int sockets_create(const struct run *run, int type, struct error *error);

/* Binds to the site's address. Port 0 is any, and the one taken comes back in *@port. */
int sockets_bind(const struct run *run, int fd, uint16_t *port, struct error *error);

/* Likewise, but port 0 is the first of @flow's own that is free. A receiver's is flow 0's. */
int sockets_bind_flow(const struct run *run, int fd, unsigned int flow, uint16_t *port,
		      struct error *error);

/* A UDP socket to @far, from the port of @flow, which comes back in *@port. */
int sockets_dial_datagrams(const struct run *run, const union address *far, unsigned int flow,
			   uint16_t *port, struct error *error);

/* If the lane has several flows, gives it an epoll of their input. An event's u32 is the turn. */
int lane_watch_flows(struct lane *lane, struct error *error);

/* Sets whether that also tells of room on one of them. */
void lane_watch_room(const struct lane *lane, unsigned int turn, bool wanted);

/* Puts the receiver's endpoint into the reply to open. */
void sockets_announce(const struct run *run, uint16_t port, struct end_reply *reply);

/* Buffers for a lane: huge pages pay at full rate, and would only waste memory below it. */
int lane_make_pool(struct lane *lane, size_t count, size_t size, struct error *error);

/* Lays out the messages of the lane's largest burst, back to back. NULL on failure. */
char *frames_create(struct lane *lane, struct error *error);
