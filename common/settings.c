#include "common/settings.h"

#include <inttypes.h>
#include <string.h>

#include "common/spelling.h"
#include "common/text.h"

#define SETTING(member) .name = #member, .offset = offsetof(struct settings, member)

#define QUEUED_TRANSPORTS (TRANSPORT_BIT(TRANSPORT_RDMA) | TRANSPORT_BIT(TRANSPORT_OFI))

/* A provider of libfabric makes its own packets, and has no way to be told of their headers. */
#define OWN_PACKETS (ALL_TRANSPORTS & ~TRANSPORT_BIT(TRANSPORT_OFI))

/* Each flow has a turn this often, if the rate has a message for each. */
#define ROUND_TIME (250 * MILLISECOND)

/* Less often in a byte stream, where one call could have sent what many turns do. */
#define STREAM_ROUND_TIME (3 * SECOND)

/* A turn is best made of the bursts that a sender gathers, or that the kernel segments. */
#define BURST_BYTES (64 * KIB)
#define BURSTS_IN_TURN 4

/* The messages of a turn among receiving queues. Peers count on it. */
#define QUEUE_BLOCK 64

/* Each flow is timed this often, as far as the shortest interval allows. */
#define ECHO_ROUND (7500 * MILLISECOND)
#define SHORTEST_ECHO_INTERVAL (100 * MILLISECOND)

static const char *const poll_choices[] = {
	[POLL_AUTO] = "auto",
	[POLL_SPIN] = "spin",
	[POLL_SLEEP] = "sleep",
	NULL,
};

static const char *const op_choices[] = {
	[RDMA_SEND] = "send",
	[RDMA_WRITE] = "write",
	[RDMA_READ] = "read",
	NULL,
};

static const char *const memory_choices[] = { [MEMORY_HOST] = "host", [MEMORY_GPU] = "gpu", NULL };
static const char *const workload_choices[] = { WORKLOAD_NAMES, NULL };
static const char *const gpu_choices[] = { "auto", NULL };
static const char *const end_gpu_choices[] = { "auto", "same", NULL };

static bool sends_from_gpu(const struct settings *settings)
{
	return settings_need_gpu(settings, ROLE_TX);
}

static bool receives_to_gpu(const struct settings *settings)
{
	return settings_need_gpu(settings, ROLE_RX);
}

bool settings_use_gpu(const struct settings *settings)
{
	return sends_from_gpu(settings) || receives_to_gpu(settings);
}

static bool has_workload(const struct settings *settings)
{
	return settings->workload != WORKLOAD_NONE;
}

static bool transforms(const struct settings *settings)
{
	return settings->workload == WORKLOAD_FFT;
}

static bool multiplies(const struct settings *settings)
{
	return has_workload(settings) && !transforms(settings);
}

struct work settings_work(const struct settings *settings)
{
	return (struct work){ settings->workload,
			      transforms(settings) ? settings->fft_len : settings->gemm_dim };
}

const struct setting setting_table[SETTING_COUNT] = {
	{
		SETTING(size),
		.unit = UNIT_BYTES,
		.min = MIN_MESSAGE_SIZE,
		.max = GIB,
		.initial_text = "64K for TCP, RDMA and libfabric, 1000 for UDP and DPDK",
		.transports = ALL_TRANSPORTS,
		.help = "payload bytes per message; protocol headers are extra",
	},
	{
		SETTING(rate),
		.unit = UNIT_RATE,
		.min = 1000,
		.max = UINT64_C(10000000000000),
		.zero = "max",
		.initial = 10000000,
		.initial_text = "10Mbit when warm, max in a sweep",
		.transports = ALL_TRANSPORTS,
		.help = "payload bits per second, all streams together",
	},
	{
		SETTING(batch),
		.min = 1,
		.max = 1024,
		.zero = "auto",
		.transports = ALL_TRANSPORTS,
		.help = "most messages per system call, doorbell or burst",
	},
	{
		SETTING(streams),
		.min = 1,
		.max = MAX_STREAMS,
		.initial = 1,
		.transports = ALL_TRANSPORTS,
		.help = "connections, queue pairs or queues, each with a thread at either end",
	},
	{
		SETTING(rx_queues),
		.min = 1,
		.max = MAX_STREAMS,
		.zero = "auto",
		.transports = TRANSPORT_BIT(TRANSPORT_DPDK),
		.help = "the receiver's queues and threads; auto is as many as streams",
	},
	{
		SETTING(poll),
		.type = SETTING_CHOICE,
		.choices = poll_choices,
		.transports = ALL_TRANSPORTS,
		.help = "how threads wait; auto spins at full rate or on an isolated core",
	},
	{
		SETTING(verify),
		.type = SETTING_SWITCH,
		.transports = ALL_TRANSPORTS,
		.help = "check every payload byte",
	},
	{
		SETTING(copy),
		.type = SETTING_SWITCH,
		.initial = true,
		.transports = TRANSPORT_BIT(TRANSPORT_TCP),
		.help = "no skips the copies to and from user memory",
	},
	{
		SETTING(dscp),
		.max = 63,
		.transports = OWN_PACKETS,
		.help = "traffic class of messages and echoes",
	},
	{
		SETTING(op),
		.type = SETTING_CHOICE,
		.choices = op_choices,
		.transports = QUEUED_TRANSPORTS,
		.help = "the operation; with read the receiver fetches each message",
	},
	{
		SETTING(depth),
		.min = 1,
		.max = 8192,
		.zero = "auto",
		.transports = QUEUED_TRANSPORTS,
		.help = "messages in flight on each flow",
	},
	{
		SETTING(service_level),
		.max = 15,
		.transports = TRANSPORT_BIT(TRANSPORT_RDMA),
		.help = "the InfiniBand service level; 0 leaves it to the route",
	},
	{
		SETTING(tx_memory),
		.type = SETTING_CHOICE,
		.choices = memory_choices,
		.decides = true,
		.transports = ALL_TRANSPORTS,
		.help = "where messages are sent from",
	},
	{
		SETTING(rx_memory),
		.type = SETTING_CHOICE,
		.choices = memory_choices,
		.decides = true,
		.transports = ALL_TRANSPORTS,
		.help = "where they are received to",
	},
	{
		SETTING(workload),
		.type = SETTING_CHOICE,
		.choices = workload_choices,
		.decides = true,
		.transports = ALL_TRANSPORTS,
		.help = "what the GPU does with the bytes received",
	},
	{
		SETTING(gemm_dim),
		.min = 16,
		.max = 16384,
		.initial = 1024,
		.matters = multiplies,
		.transports = ALL_TRANSPORTS,
		.help = "the side of the matrices",
	},
	{
		SETTING(fft_len),
		.min = 16,
		.max = 16 * MIB,
		.initial = 1024,
		.matters = transforms,
		.transports = ALL_TRANSPORTS,
		.help = "the points of each transform",
	},
	{
		SETTING(max_inflight),
		.min = 1,
		.max = 1024,
		.initial = 32,
		.matters = has_workload,
		.transports = ALL_TRANSPORTS,
		.help = "calls that a receiving thread may have pending; 1 is synchronous",
	},
	{
		SETTING(gpu),
		.max = LAST_GPU,
		.choices = gpu_choices,
		.matters = settings_use_gpu,
		.transports = ALL_TRANSPORTS,
		.help = "which GPU, in CUDA's order; auto is the nearest to each end's NIC",
	},
	{
		SETTING(flows),
		.min = 1,
		.max = MAX_FLOWS,
		.initial = 1,
		.implied = true,
		.transports = OWN_PACKETS,
		.help = "source ports that share the rate, to cover a fabric's routes; at least "
			"streams",
	},
	{
		SETTING(tx_gpu),
		.max = LAST_GPU,
		.choices = end_gpu_choices,
		.initial = GPU_SAME,
		.implied = true,
		.matters = sends_from_gpu,
		.transports = ALL_TRANSPORTS,
		.help = "the sender's GPU, if it is not the same as gpu",
	},
	{
		SETTING(rx_gpu),
		.max = LAST_GPU,
		.choices = end_gpu_choices,
		.initial = GPU_SAME,
		.implied = true,
		.matters = receives_to_gpu,
		.transports = ALL_TRANSPORTS,
		.help = "the receiver's GPU, likewise",
	},
	{
		SETTING(ping_pong),
		.type = SETTING_SWITCH,
		.implied = true,
		.transports = ALL_TRANSPORTS,
		.help = "in a sweep, time every message, and send the next when its echo is back",
	},
};

const struct setting *setting_find(const char *name)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (text_same_key(name, setting_table[i].name))
			return &setting_table[i];
	return NULL;
}

bool setting_applies(const struct setting *setting, enum transport transport)
{
	return setting->transports & TRANSPORT_BIT(transport);
}

bool setting_matters(const struct setting *setting, const struct settings *settings,
		     enum transport transport)
{
	return setting_applies(setting, transport) &&
	       (!setting->matters || setting->matters(settings));
}

bool setting_is_implied(const struct setting *setting, uint64_t value)
{
	return setting->implied && value == setting->initial;
}

uint64_t setting_get(const struct setting *setting, const struct settings *settings)
{
	return *(const uint64_t *)((const char *)settings + setting->offset);
}

void setting_set(const struct setting *setting, struct settings *settings, uint64_t value)
{
	*(uint64_t *)((char *)settings + setting->offset) = value;
}

static int parse_choice(const struct setting *setting, const char *text, uint64_t *value,
			struct error *error)
{
	auto_text struct text known = { 0 };

	for (size_t i = 0; setting->choices[i]; i++) {
		if (!strcasecmp(text, setting->choices[i])) {
			*value = i;
			return 0;
		}
		text_addf(&known, "%s%s", i ? ", " : "", setting->choices[i]);
	}
	return error_set(error, EINVAL, "'%.40s' is not one of %s", text, text_string(&known));
}

static int parse_number(const struct setting *setting, const char *text, uint64_t *value,
			struct error *error)
{
	const char *word = setting->choices ? setting->choices[0] : setting->zero;
	struct error cause;
	int rc;

	if (setting->choices && !parse_choice(setting, text, value, &cause)) {
		*value += setting->max + 1;
		return 0;
	}
	if (setting->zero && !strcasecmp(text, setting->zero)) {
		*value = 0;
		return 0;
	}
	rc = units_parse_range(setting->unit, text, setting->min, setting->max, value, &cause);
	if (rc < 0 && word)
		error_format(error, "%s (or write '%s')", cause.message, word);
	else if (rc < 0)
		*error = cause;
	return rc;
}

int setting_parse(const struct setting *setting, const char *text, uint64_t *value,
		  struct error *error)
{
	bool on = false;
	int rc;

	if (setting->type == SETTING_NUMBER)
		return parse_number(setting, text, value, error);
	if (setting->type == SETTING_CHOICE)
		return parse_choice(setting, text, value, error);
	rc = units_parse_bool(text, &on, error);
	*value = on;
	return rc;
}

static const char *word_for(const struct setting *setting, uint64_t value)
{
	if (setting->type == SETTING_SWITCH)
		return value ? "yes" : "no";
	if (setting->type == SETTING_CHOICE)
		return setting->choices[value];
	if (setting->choices && value > setting->max)
		return setting->choices[value - setting->max - 1];
	return value ? NULL : setting->zero;
}

struct quantity setting_format(const struct setting *setting, uint64_t value)
{
	const char *word = word_for(setting, value);
	struct quantity quantity;

	if (!word)
		return units_format(setting->unit, value);
	text_copy(quantity.text, sizeof(quantity.text), word);
	return quantity;
}

void settings_init(struct settings *settings, enum transport transport)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		setting_set(&setting_table[i], settings, setting_table[i].initial);
	settings->size = transports[transport].default_size;
}

int settings_check(const struct settings *settings, enum transport transport, struct error *error)
{
	const struct transport_facts *facts = &transports[transport];

	if (settings->size > facts->max_size)
		return error_in(error, ERANGE, "size",
				"a %s message holds at most %" PRIu64 " bytes, not %" PRIu64,
				facts->name, facts->max_size, settings->size);
	if (settings->verify && !settings->copy)
		return error_in(error, EINVAL, "verify",
				"with copy = no the receiver never sees the payload");
	if (settings->ping_pong && !settings->copy)
		return error_in(error, EINVAL, "ping_pong",
				"with copy = no the receiver never sees a request for an echo");
	if (settings_use_gpu(settings) && !settings->copy)
		return error_in(error, EINVAL, "copy",
				"without copies no payload can come from a GPU or go to one");
	if (settings->flows > settings_queues(settings) &&
	    (settings_queues(settings) % settings->streams ||
	     settings_queues(settings) % settings_threads(settings, ROLE_RX)))
		return error_in(error, EINVAL, "flows",
				"one of streams and rx_queues must be a multiple of the other");
	return 0;
}

uint64_t settings_piece_time(const struct settings *settings, enum transport transport,
			     uint64_t rate)
{
	uint64_t piece =
		transports[transport].divisible ? MIN(settings->size, 64 * KIB) : settings->size;

	return (uint64_t)(8.0 * SECOND * (double)(piece * settings->streams) / (double)rate);
}

uint64_t settings_turn(const struct settings *settings, enum transport transport)
{
	uint64_t size = settings->size, burst = MAX(BURST_BYTES / size, 1) * size;
	uint64_t round = transports[transport].divisible ? STREAM_ROUND_TIME : ROUND_TIME;
	uint64_t bytes = settings->rate / 8 * (round / MILLISECOND) / 1000 / settings->flows;

	if (settings->flows <= settings_queues(settings))
		return QUEUE_BLOCK * size;
	if (settings->rate == RATE_MAX || bytes >= BURSTS_IN_TURN * burst)
		return BURSTS_IN_TURN * burst;
	if (bytes >= burst)
		return bytes - bytes % burst;
	if (bytes >= size)
		return bytes - bytes % size;
	return transports[transport].divisible ? MAX(bytes, MIN_MESSAGE_SIZE) : size;
}

uint64_t settings_round_time(const struct settings *settings, enum transport transport,
			     uint64_t rate)
{
	double bytes = (double)settings_turn(settings, transport) * settings_flows(settings);

	if (settings_flows(settings) == settings->streams)
		return 0;
	return (uint64_t)MIN(8.0 * SECOND * bytes / (double)rate, (double)(NEVER / 8));
}

uint64_t settings_echo_interval(const struct settings *settings)
{
	return clamp_u64(ECHO_ROUND / settings->flows, SHORTEST_ECHO_INTERVAL, WARM_ECHO_INTERVAL);
}

json_object *setting_to_json(const struct setting *setting, uint64_t value)
{
	if (setting->type == SETTING_SWITCH)
		return json_object_new_boolean(value != 0);
	return word_for(setting, value) ? json_object_new_string(word_for(setting, value))
					: json_object_new_uint64(value);
}

json_object *settings_to_json(const struct settings *settings, enum transport transport)
{
	json_object *object = json_new_object();

	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++)
		if (setting_matters(setting, settings, transport) &&
		    !setting_is_implied(setting, setting_get(setting, settings)))
			json_put(object, setting->name,
				 setting_to_json(setting, setting_get(setting, settings)));
	return object;
}

int settings_from_json(json_object *object, enum transport transport, struct settings *settings,
		       struct error *error)
{
	settings_init(settings, transport);
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		const struct setting *setting = &setting_table[i];
		json_object *given = json_get(object, setting->name);
		uint64_t value = 0;

		if (!given)
			continue;
		if (setting_parse(setting, json_object_get_string(given), &value, error) < 0)
			return error_blame(error, -EINVAL, setting->name);
		setting_set(setting, settings, value);
	}
	return settings_check(settings, transport, error);
}
