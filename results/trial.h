/* One timed run of a cell: what it measured, and how far that can be trusted. */
#pragma once

#include "common/gpu_use.h"
#include "common/shape.h"
#include "common/transport.h"
#include "results/causes.h"
#include "results/measures.h"

/* From best to worst. */
enum wire { WIRE_LOCAL, WIRE_CROSSED, WIRE_UNKNOWN, WIRE_NOT_CROSSED, WIRE_COUNT };

enum drop_place { DROP_SOCKET, DROP_RING, DROP_PORT, DROP_QDISC, DROP_UNEXPLAINED, DROP_PLACES };

/* What kept a trial from going faster. */
enum bottleneck {
	LIMITED_BY_UNKNOWN,
	LIMITED_BY_TARGET_RATE,
	LIMITED_BY_WIRE,
	LIMITED_BY_GPU,
	LIMITED_BY_PCIE,
	LIMITED_BY_RECEIVER_CPU,
	LIMITED_BY_SENDER_CPU,
	LIMITED_BY_WINDOW,
	LIMITED_BY_RECEIVER_NIC,
	BOTTLENECK_COUNT
};

enum polling { POLLING_SLEEP, POLLING_SPIN, POLLING_MIXED, POLLING_COUNT };

extern const char *const wire_names[WIRE_COUNT],
	*const drop_place_names[DROP_PLACES], *const bottleneck_names[BOTTLENECK_COUNT],
						      *const polling_names[POLLING_COUNT];

/* What "auto" became. */
struct resolved {
	uint64_t batch, rx_queues, depth, operand_bytes, fft_batch;
	enum polling poll;
	char *tx_memory, *rx_memory, *math_mode;
	struct gpu_use *tx_gpu, *rx_gpu; /* NULL for an end without one */
};

struct thread_load {
	struct optional cpu;
	enum role role;
	enum polling poll;
	double busy_ratio, useful_ratio;
};

/* Where it ran. A cell has that of its typical trial. */
struct setup {
	struct resolved resolved;
	LIST_OF(struct thread_load) cpus;
};

struct port_name {
	char *host, *netns, *device;
};

struct trial_port {
	enum role role;
	struct port_name name;
	double link_errors;
	char *rises; /* JSON: how far its counters rose, which is only ever shown */
};

/* Of one flow: messages, or TCP's packets and its retransmits. */
struct flow_loss {
	uint64_t sent, lost;
};

struct flow_losses {
	size_t count;
	struct flow_loss *item;
};

/* What Warmwire's own workers counted. */
struct trial_counts {
	uint64_t sent_messages, received_messages, sent_bytes, received_bytes;
	uint64_t reordered_messages, duplicate_messages, lost_messages, strays;
	struct optional corrupt_messages, unanswered_echoes, gpu_calls;
	double retransmits;
	uint64_t sent_packets;    /* of which those are a share */
	struct flow_losses flows; /* only of several, and if the link has lost something */
	uint64_t drops[DROP_PLACES];
	LIST_OF(struct trial_port) ports;
};

struct search_probe {
	double offered_bps, throughput_bps;
	uint64_t sent_messages, lost_messages;
};

/* Of a search for the loss-free rate: the lowest rate that lost messages, and every try. */
struct search_log {
	double lossy_bps;
	LIST_OF(struct search_probe) probes;
};

struct trial {
	uint64_t started; /* wall clock */
	double seconds, window_seconds;
	enum status status;
	char *error;   /* why it has no number */
	bool declined; /* a peer would not take part */
	unsigned int flags;
	struct notes notes;
	enum wire wire;
	enum bottleneck limited_by; /* BOTTLENECK_COUNT if what was read is no trial */
	struct measured measures;

	/* These are NULL where they do not apply. */
	struct trial_counts *counts;
	struct setup *setup;
	struct search_log *search;
	struct trial *discarded; /* the try before it, which the host disturbed */
};

struct trials {
	size_t count;
	struct trial *item;
};

DECLARE_SHAPE(setup);
DECLARE_SHAPE(trial_port);
DECLARE_SHAPE(trial);

/* One of which nothing is known yet. */
struct trial trial_make(uint64_t started);
struct trial trial_make_failed(uint64_t started, const char *error);

/* Adds a note. A @cause that is a flag is raised, and the status follows. */
void trial_note(struct trial *trial, unsigned int cause, const char *format, ...) printf_like(3, 4);

static inline bool trial_has(const struct trial *trial, enum flag flag)
{
	return trial->flags & 1U << flag;
}

static inline double trial_measure(const struct trial *trial, enum measure_id id)
{
	return measured_get(&trial->measures, id);
}

/* One for each of @count paths that were to run together. */
struct trials trials_make_failed(size_t count, uint64_t started, const char *error, bool declined);

void trials_free(struct trials *trials);

bool port_name_equal(const struct port_name *a, const struct port_name *b);
