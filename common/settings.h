/*
 * The settings of a run. Each is declared once, in settings.c, and that table drives the config
 * file, sweep requests, the command line, the protocol of ends and the reference page.
 */
#pragma once

#include "common/clock.h"
#include "common/flows.h"
#include "common/json.h"
#include "common/transport.h"
#include "common/units.h"
#include "common/workload.h"

#define MAX_STREAMS 64
#define MAX_FLOWS 1024
#define MIN_MESSAGE_SIZE 16
#define RATE_MAX 0
#define BATCH_AUTO 0
#define LAST_GPU 255
#define WARM_ECHO_INTERVAL (250 * MILLISECOND) /* with few flows */

enum rdma_op { RDMA_SEND, RDMA_WRITE, RDMA_READ };
enum memory_place { MEMORY_HOST, MEMORY_GPU };
enum { GPU_AUTO = LAST_GPU + 1, GPU_SAME };
enum poll_mode { POLL_AUTO, POLL_SPIN, POLL_SLEEP };

/* All of one type, so that the table can treat them alike. */
struct settings {
	uint64_t size;
	uint64_t rate;
	uint64_t batch;
	uint64_t streams;
	uint64_t rx_queues; /* 0 for as many as @streams */
	uint64_t poll;
	uint64_t verify;
	uint64_t copy;
	uint64_t dscp;
	uint64_t op;
	uint64_t depth;         /* 0 for auto */
	uint64_t service_level; /* 0 for the route's own */
	uint64_t tx_memory, rx_memory;
	uint64_t workload, gemm_dim, fft_len, max_inflight, gpu;
	uint64_t flows;          /* see settings_flows() */
	uint64_t tx_gpu, rx_gpu; /* see settings_gpu() */
	uint64_t ping_pong;      /* only a trial heeds it */
};

#define SETTING_COUNT (sizeof(struct settings) / sizeof(uint64_t))

enum setting_type { SETTING_NUMBER, SETTING_SWITCH, SETTING_CHOICE };

struct setting {
	const char *name;
	size_t offset;
	enum setting_type type;
	enum unit unit; /* of a number, as are the next three */
	uint64_t min, max;
	const char *zero;           /* the word that stands for 0, if any */
	const char *const *choices; /* of a number: words for the values after @max */
	uint64_t initial;
	const char *initial_text; /* for people, where @initial is not the whole story */
	unsigned int transports;
	/* Optional: whether it has any effect, given the settings that are marked as deciding. */
	bool (*matters)(const struct settings *settings);
	bool decides;
	bool implied; /* JSON leaves out its initial value, for peers that do not know it */
	const char *help;
};

extern const struct setting setting_table[SETTING_COUNT];

const struct setting *setting_find(const char *name);
bool setting_applies(const struct setting *setting, enum transport transport);
bool setting_matters(const struct setting *setting, const struct settings *settings,
		     enum transport transport);
bool setting_is_implied(const struct setting *setting, uint64_t value);
uint64_t setting_get(const struct setting *setting, const struct settings *settings);
void setting_set(const struct setting *setting, struct settings *settings, uint64_t value);
int setting_parse(const struct setting *setting, const char *text, uint64_t *value,
		  struct error *error);
struct quantity setting_format(const struct setting *setting, uint64_t value);
json_object *setting_to_json(const struct setting *setting, uint64_t value);

/* The defaults of a warm path. */
void settings_init(struct settings *settings, enum transport transport);

/* Refuses values that are each in range but cannot go together. Blames the setting. */
int settings_check(const struct settings *settings, enum transport transport, struct error *error);

static inline unsigned int settings_threads(const struct settings *settings, enum role role)
{
	return (unsigned int)(role == ROLE_RX && settings->rx_queues ? settings->rx_queues
								     : settings->streams);
}

/* The threads of the end that has more. */
static inline unsigned int settings_queues(const struct settings *settings)
{
	return (unsigned int)MAX(settings->streams, settings->rx_queues);
}

static inline unsigned int settings_flows(const struct settings *settings)
{
	return (unsigned int)MAX(settings->flows, settings_queues(settings));
}

static inline struct share settings_share(const struct settings *settings, enum role role,
					  unsigned int thread)
{
	return share_of(thread, settings_threads(settings, role), settings_flows(settings));
}

/* The end whose RDMA adapter asks for each transfer, and so asks again when a packet is lost. */
static inline enum role settings_requester(const struct settings *settings)
{
	return settings->op == RDMA_READ ? ROLE_RX : ROLE_TX;
}

static inline bool settings_memory_is_gpu(const struct settings *settings, enum role role)
{
	return (role == ROLE_TX ? settings->tx_memory : settings->rx_memory) == MEMORY_GPU;
}

static inline bool settings_need_gpu(const struct settings *settings, enum role role)
{
	return settings_memory_is_gpu(settings, role) || (role == ROLE_RX && settings->workload);
}

/* If not, the messages in flight may share a buffer. */
static inline bool settings_read_payload(const struct settings *settings)
{
	return settings->verify || settings_need_gpu(settings, ROLE_RX);
}

/* A number, or GPU_AUTO. */
static inline uint64_t settings_gpu(const struct settings *settings, enum role role)
{
	uint64_t own = role == ROLE_TX ? settings->tx_gpu : settings->rx_gpu;

	return own == GPU_SAME ? settings->gpu : own;
}

/* The end whose GPU stands for the path's. */
static inline enum role settings_gpu_end(const struct settings *settings)
{
	return settings_need_gpu(settings, ROLE_RX) ? ROLE_RX : ROLE_TX;
}

bool settings_use_gpu(const struct settings *settings);
struct work settings_work(const struct settings *settings);

/* The longest that a receiver may go without counting anything, if the link carries @rate. */
uint64_t settings_piece_time(const struct settings *settings, enum transport transport,
			     uint64_t rate);

/* The bytes that a flow may send in one turn: whole messages, unless those are divisible. */
uint64_t settings_turn(const struct settings *settings, enum transport transport);

/* The time in which each flow has a turn, at @rate; 0 if no thread has more than one flow. */
uint64_t settings_round_time(const struct settings *settings, enum transport transport,
			     uint64_t rate);

/* From one echo of a warm path to the next, over all its flows. */
uint64_t settings_echo_interval(const struct settings *settings);

/* Holds only the settings that matter. */
json_object *settings_to_json(const struct settings *settings, enum transport transport);
int settings_from_json(json_object *object, enum transport transport, struct settings *settings,
		       struct error *error);
