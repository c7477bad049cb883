/* Opening and closing a run's objects: its memory, and a domain and an endpoint for each stream. */
#include "common/depth.h"
#include "transports/adapter.h"
#include "transports/ofi/ofi.h"

#define AUTOMATIC_BATCH 32
#define BATCH_BYTES (256 * KIB)

/* Where there is no descriptor to sleep on. */
#define TRIAL_NAP (50 * MICROSECOND)
#define WARM_NAP MILLISECOND

/* What the other end may do with this one's region. */
static uint64_t remote_access(const struct run *run)
{
	if (run->settings.op == RDMA_SEND || run->role == settings_requester(&run->settings))
		return 0;
	return run->settings.op == RDMA_READ ? FI_REMOTE_READ : FI_REMOTE_WRITE;
}

static struct fi_info *hints_for(const struct run *run, bool on_gpu)
{
	const struct network *network = run->state;
	struct fi_info *hints = providers_hints(network_provider(network));

	hints->caps |= (run->settings.op != RDMA_SEND ? FI_RMA : 0) | (on_gpu ? FI_HMEM : 0);
	if (run->settings.op == RDMA_WRITE)
		hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	hints->addr_format = network->found->addr_format;
	hints->domain_attr->name = must_strdup(network->found->domain_attr->name);
	if (provider_uses_ip(network->found)) {
		hints->src_addrlen = address_length(&network->site.address);
		hints->src_addr = memcpy(must_calloc(1, sizeof(union address)),
					 &network->site.address, hints->src_addrlen);
	}
	return hints;
}

static int ask_provider(const struct run *run, bool on_gpu, struct error *error)
{
	static const char *const abilities[] = {
		[RDMA_SEND] = "send", [RDMA_WRITE] = "write", [RDMA_READ] = "read"
	};
	struct network *network = run->state;
	auto_info struct fi_info *hints = hints_for(run, on_gpu);

	if (fi_getinfo(providers_version(), NULL, NULL, 0, hints, &network->info))
		return error_set(error, ENOTSUP, "%s on %s cannot %s%s", network_provider(network),
				 network->device, abilities[run->settings.op],
				 on_gpu ? " with a GPU's memory" : "");
	if (network->provider->local)
		shared_memory_name(network->info, run->token);
	return 0;
}

static int choose_sizes(struct run *run, bool on_gpu, struct error *error)
{
	struct network *network = run->state;
	const struct settings *settings = &run->settings;
	const struct fi_info *info = network->info;
	size_t room = MIN(info->tx_attr->size, info->rx_attr->size);
	unsigned int depth =
		depth_of_flow(settings, settings_read_payload(settings), RDMA_REVISION_1);

	if (settings->size > info->ep_attr->max_msg_size)
		return error_set(error, EMSGSIZE, "a message of %s holds at most %zu bytes",
				 network_provider(network), info->ep_attr->max_msg_size);
	if (settings->depth > room)
		return error_set(error, ERANGE, "depth: the queues of %s hold at most %zu",
				 network_provider(network), room);
	network->size = settings->size;
	network->stride = roundup(settings->size, 64);
	network->op = settings->op;
	network->depth = MIN(depth, room);
	network->slots = settings_read_payload(settings) ? network->depth : 1;
	for (network->mask = 0; network->mask < network->depth - 1;)
		network->mask = 2 * network->mask + 1;
	network->injects = settings->op == RDMA_SEND && !on_gpu &&
			   settings->size <= info->tx_attr->inject_size;
	run->batch =
		clamp_u64(settings->batch ?: MIN(BATCH_BYTES / settings->size, AUTOMATIC_BATCH), 1,
			  network->depth);
	return 0;
}

static size_t region_size(const struct network *network)
{
	return network->slots * network->stride;
}

static int allocate(const struct run *run, bool on_gpu, struct error *error)
{
	struct network *network = run->state;
	size_t each = region_size(network), total = network->streams * each;
	size_t most = pool_most_pinned();
	enum pool_kind kind = total >= MIB ? POOL_HUGE : POOL_PLAIN;

	if (total > most && !on_gpu)
		return error_set(error, E2BIG,
				 "size, streams and, if the payload is read, depth come to %s of "
				 "memory; the limit here is %s",
				 units_format(UNIT_BYTES, total).text,
				 units_format(UNIT_BYTES, most - most % MIB).text);
	if (run->way == WAY_PINNED || run_feeds_gpu(run))
		kind = POOL_PINNED;
	return pool_init(&network->memory, network->streams, each, on_gpu ? POOL_DEVICE : kind,
			 error);
}

static void make_operations(const struct run *run, struct channel *channel, size_t receives)
{
	const struct network *network = channel->network;
	bool for_messages = run->role == ROLE_RX && network->op == RDMA_SEND;

	channel->transfers = must_calloc(network->mask + 1, sizeof(struct operation));
	channel->receives = must_calloc(receives, sizeof(struct operation));
	channel->idle = must_calloc(receives, sizeof(struct operation *));
	for (size_t i = 0; i < receives; i++) {
		channel->receives[i].is_receive = true;
		if (for_messages)
			channel->receives[i].data = channel->base + network_offset(network, i);
		channel->idle[channel->idle_count++] = &channel->receives[i];
	}
}

/* A descriptor costs an interrupt or a system call for each completion, which spinning spares. */
static int open_queue(const struct run *run, struct channel *channel, size_t size)
{
	const struct settings *settings = &run->settings;
	bool spins =
		settings->poll == POLL_SPIN ||
		(settings->poll == POLL_AUTO && depth_rules_out_sleep(run->transport, settings));
	struct fi_cq_attr attr = { .size = size,
				   .format = FI_CQ_FORMAT_TAGGED,
				   .wait_obj = FI_WAIT_FD };

	if (!spins && !channel->network->provider->local &&
	    !fi_cq_open(channel->domain, &attr, &channel->queue, NULL)) {
		if (fi_control(&channel->queue->fid, FI_GETWAIT, &channel->wait_fd))
			channel->wait_fd = -1;
		return 0;
	}
	attr.wait_obj = FI_WAIT_NONE;
	channel->queue = NULL;
	return fi_cq_open(channel->domain, &attr, &channel->queue, NULL);
}

static int open_endpoint(const struct run *run, struct channel *channel, size_t queue_size)
{
	struct fi_av_attr table = { .type = FI_AV_TABLE, .count = 1 };
	int rc = open_queue(run, channel, queue_size);

	if (!rc)
		rc = fi_av_open(channel->domain, &table, &channel->addresses, NULL);
	if (!rc)
		rc = fi_endpoint(channel->domain, channel->network->info, &channel->endpoint, NULL);
	if (!rc)
		rc = fi_ep_bind(channel->endpoint, &channel->addresses->fid, 0);
	if (!rc)
		rc = fi_ep_bind(channel->endpoint, &channel->queue->fid, FI_TRANSMIT | FI_RECV);
	return rc ? rc : fi_enable(channel->endpoint);
}

/* cxi binds a region to an endpoint that is enabled, and only then has a key for it. */
static int register_region(const struct run *run, struct channel *channel)
{
	const struct network *network = channel->network;
	const struct iovec buffers = { channel->base, region_size(network) };
	struct fi_mr_attr attr = {
		.mr_iov = &buffers,
		.iov_count = 1,
		.access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | remote_access(run),
		.requested_key = (uint32_t)random_u64() >> 1,
	};
	int rc;

	if (network->memory.kind == POOL_DEVICE) {
		attr.iface = FI_HMEM_CUDA;
		attr.device.cuda = (int)accelerator.use.index.value;
	}
	rc = fi_mr_regattr(channel->domain, &attr, 0, &channel->region);
	if (rc)
		channel->region = NULL;
	if (!rc && network->info->domain_attr->mr_mode & FI_MR_ENDPOINT) {
		rc = fi_mr_bind(channel->region, &channel->endpoint->fid, 0);
		rc = rc ? rc : fi_mr_enable(channel->region);
	}
	channel->descriptor = rc ? NULL : fi_mr_desc(channel->region);
	return rc;
}

static int explain(const struct network *network, int code, const char *doing, const char *advice,
		   struct error *error)
{
	error_from_fabric(error, code, doing);
	error_prefix(error, "%s on %s ", network_provider(network), network->device);
	error_advise(error, advice);
	return -EIO;
}

static int open_channel(const struct run *run, struct channel *channel, struct error *error)
{
	const struct network *network = channel->network;
	bool on_gpu = network->memory.kind == POOL_DEVICE;
	size_t receives = run->role == ROLE_RX && network->op == RDMA_SEND
				  ? network->depth
				  : MIN(SIGNAL_RECEIVES, network->info->rx_attr->size);
	int rc = fi_domain(network->fabric, network->info, &channel->domain, NULL);

	if (rc)
		return explain(network, rc, "open a domain", network->provider->if_denied, error);
	rc = open_endpoint(run, channel, 2 * (network->depth + receives));
	if (rc)
		return explain(network, rc, "open an endpoint", network->provider->if_denied,
			       error);
	rc = register_region(run, channel);
	if (rc)
		return explain(network, rc, on_gpu ? "register a GPU's memory" : "register memory",
			       rc == -FI_ENOMEM && !on_gpu ? "check the memlock limit" : NULL,
			       error);
	make_operations(run, channel, receives);
	return 0;
}

static int open_with(struct run *run, bool on_gpu, struct error *error)
{
	struct network *network = run->state;
	size_t size = network->streams * sizeof(struct channel);
	int rc;

	if (ask_provider(run, on_gpu, error) < 0 || choose_sizes(run, on_gpu, error) < 0 ||
	    allocate(run, on_gpu, error) < 0)
		return -EINVAL;
	rc = fi_fabric(network->info->fabric_attr, &network->fabric, NULL);
	if (rc)
		return explain(network, rc, "open its fabric", NULL, error);
	network->channel = must(aligned_alloc(alignof(struct channel), size));
	memset(network->channel, 0, size);
	for (unsigned int i = 0; i < network->streams && !rc; i++) {
		network->channel[i] = (struct channel){ .network = network,
							.wait_fd = -1,
							.base = network->memory.buffers[i].data };
		rc = open_channel(run, &network->channel[i], error);
	}
	return rc;
}

/* A provider that refuses the GPU's memory is no error: the payload is then staged. */
static int open_best(struct run *run, struct error *error)
{
	if (run->way == WAY_STAGED && accelerator.facts.unified)
		run->way = WAY_PINNED;
	if (run->way != WAY_STAGED)
		return open_with(run, false, error);
	if (!open_with(run, true, &run->staged_because)) {
		run->way = WAY_HMEM;
		return 0;
	}
	network_close(run->state);
	return open_with(run, false, error);
}

int network_open(struct run *run, struct error *error)
{
	struct network *network = run->state;
	bool begun = adapter_memory_begin(&run->nic);
	int rc;

	network->streams = (unsigned int)run->settings.streams;
	network->tag = (run->token & ((1 << RUN_BITS) - 1)) << (NUMBER_BITS + KIND_BITS);
	network->nap = run->trial || run->settings.rate == RATE_MAX ? TRIAL_NAP : WARM_NAP;
	rc = open_best(run, error);
	adapter_memory_end(begun);
	return rc;
}

#define CLOSE(object) ((object) ? fi_close(&(object)->fid) : 0)

/* cxi keeps an endpoint while a region is bound to it, and efa a region that a receive uses. */
static void close_channel(struct channel *channel)
{
	bool is_bound = channel->network->info->domain_attr->mr_mode & FI_MR_ENDPOINT;

	if (is_bound)
		CLOSE(channel->region);
	CLOSE(channel->endpoint);
	if (!is_bound)
		CLOSE(channel->region);
	CLOSE(channel->addresses);
	CLOSE(channel->queue);
	CLOSE(channel->domain);
	free(channel->transfers);
	free(channel->receives);
	free(channel->idle);
}

void network_close(struct network *network)
{
	for (unsigned int i = 0; network->channel && i < network->streams; i++)
		if (network->channel[i].network)
			close_channel(&network->channel[i]);
	free(network->channel);
	network->channel = NULL;
	CLOSE(network->fabric);
	network->fabric = NULL;
	info_free(&network->info);
	pool_free(&network->memory);
}
