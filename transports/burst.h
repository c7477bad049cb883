/*
 * The table of operations that a transport fills in. A transport only moves messages: pacing,
 * counting, verifying, timing and threads are the worker's, and the same for all.
 */
#pragma once

#include <poll.h>

#include "common/end_messages.h"
#include "transports/accelerator.h"
#include "transports/flow_ports.h"
#include "transports/message.h"
#include "transports/pool.h"
#include "transports/trace.h"

/* One end of one set of connections. */
struct run {
	const struct burst_ops *ops;
	enum transport transport;
	enum role role;
	unsigned int revision; /* see struct transport_facts */
	struct settings settings;
	uint64_t token;
	bool trial;          /* a short run, where precision counts for more than thrift */
	unsigned int batch;  /* set by open: what settings.batch comes to */
	unsigned int train;  /* likewise, if not 0: the most messages that a paced sender gathers */
	enum memory_way way; /* open may find a better one than a staged copy */
	struct error staged_because; /* if it is; a clause */
	char *sysfs;
	struct pci_place nic;
	bool headless;        /* likewise: a message's header is not where its body is */
	bool long_echoes;     /* set by the receiver's open and the sender's connect, if both can */
	struct pollfd probes; /* set by open, if the control thread is to answer them */
	struct port_plan ports; /* from open on */
	struct stream *streams; /* from start on */
	bool traced; /* from open on: routes are wanted. Connect clears it if there can be none */
	struct pollfd trace_input; /* set by connect, if trace->collect is to be called */
	int answers_fd;            /* see run_hear() */
	struct pollfd events;      /* set by connect, if take_events is to be called */
	struct scoreboard *board;
	void *state; /* the transport's */
};

/* One stream's share of a run. Only its thread touches it. */
struct lane {
	const struct run *run;
	unsigned int index;
	struct share flows;
	uint64_t tag;         /* of the first flow */
	size_t largest_burst; /* bytes, when sending */
	uint64_t nap;         /* for want of a descriptor: the longest sleep; else 0 */
	uint64_t holdoff;     /* a spinning receiver waits so long after an empty poll */
	char *staged;         /* if not NULL, what to send: the messages of a burst, back to back */
	bool starved;         /* the last receive had no buffer, since all were in use */
	uint64_t dscp;        /* see lane_saw_class(); the control thread takes it */
	bool called;          /* see run_call() */
	struct tally *tally;
	struct pool pool;
	void *state; /* the transport's, and freed with the lane */
};

/* Consecutive messages of one flow. Only a divisible transport is ever given part of one. */
struct burst {
	unsigned int turn; /* which of the lane's flows */
	uint64_t sequence; /* of the first, within that flow */
	bool echo;         /* the first asks for one */
	size_t offset;     /* bytes of the first that went out before */
	size_t bytes;
};

/* Consecutive messages that arrived. They are held until released, which happens in order. */
struct span {
	uint64_t sequence; /* of the first */
	size_t offset;     /* bytes of the first that came before */
	size_t bytes;
	uint64_t messages; /* that end here */
	const char *data;  /* NULL if the payload was never copied in */
	void *buffer;      /* what the transport needs to release them */
	unsigned int turn; /* which of the lane's flows */
};

/* The message that an echo answers. */
struct message_id {
	unsigned int turn;
	uint64_t sequence;
};

/*
 * From a reliable transport's send: this flow has no room, or is broken, and others may be better
 * off. It forfeits what it was offered, so that they keep their shares of the rate and get no more.
 * At full rate the thread waits for room once all of its flows have said so, and a thread with one
 * flow always does.
 */
#define FLOW_BLOCKED (-4096)

/* Likewise, but it is sound and will soon be back, so its turn and its credit go to the next. */
#define FLOW_ABSENT (-4097)

/* In place of a descriptor: something has turned up already. */
#define DO_NOT_SLEEP (-1)

/* Likewise: there is nothing to wait on, so look again after lane->nap. */
#define TAKE_A_NAP (-2)

#define MAX_SPANS 2048
#define MAX_ECHOES 64

struct delivery {
	unsigned int count;
	struct span span[MAX_SPANS];
};

/* For probes of the MTU, in bytes of an IP packet. Called by the control thread; none may wait. */
struct probe_ops {
	bool on_flows; /* they have the ports of a flow, and not their own */
	/* The largest packet that this end would send to the other; 0 if it cannot probe. */
	unsigned int (*mtu)(const struct run *run);
	void (*send)(const struct run *run, unsigned int flow, unsigned int size);
	/* Returns the size of a probe that has been answered, or 0 if there are no more. */
	unsigned int (*collect)(const struct run *run);
	/* At a receiver, when run->probes is ready. */
	void (*answer)(const struct run *run);
};

/* For tracing the routes of a sender's flows. Called by the control thread; none may wait. */
struct trace_ops {
	/* Sends a packet with the flow's own addresses, ports and class, and the probe's TTL. */
	void (*send)(const struct run *run, struct trace_probe probe);
	/* When run->trace_input is ready. Any thread may call run_hear() instead. */
	void (*collect)(const struct run *run);
};

struct burst_ops {
	/*
	 * Called by the control thread. @request and @reply are those of the protocol step of the
	 * same name. The first call of a run is locate and the last is close, whatever fails.
	 */
	int (*locate)(struct run *run, const struct end_request *request, struct end_reply *reply,
		      struct error *error);
	int (*open)(struct run *run, const struct end_request *request, struct end_reply *reply,
		    struct error *error);
	int (*connect)(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		       struct error *error);
	/*
	 * Optional, before connect and at each tick, for ends that must talk and have no way of
	 * their own. @heard is what the other has put in a reply's introduction since, or NULL.
	 */
	int (*introduce)(struct run *run, json_object *heard, struct end_reply *reply,
			 struct error *error);
	/* Why nothing arrives. What happened before @since did not keep it from arriving. */
	void (*diagnose)(struct run *run, uint64_t since, struct error *finding);
	void (*close)(struct run *run);
	/* Updates the control thread's counts, and fails if the run has broken. */
	int (*inspect)(struct run *run, struct error *error);
	/* Optional: when run->events is ready between two steps. */
	void (*take_events)(struct run *run);
	/* Optional, in a trial: the CPU on which the flow's last packet came in; negative if none.
	 */
	int (*interrupt_cpu)(const struct run *run, unsigned int flow);
	/* Optional: pushes out what a stopped sender holds. */
	void (*flush)(struct run *run);
	/* Optional: a reading of a port that only this process can see; NULL if there is none. */
	struct port_report *(*read_port)(void);
	bool opens_gpu;                /* open calls run_open_gpu(), which is else done before it */
	const struct probe_ops *probe; /* optional */
	const struct trace_ops *trace; /* optional */

	/* Called by a stream's thread. After prepare none of these blocks, locks or allocates. */
	int (*prepare)(struct lane *lane, struct error *error);
	/* Returns the bytes accepted; 0 to wait for room and be offered the same; or FLOW_BLOCKED.
	 */
	ssize_t (*send)(struct lane *lane, const struct burst *burst, struct error *error);
	/* Returns how many came back. */
	int (*collect_echoes)(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			      struct error *error);
	/* Only with long echoes: fills in the parts of @trip, for one that has just come back. */
	void (*split_round_trip)(struct lane *lane, struct message_id echo,
				 struct round_trip *trip);
	/* Optional, for a sender: does on the lane's flows what run_call() was made for. */
	void (*attend)(struct lane *lane);
	/* Also answers echo requests and counts strays. Returns 0 only if nothing was waiting. */
	ssize_t (*receive)(struct lane *lane, struct delivery *delivery, struct error *error);
	void (*release)(struct lane *lane, const struct span *span);
	/* What to sleep on until something arrives or, if @for_room, until send may succeed. */
	struct pollfd (*descriptor)(struct lane *lane, bool for_room);
	/* Optional: the thread's last call, also if prepare failed. */
	void (*finish)(struct lane *lane);
};

static inline uint64_t lane_tag(const struct lane *lane, unsigned int turn)
{
	return lane->tag + ((uint64_t)(turn * lane->flows.step) << TOKEN_BITS);
}

/* Which of the lane's flows has @tag; lane->flows.count or more if none has. */
static inline unsigned int lane_turn(const struct lane *lane, uint64_t tag)
{
	if ((tag & ~TAG_ECHO) == lane->tag)
		return 0;
	return tag_token(tag) == tag_token(lane->tag) ? share_turn(lane->flows, tag_flow(tag))
						      : lane->flows.count;
}

static inline struct flow_score *lane_score(const struct lane *lane, unsigned int turn)
{
	return &lane->run->board->flow[share_flow(lane->flows, turn)];
}

/* For a receiver: the IP traffic class with which one of the run's messages has arrived. */
static inline void lane_saw_class(struct lane *lane, uint8_t class)
{
	counter_set(&lane->dscp, 1 + (class >> 2));
}

static inline bool run_is_ping_pong(const struct run *run)
{
	return run->trial && run->settings.ping_pong;
}

/* As settings_turn(). A ping-pong would take too long over whole bursts to reach every flow. */
static inline uint64_t run_turn(const struct run *run)
{
	return run_is_ping_pong(run) ? run->settings.size
				     : settings_turn(&run->settings, run->transport);
}

/* If the end needs one. @nic is the function that will move the payload. */
static inline int run_open_gpu(const struct run *run, const struct pci_place *nic,
			       struct error *error)
{
	if (!settings_need_gpu(&run->settings, run->role))
		return 0;
	return accelerator_open(settings_gpu(&run->settings, run->role), run->sysfs, nic, error);
}

/* Whether received bytes are copied on to the GPU, which keeps their buffers for a while. */
static inline bool run_feeds_gpu(const struct run *run)
{
	return run->role == ROLE_RX && (run->settings.workload || run->way == WAY_STAGED);
}

/*
 * poll() for a step of the control thread. @fds needs room for one more. Returns -ETIMEDOUT, or
 * -ECANCELED if the daemon has something else to say.
 */
int run_wait(struct pollfd *fds, unsigned int count, uint64_t deadline);

/*
 * For a sender's control thread, since a flow's socket or queue is its thread's alone. That thread
 * wakes and calls attend, and then collect_echoes for a while, whether an echo is due or not.
 */
void run_call(const struct run *run, unsigned int flow);

/* Passes on the answer to a probe of a route, from any thread. It does not wait. */
void run_hear(const struct run *run, const struct trace_answer *answer);
