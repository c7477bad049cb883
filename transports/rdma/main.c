/* warmwire-rdma: the worker for RoCE and InfiniBand. */
#include <dlfcn.h>

#include "transports/rdma/rdma.h"
#include "transports/worker.h"

#define BACKLOG (2 * MAX_STREAMS)

/*
 * mlx5 delivers a small message inside its completion, and the CPU copies it to the buffer, which
 * it cannot do on a GPU. The library reads this variable for each new queue pair. Its one digit is
 * changed in place, since setenv() is not safe beside the GPU's threads.
 */
#define SCATTER_VARIABLE "MLX5_SCATTER_TO_CQE"
static char scatter_setting[] = SCATTER_VARIABLE "=1";

static void allow_scatter(bool allowed)
{
	scatter_setting[sizeof(SCATTER_VARIABLE)] = allowed ? '1' : '0';
}

/* rdma-core has no call that tells its version, but its libraries' file names end with it. */
static void put_library(struct end_reply *reply)
{
	auto_free char *file = NULL;
	Dl_info library;

	if (dladdr(ibv_wc_status_str(IBV_WC_SUCCESS), &library))
		file = realpath(library.dli_fname, NULL);
	if (file && strstr(file, ".so."))
		pairs_set(&reply->libraries, "libibverbs", strstr(file, ".so.") + strlen(".so."));
}

static int locate(struct run *run, const struct end_request *request, struct end_reply *reply,
		  struct error *error)
{
	run->state = must_calloc(1, sizeof(struct fabric));
	put_library(reply);
	return locate_device(run, request, reply, error);
}

static int listen_at_home(const struct fabric *fabric, struct endpoint *endpoint,
			  struct error *error)
{
	union address address = fabric->site.address;

	if (rdma_listen(fabric->home, BACKLOG) < 0)
		return error_from_errno(error, "cannot listen");
	address_set_port(&address, be16toh(rdma_get_src_port(fabric->home)));
	*endpoint = endpoint_at(&address);
	return 0;
}

static int open_end(struct run *run, const struct end_request *request, struct end_reply *reply,
		    struct error *error)
{
	struct fabric *fabric = run->state;

	if (device_open(run, request->port, error) < 0)
		return -EIO;
	allow_scatter(!way_is_direct(run->way));
	reply->depth = fabric->depth;
	if (run->role == ROLE_TX)
		return introduction_begin(run, reply, error);
	if (!fabric->by_name && listen_at_home(fabric, &reply->endpoint, error) < 0)
		return -EIO;
	reply->endpoint.region = (uintptr_t)fabric->base;
	reply->endpoint.key = fabric->region->rkey;
	return 0;
}

static void put_ports(const struct run *run, struct end_reply *reply)
{
	reply->flows.count = settings_flows(&run->settings);
	reply->flows.item = must_calloc(reply->flows.count, sizeof(*reply->flows.item));
	for (unsigned int flow = 0; flow < reply->flows.count; flow++)
		reply->flows.item[flow] =
			(struct flow_ports){ flow_plan_port(flow_plan_label(run->ports.seed, flow)),
					     ROCE_PORT };
}

static int connect_end(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		       struct error *error)
{
	struct fabric *fabric = run->state;
	int rc = fabric->by_name ? 0 : connection_make(run, endpoint, error);

	if (rc < 0)
		return rc;
	if (run->role == ROLE_TX) {
		fabric->far_address = endpoint->region;
		fabric->far_key = endpoint->key;
	}
	reply->rdma = device_describe(fabric);
	if (run->role == ROLE_TX && device_has_known_ports(fabric))
		put_ports(run, reply);
	run->traced &= reply->flows.count > 0;
	if (run->traced)
		routes_open(run);
	if (fabric->mends && !fabric->by_name)
		run->events = (struct pollfd){ .fd = fabric->events->fd, .events = POLLIN };
	return 0;
}

static void take_events(struct run *run)
{
	struct fabric *fabric = run->state;

	if (connection_check(run, &fabric->failure) < 0)
		run->events = (struct pollfd){ 0 };
}

static int inspect(struct run *run, struct error *error)
{
	const struct fabric *fabric = run->state;
	int rc;

	if (*fabric->failure.message)
		return error_set(error, EIO, "%s", fabric->failure.message);
	routes_expire(fabric, clock_now());
	if (fabric->by_name)
		return device_check(run, error);
	rc = connection_check(run, error);
	if (!rc)
		rc = device_check(run, error);
	if (!rc && fabric->mends && run->role == ROLE_TX)
		rc = connection_mend(run, clock_now(), error);
	return rc;
}

static void diagnose(struct run *run, uint64_t since, struct error *finding)
{
	const struct fabric *fabric = run->state;
	auto_free struct rdma_link *device = device_describe(fabric);

	if (inspect(run, finding) < 0)
		return;
	if (!device->mtu)
		error_format(finding, "%s is up, but none of its %u flows reaches the receiver",
			     fabric_device(fabric), fabric->flows);
	else
		error_format(finding,
			     "%s is up and connected, but the receiver is silent, or packets of "
			     "%u bytes do not reach it",
			     fabric_device(fabric), device->mtu);
}

static void close_end(struct run *run)
{
	struct fabric *fabric = run->state;

	routes_close(fabric);
	pairs_close(run);
	if (fabric->region)
		ibv_dereg_mr(fabric->region);
	if (fabric->domain)
		ibv_dealloc_pd(fabric->domain);
	if (fabric->by_name && fabric->verbs)
		ibv_close_device(fabric->verbs);
	if (fabric->home)
		rdma_destroy_id(fabric->home);
	if (fabric->events)
		rdma_destroy_event_channel(fabric->events);
	pool_free(&fabric->memory);
	free(fabric);
}

static int prepare(struct lane *lane, struct error *error)
{
	return (lane->run->role == ROLE_TX ? rdma_prepare_sender : rdma_prepare_receiver)(lane,
											  error);
}

static struct pollfd descriptor(struct lane *lane, bool for_room)
{
	if (lane->run->role == ROLE_TX && rdma_sender_has_news(lane, for_room))
		return (struct pollfd){ .fd = DO_NOT_SLEEP };
	return completions_descriptor(lane);
}

static const struct burst_ops rdma_ops = {
	.locate = locate,
	.open = open_end,
	.connect = connect_end,
	.introduce = introduction_continue,
	.diagnose = diagnose,
	.close = close_end,
	.inspect = inspect,
	.take_events = take_events,
	.opens_gpu = true,
	.trace = &rdma_trace_ops,
	.prepare = prepare,
	.send = rdma_send_burst,
	.collect_echoes = rdma_collect_echoes,
	.receive = rdma_receive,
	.release = rdma_release,
	.descriptor = descriptor,
};

int main(void)
{
	static const struct burst_ops *const offered[TRANSPORT_COUNT] = { [TRANSPORT_RDMA] =
										  &rdma_ops };
	const char *given = getenv(SCATTER_VARIABLE);

	if (!given || strcmp(given, "0") != 0)
		putenv(scatter_setting);
	return worker_main(offered);
}
