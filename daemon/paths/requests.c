#include "daemon/paths/requests.h"

#include <math.h>

#include "config/dpdk.h"

/* A drain ends early after so long without a byte. TCP may be waiting to retransmit. */
#define QUIET_UNRELIABLE (250 * MILLISECOND)
#define QUIET_RELIABLE (3 * SECOND)
#define SLOWEST_DRAIN UINT64_C(20000000)

static void describe_locate(const struct runner *runner, enum role role,
			    struct end_request *request)
{
	const struct path_config *config = runner->config;

	text_copy(request->transport, sizeof(request->transport),
		  transports[config->transport].name);
	request->revision = runner_revision(runner);
	request->sends = role == ROLE_TX;
	request->other_by_name = runner_reply(runner, ROLE_RX, OP_LOCATE)->worker.by_name;
	request->sysfs = string_copy(runner->cores->config->sysfs_root);
	text_copy(request->address, sizeof(request->address), config->end[role].address);
	text_copy(request->device, sizeof(request->device), config->end[role].device);
	text_copy(request->provider, sizeof(request->provider), config->provider);
	text_copy(request->other, sizeof(request->other),
		  role == ROLE_TX ? runner_reply(runner, ROLE_RX, OP_LOCATE)->worker.address
				  : config->end[ROLE_TX].address);
}

static uint64_t daemon_nonce(void)
{
	static uint64_t nonce;

	nonce = nonce ? nonce : random_u64();
	return nonce;
}

/* Only of names, so that a path has the same ports after any restart, and in its trials. */
static unsigned int port_seed(const struct runner *runner, enum role role)
{
	const char *self = runner->cores->config->fleet.self;
	auto_text struct text names = { 0 };

	text_addf(&names, "%s %s %s %s", role_name(role),
		  runner->serves_peer ? runner->sender : self, runner->config->name,
		  runner->serves_peer ? self : runner->config->peer);
	return (unsigned int)text_hash(names.data);
}

/* Whether there may be a switch between the ends of a warm run. */
static bool wants_routes(const struct runner *runner)
{
	const struct path_config *config = runner->config;

	return !runner->trial && !runner->side[ROLE_TX].local &&
	       (*config->peer ||
		strcmp(config->end[ROLE_TX].netns, config->end[ROLE_RX].netns) != 0);
}

static void describe_open(const struct runner *runner, enum role role, struct end_request *request)
{
	if (transports[runner->config->transport].uses_eal)
		dpdk_eal_arguments(&request->eal, runner->config, role, &runner->settings,
				   daemon_nonce());
	request->trial = runner->trial;
	request->traced = role == ROLE_TX && wants_routes(runner);
	request->settings = settings_to_json(&runner->settings, runner->config->transport);
	request->token = runner->token;
	request->port = role == ROLE_RX ? runner->config->rx_port : 0;
	request->port_seed = port_seed(runner, role);
}

static void describe_connect(const struct runner *runner, enum role role,
			     struct end_request *request)
{
	if (role == ROLE_TX)
		request->endpoint = runner_reply(runner, ROLE_RX, OP_OPEN)->worker.endpoint;
}

static void describe_start(const struct runner *runner, enum role role, struct end_request *request)
{
	struct placement placement = runner_placement(runner);

	for (unsigned int i = 0; i < placement.threads[role]; i++)
		*list_append(&request->threads) = placement.thread[role][i];
}

static void describe_tick(const struct runner *runner, enum role role, struct end_request *request)
{
	if (role == ROLE_TX)
		request->trace = runner->trace;
}

static void describe_diagnose(const struct runner *runner, enum role role,
			      struct end_request *request)
{
	request->silence_ns = runner->silence;
}

static void (*const describe[OP_COUNT])(const struct runner *, enum role, struct end_request *) = {
	[OP_LOCATE] = describe_locate, [OP_OPEN] = describe_open, [OP_CONNECT] = describe_connect,
	[OP_START] = describe_start,   [OP_TICK] = describe_tick, [OP_DIAGNOSE] = describe_diagnose,
};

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

static struct end_orders receiver_orders(const struct runner *runner, enum op op)
{
	struct tally sent = { 0 };

	if (op == OP_OPEN && !runner->serves_peer)
		return (struct end_orders){ .long_echoes = !runner->trial };
	if (op != OP_DRAIN || runner->serves_peer)
		return runner->orders;
	end_add_tally(runner_end(runner, ROLE_TX), &sent);
	return (struct end_orders){ .sent = runner_sent(runner),
				    .bytes = sent.count[COUNT_BYTES],
				    .quiet_ns = quiet_time(runner) };
}

static json_object *introduction_for(const struct runner *runner, enum role role, enum op op)
{
	return op_introduces(op) ? json_object_get(runner->side[role].introduction) : NULL;
}

/*
 * A peer's own section chooses its GPU, and an older one cannot read "auto". It hears only of an
 * rx_gpu that a sweep has asked for, to refuse it if it offers another.
 */
static struct settings settings_for_peer(const struct runner *runner)
{
	struct settings settings = runner->settings;

	settings.ping_pong &= runner->trial;
	settings.gpu = 0;
	settings.tx_gpu = GPU_SAME;
	if (settings.rx_gpu == runner->config->settings.rx_gpu)
		settings.rx_gpu = GPU_SAME;
	return settings;
}

static json_object *request_for_peer(const struct runner *runner, enum op op)
{
	const struct path_config *config = runner->config;
	auto_struct(lease_request) request = { .orders = receiver_orders(runner, op) };
	struct settings settings = settings_for_peer(runner);

	request.introduction = introduction_for(runner, ROLE_RX, op);
	if (op != OP_LOCATE)
		return to_json(lease_request, &request);
	text_copy(request.path, sizeof(request.path), config->name);
	text_copy(request.transport, sizeof(request.transport), transports[config->transport].name);
	request.settings = settings_to_json(&settings, config->transport);
	request.revision = transports[config->transport].revision;
	request.token = runner->token;
	text_copy(request.party, sizeof(request.party), runner->trial ? runner->party : "");
	request.eager = runner->trial && runner->eager;
	text_copy(request.replaces, sizeof(request.replaces), runner->peer.lease);
	return to_json(lease_request, &request);
}

json_object *request_for_end(const struct runner *runner, enum role role, enum op op)
{
	auto_struct(end_request) request = { 0 };

	if (runner_is_far(runner, role))
		return request_for_peer(runner, op);
	if (role == ROLE_RX)
		request.orders = receiver_orders(runner, op);
	request.introduction = introduction_for(runner, role, op);
	if (describe[op])
		describe[op](runner, role, &request);
	request.housekeeping = string_copy(text_string(&runner->cores->housekeeping_list));
	return to_json(end_request, &request);
}
