/*
 * A sender's connection for one flow. In a run that reconnects, it belongs to the flow's thread
 * from the start step on. In any other, it is made once, and the control thread looks into it.
 */
#pragma once

#include "transports/socket/sockets.h"

enum connection_state {
	CONNECTION_CLOSED,
	CONNECTION_DIALLING,
	CONNECTION_GREETED, /* the hello has yet to be acknowledged */
	CONNECTION_OPEN,
	CONNECTION_CLOSING, /* for a probe, once the receiver has read all */
};

/* Packets on the wire, however many TSO made of one. Each count includes the next. */
struct segment_counts {
	uint64_t sent, retransmitted;
	uint64_t needless; /* the receiver had them already */
};

struct connection {
	const struct run *run;
	unsigned int flow;
	int fd; /* lasts through all of the flow's connections, and so holds its port */
	enum connection_state state;
	uint32_t watched;  /* the events for which it is in its thread's poller */
	uint64_t position; /* in the flow's bytes, over all of its connections */
	uint64_t resumed;  /* the position at which this connection began */
	uint64_t settled;  /* the position when all was last seen to be acknowledged */
	uint64_t dialled;  /* when */
	uint64_t moved;    /* when it last changed state, or was seen not to be stuck */
	uint64_t worked;   /* when the flow was last seen to carry data, or to have none to carry */
	bool suspect;      /* it has failed, and has carried nothing since */
	uint64_t delivered;  /* not 0 once the flow has got a full segment's worth through */
	uint64_t lost_large; /* not 0 if it failed when only its hello had got through */

	/* Of the route. A TTL of 0 is none. */
	uint64_t ordered;           /* by the control thread: the serial, and 8 bits of TTL */
	struct trace_probe waiting; /* for the ports to be free */
	struct trace_probe probe;   /* which the SYN of this connection is */

	/* The kernel's counts for this connection, when they were last read. */
	uint64_t acknowledged;
	struct segment_counts last;
	struct segment_counts total; /* over all of the flow's connections; for any thread */
	uint64_t sending_us, limited_us;
};

/* Binds to the flow's port, which comes back in *@port, and begins to connect. */
int connection_create(struct connection *connection, const struct run *run, unsigned int flow,
		      uint16_t *port, struct error *error);

/* Call when dialling has ended. Says hello, or closes and returns why dialling has failed. */
int connection_greet(struct connection *connection);

/* Likewise, where the SYN may have been a probe, or the next is to be one. */
void connection_dialled(struct connection *connection);

/* Whether a connection that is not yet open has become so. */
bool connection_opens(struct connection *connection);

/* Sets whether its thread's poller also tells of room. */
void connection_watch_room(struct connection *connection, bool wanted);

/* After an error of a send or recv. Unless it was closing, what it still holds is lost. */
void connection_end(struct connection *connection);

/* Call every second. Updates the flow's score and, if the run does so, connects it again. */
void connection_tend(struct connection *connection, uint64_t now);

/* For a trial's control thread: adds to COUNT_SENDING_NS and COUNT_WINDOW_FULL_NS. */
void connection_count_window(struct connection *connection, struct tally *tally);

/* For the control thread, and for the flow's: passes on the order for a probe. */
void connection_order_probe(struct connection *connection, struct trace_probe probe);
struct trace_probe connection_take_order(struct connection *connection);

/* Gives up the connection without loss, and makes the next with @probe for its SYN. */
void connection_probe(struct connection *connection, struct trace_probe probe);

/* Why it makes no progress, if it knows. Returns whether that is about the MTU. For any thread. */
bool connection_diagnose(const struct connection *connection, struct error *finding);

/* So far, by the kernel's count. For any thread. */
uint32_t tcp_retransmits(int fd);
