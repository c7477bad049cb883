#include "daemon/paths/requests.h"

#include <math.h>

#include "config/dpdk.h"
#include "daemon/peer_client/codec.h"

/* A drain ends early after so long without a byte. TCP may be waiting to retransmit. */
#define QUIET_UNRELIABLE (250 * MILLISECOND)
#define QUIET_RELIABLE (3 * SECOND)
#define SLOWEST_DRAIN UINT64_C(20000000)

static void describe_locate(const struct runner *runner, enum role role, json_object *request)
{
	const struct end_config *end = &runner->config->end[role];
	json_object *receiver = runner_reply(runner, ROLE_RX, OP_LOCATE);

	json_put_string(request, "transport", transports[runner->config->transport].name);
	json_put_bool(request, "sends", role == ROLE_TX);
	json_put_string(request, "address", end->address);
	json_put_string(request, "device", end->device);
	json_put_string(request, "other",
			role == ROLE_TX ? json_get_string(receiver, "address")
					: runner->config->end[ROLE_TX].address);
}

static uint64_t daemon_nonce(void)
{
	static uint64_t nonce;

	nonce = nonce ? nonce : random_u64();
	return nonce;
}

static void describe_open(const struct runner *runner, enum role role, json_object *request)
{
	if (transports[runner->config->transport].uses_eal)
		json_put(request, "eal",
			 dpdk_eal_arguments(runner->config, role, &runner->settings,
					    daemon_nonce()));
	json_put_bool(request, "trial", runner->trial);
	json_put(request, "settings",
		 settings_to_json(&runner->settings, runner->config->transport));
	json_put_u64(request, "token", runner->token);
	if (role == ROLE_RX)
		json_put_u64(request, "port", runner->config->rx_port);
}

static void describe_connect(const struct runner *runner, enum role role, json_object *request)
{
	json_object *opened = runner_reply(runner, ROLE_RX, OP_OPEN);

	if (role == ROLE_TX)
		json_copy(request, opened, "endpoint");
}

static void describe_start(const struct runner *runner, enum role role, json_object *request)
{
	struct placement placement = runner_placement(runner);

	json_put(request, "threads", encode_placement(&placement, role));
}

static uint64_t quiet_time(const struct runner *runner)
{
	struct histogram round_trips = { 0 };
	double longest;

	if (transports[runner->config->transport].reliable)
		return QUIET_RELIABLE + settings_piece_time(&runner->settings,
							    runner->config->transport,
							    SLOWEST_DRAIN);
	end_add_round_trips(runner_end(runner, ROLE_TX), &round_trips);
	longest = histogram_quantile(&round_trips, 1);
	return QUIET_UNRELIABLE + (isnan(longest) ? 0 : (uint64_t)(2 * longest));
}

static void describe_drain(const struct runner *runner, json_object *request)
{
	struct tally sent = { 0 };

	end_add_tally(runner_end(runner, ROLE_TX), &sent);
	json_put(request, "sent", runner_sent(runner));
	json_put_u64(request, "bytes", sent.count[COUNT_BYTES]);
	json_put_u64(request, "quiet_ns", quiet_time(runner));
}

static void describe_diagnose(const struct runner *runner, enum role role, json_object *request)
{
	json_copy(request, runner->orders, "silence_ns");
}

static void (*const describe[OP_COUNT])(const struct runner *, enum role, json_object *) = {
	[OP_LOCATE] = describe_locate,     [OP_OPEN] = describe_open,
	[OP_CONNECT] = describe_connect,   [OP_START] = describe_start,
	[OP_DIAGNOSE] = describe_diagnose,
};

/* The peer finds all else in its own section of that name. */
static void describe_lease(const struct runner *runner, json_object *request)
{
	const struct path_config *config = runner->config;

	json_put_string(request, "path", config->name);
	json_put_string(request, "transport", transports[config->transport].name);
	json_put(request, "settings", settings_to_json(&runner->settings, config->transport));
	json_put_u64(request, "token", runner->token);
	json_put_string(request, "party", runner->trial ? runner->party : NULL);
	json_put_bool(request, "eager", runner->trial && runner->eager);
	json_put_string(request, "replaces", runner->peer.lease);
}

/*
 * All that a receiver is told of the traffic, which is all that a peer may tell it: no address, no
 * device and no CPU.
 */
static void orders_copy(json_object *target, json_object *source)
{
	static const char *const keys[] = { "sent", "bytes", "quiet_ns", "window_ns", "census" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_copy(target, source, keys[i]);
}

json_object *request_for_end(const struct runner *runner, enum role role, enum op op)
{
	json_object *request = json_new_object();

	if (role == ROLE_RX)
		orders_copy(request, runner->orders);
	if (op == OP_DRAIN && !runner->serves_peer)
		describe_drain(runner, request);
	if (runner_is_far(runner, role)) {
		if (op == OP_LOCATE)
			describe_lease(runner, request);
		return request;
	}
	if (describe[op])
		describe[op](runner, role, request);
	json_put_string(request, "housekeeping", text_string(&runner->cores->housekeeping_list));
	return request;
}
