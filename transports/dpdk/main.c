/* warmwire-dpdk: the worker for DPDK. */
#include <rte_errno.h>
#include <rte_version.h>
#include <unistd.h>

#include "common/privilege.h"
#include "common/text.h"
#include "transports/dpdk/frame.h"
#include "transports/site.h"
#include "transports/worker.h"

#define DEFAULT_PORT 49184

#define AUTOMATIC_BATCH 128

/* A paced sender gathers, and a sleeping receiver lets pile up, at most half the smallest ring. */
#define TRAIN 128
#define TRIAL_NAP (100 * MICROSECOND)
#define WARM_NAP (2 * MILLISECOND)

#define PROBES 3
#define PROBE_PATIENCE (300 * MILLISECOND)

static int locate(struct run *run, const struct end_request *request, struct end_reply *reply,
		  struct error *error)
{
	const char *given = request->address;
	const char *fallback = run->role == ROLE_TX ? DPDK_TX_ADDRESS : DPDK_RX_ADDRESS;
	struct link *link = run->state = must_calloc(1, sizeof(*link));
	union address address;

	text_copy(nic.name, sizeof(nic.name), request->device);
	if (address_parse(*given ? given : fallback, &address, NULL, error) < 0)
		return -EINVAL;
	link->near.address = address.v4.sin_addr.s_addr;
	text_copy(reply->address, sizeof(reply->address), address_format(&address).text);
	pairs_set(&reply->libraries, "dpdk", rte_version() + strcspn(rte_version(), "0123456789"));
	if (!dpdk_is_pci(nic.name))
		return 0;
	text_copy(reply->bus, sizeof(reply->bus), nic.name);
	return host_check_device(nic.name, error);
}

/* This process reads whatever the network sends, so it keeps no more than its device needs. */
static int shed_capabilities(struct error *error)
{
	if (dpdk_is_pci(nic.name) || dpdk_has_driver(nic.name, AF_XDP_DRIVER))
		return 0;
	return privilege_keep_only(nic.layout.paired ? 0 : PACKET_CAPABILITIES, error);
}

/* A memif's client starts only in the next step, when its server is sure to be listening. */
static int bring_up(const struct run *run, const struct names *arguments, struct error *error)
{
	nic.layout = layout_of(run, nic.name);
	if (!eal_has_argument(arguments, "--no-huge") &&
	    host_check_huge_pages(layout_memory(&nic.layout, run->role), error) < 0)
		return -ENOMEM;
	if (shed_capabilities(error) < 0 || eal_start(arguments, error) < 0 ||
	    nic_set_up(run, error) < 0)
		return -EIO;
	return eal_has_argument(arguments, ",role=client") ||
			       eal_has_argument(arguments, ",role=slave")
		       ? 0
		       : nic_start(error);
}

static uint64_t choose_nap(const struct run *run)
{
	const struct settings *settings = &run->settings;
	double train = 8.0 * SECOND * TRAIN * (double)settings->size;

	if (settings->rate == RATE_MAX)
		return SHORTEST_NAP;
	return clamp_u64((uint64_t)(train / (double)settings->rate), SHORTEST_NAP,
			 run->trial ? TRIAL_NAP : WARM_NAP);
}

static void announce(const struct link *link, enum role role, struct end_reply *reply)
{
	union address address = { .v4 = { AF_INET, htobe16(link->port), { link->near.address } } };

	reply->endpoint = endpoint_at(&address);
	reply->endpoint.port.known = role == ROLE_RX;
	rte_ether_format_addr(reply->endpoint.mac, sizeof(reply->endpoint.mac), &link->near.mac);
	text_copy(reply->device, sizeof(reply->device), *nic.netdev ? nic.netdev : nic.name);
	reply->bypass = !*nic.netdev;
	reply->local = nic.layout.paired || !strcmp(nic.netdev, "lo");
	reply->nap_ns = link->nap;
}

static int open_end(struct run *run, const struct end_request *request, struct end_reply *reply,
		    struct error *error)
{
	struct link *link = run->state;

	if ((nic.rx_pool ? nic_check_size(run->settings.size, error)
			 : bring_up(run, &request->eal, error)) < 0)
		return -EIO;
	run->batch =
		MIN(run->settings.batch ? run->settings.batch : AUTOMATIC_BATCH, LARGEST_BATCH);
	run->train = TRAIN;
	run->way = nic.way;
	run->staged_because = nic.staged_because;
	run->headless = nic_splits();
	link->nap = choose_nap(run);
	link->port = request->port ? request->port : DEFAULT_PORT;
	rte_eth_macaddr_get(nic.id, &link->near.mac);
	announce(link, run->role, reply);
	return 0;
}

static int meet(struct link *link, const struct endpoint *endpoint, struct error *error)
{
	union address far;

	if (endpoint_address(endpoint, &(struct site){ 0 }, &far, error) < 0)
		return -EINVAL;
	if (rte_ether_unformat_addr(endpoint->mac, &link->far.mac) < 0)
		return error_set(error, EPROTO, "the other end has no MAC address");
	link->far.address = far.v4.sin_addr.s_addr;
	link->port = address_port(&far) ? address_port(&far) : link->port;
	return 0;
}

static int connect_end(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		       struct error *error)
{
	struct link *link = run->state;

	if ((run->role == ROLE_TX && meet(link, endpoint, error) < 0) || nic_start(error) < 0 ||
	    nic_wait_for_link(error) < 0 || steering_set_up(link, error) < 0)
		return -EIO;
	frames_purge();
	/* A switch learns from this where the receiver is, and passes it on to nobody. */
	if (run->role == ROLE_RX)
		frame_send_header(run, &link->near, (struct header){ .sequence = SEQUENCE_PROBE });
	link->missed = nic_missed();
	for (unsigned int i = 0; i < settings_flows(&run->settings) && run->role == ROLE_TX; i++)
		*list_append(&reply->flows) = link_ports(link, i);
	reply->hands_over = nic.inbox[0];
	return 0;
}

/* A port that is reported has these among its counters. */
static int inspect(struct run *run, struct error *error)
{
	const struct link *link = run->state;

	if (nic.layout.paired && !nic_has_link())
		return error_set(error, EPIPE, "the other end of %s is gone", nic.name);
	if (run->role == ROLE_RX && (*nic.netdev || !dpdk_is_pci(nic.name)))
		counter_set(&run->board->stream[0].tally.count[COUNT_MISSED],
			    nic_missed() - link->missed);
	return 0;
}

static bool small_probe_returns(struct link *link)
{
	uint64_t answered = counter_get(&link->probes_answered);
	struct pollfd control;

	counter_add(&link->probes_wanted, PROBES);
	run_wait(&control, 0, clock_now() + PROBE_PATIENCE);
	return counter_get(&link->probes_answered) > answered;
}

static void diagnose(struct run *run, uint64_t since, struct error *finding)
{
	if (!nic_has_link())
		error_format(finding, "%s has no link", nic.name);
	else if (small_probe_returns(run->state))
		error_format(finding,
			     "small frames get through and those of %u bytes do not: compare the "
			     "MTUs along the path",
			     frame_length(run->settings.size));
	else
		error_format(finding, "no frame gets through: are both ends on one Ethernet?");
}

static void close_end(struct run *run)
{
	free(run->state);
}

/* Only a thread that DPDK knows of gets a cache of buffers. */
static int prepare(struct lane *lane, struct error *error)
{
	lane->nap = ((const struct link *)lane->run->state)->nap;
	if (rte_thread_register() < 0)
		return eal_failure(error, -rte_errno, "DPDK has no room for another thread");
	return (lane->run->role == ROLE_TX ? dpdk_prepare_sender : dpdk_prepare_receiver)(lane,
											  error);
}

static struct pollfd descriptor(struct lane *lane, bool for_room)
{
	if (lane->run->role == ROLE_TX)
		lane->nap = dpdk_sender_nap(lane, for_room);
	return (struct pollfd){ .fd = TAKE_A_NAP };
}

static void finish(struct lane *lane)
{
	rte_thread_unregister();
}

static const struct burst_ops dpdk_ops = {
	.locate = locate,
	.open = open_end,
	.connect = connect_end,
	.diagnose = diagnose,
	.close = close_end,
	.inspect = inspect,
	.read_port = report_port,
	.prepare = prepare,
	.send = dpdk_send,
	.collect_echoes = dpdk_collect_echoes,
	.receive = dpdk_receive,
	.release = dpdk_release,
	.descriptor = descriptor,
	.finish = finish,
};

/* The kernel takes back all that DPDK holds, and more surely than its drivers would. */
int main(void)
{
	static const struct burst_ops *const offered[TRANSPORT_COUNT] = { [TRANSPORT_DPDK] =
										  &dpdk_ops };

	_exit(worker_main(offered));
}
