/* The worker's one port: its queues, its buffers and its link. */
#include <rte_errno.h>
#include <sys/ioctl.h>

#include "common/text.h"
#include "transports/dpdk/frame.h"

#define STANDARD_ROOM 2048
#define JUMBO_ROOM 10240

/* For e1000, which uses a power of two, and af_packet. It is more than i40e and ice can take. */
#define WIDE_ROOM 16384

#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN)

/* A thread's cache of buffers holds up to half as many again. */
#define CACHE RTE_MEMPOOL_CACHE_MAX_SIZE
#define HELD_BY_A_THREAD (3 * CACHE / 2 + MOST_POLLED)

/* For the ring that carries the messages; echoes need less. */
#define DEEP_RX_RING 4096
#define DEEP_TX_RING 1024
#define JUMBO_RX_RING 1024
#define ECHO_RING 256

#define BUFFER_OVERHEAD (sizeof(struct rte_mbuf) + RTE_PKTMBUF_HEADROOM + 128)
#define OTHER_MEMORY (16 * MIB)

/* On mlx5 each look takes the kernel's rtnl lock and asks the firmware, so they grow rarer. */
#define LINK_PATIENCE (15 * SECOND)
#define LINK_FIRST_LOOK (2 * MILLISECOND)
#define LINK_SLOWEST_LOOK (500 * MILLISECOND)

/* Some drivers hash UDP only together with the others. */
#define HASHED (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP)

struct nic nic;

/* These drivers copy each frame at once, so their rings hold none of our buffers. */
bool nic_copies_frames(const char *device)
{
	return dpdk_has_driver(device, MEMIF_DRIVER) || dpdk_has_driver(device, AF_PACKET_DRIVER);
}

struct layout layout_of(const struct run *run, const char *device)
{
	struct layout layout = {
		.threads = settings_threads(&run->settings, run->role),
		.channels = settings_queues(&run->settings),
		.paired = dpdk_has_driver(device, MEMIF_DRIVER),
		.jumbo = dpdk_is_jumbo(&run->settings),
		.rx_ring = ECHO_RING,
		.tx_ring = run->role == ROLE_TX ? DEEP_TX_RING : ECHO_RING,
	};
	unsigned int in_rings = !nic_copies_frames(device);

	if (run->role == ROLE_RX)
		layout.rx_ring = layout.jumbo ? JUMBO_RX_RING : DEEP_RX_RING;
	layout.queues = layout.paired ? layout.channels : layout.threads;
	layout.room = layout.jumbo ? JUMBO_ROOM : STANDARD_ROOM;
	/* The control thread has a cache too. */
	layout.rx_buffers = in_rings * layout.queues * (layout.rx_ring + ECHO_RING) +
			    (layout.threads + 1) * HELD_BY_A_THREAD;
	if (run->role == ROLE_RX && settings_need_gpu(&run->settings, ROLE_RX))
		layout.rx_buffers += layout.threads * MOST_HELD;
	layout.tx_buffers = in_rings * layout.tx_ring + HELD_BY_A_THREAD;
	return layout;
}

static uint16_t tx_room(const struct layout *layout)
{
	return frame_length((layout->jumbo ? DPDK_LARGEST_MTU : STANDARD_MTU) - IP_AND_UDP_HEADERS);
}

size_t layout_memory(const struct layout *layout, enum role role)
{
	size_t sending = role == ROLE_TX ? layout->channels * layout->tx_buffers : 0;

	return OTHER_MEMORY + layout->rx_buffers * (layout->room + BUFFER_OVERHEAD) +
	       sending * (tx_room(layout) + BUFFER_OVERHEAD);
}

static int create_pool(struct rte_mempool **pool, unsigned int count, uint16_t room, enum role role,
		       struct error *error)
{
	static unsigned int made;
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "frames%u", made++);
	*pool = rte_pktmbuf_pool_create(name, count, CACHE, 0, RTE_PKTMBUF_HEADROOM + room,
					rte_eth_dev_socket_id(nic.id));
	if (!*pool && rte_errno == ENOMEM && rte_eal_has_hugepages())
		return host_blame_huge_pages(layout_memory(&nic.layout, role),
					     rte_eth_dev_socket_id(nic.id), error);
	return *pool ? 0 : eal_failure(error, -rte_errno, "cannot make %u buffers", count);
}

static int create_pools(enum role role, struct error *error)
{
	const struct layout *layout = &nic.layout;
	int rc = create_pool(&nic.rx_pool, layout->rx_buffers, layout->room, role, error);

	for (unsigned int i = 0; i < layout->channels && role == ROLE_TX && !rc; i++)
		rc = create_pool(&nic.tx_pool[i], layout->tx_buffers, tx_room(layout), role, error);
	return rc;
}

static const char *hint_at_absence(void)
{
	if (dpdk_is_pci(nic.name))
		return "its driver for DPDK may not be installed, or another process may have it";
	return nic.layout.paired ? "check its options, and that no other path has its socket"
				 : "check its name and options, and that the daemon has "
				   "CAP_NET_RAW and CAP_NET_ADMIN";
}

static int find_port(struct error *error)
{
	int rc = -ENODEV;

	nic.id = (uint16_t)rte_eth_find_next(0);
	if (nic.id < RTE_MAX_ETHPORTS)
		rc = rte_eth_dev_info_get(nic.id, &nic.info);
	if (rc < 0)
		return eal_failure(error, rc, "DPDK cannot use %s; %s", nic.name,
				   hint_at_absence());
	if (nic.info.if_index)
		if_indextoname(nic.info.if_index, nic.netdev);
	return 0;
}

static unsigned int kernel_mtu(void)
{
	auto_close int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq call = { 0 };

	text_copy(call.ifr_name, sizeof(call.ifr_name), nic.netdev);
	return ioctl(fd, SIOCGIFMTU, &call) < 0 ? STANDARD_MTU : (unsigned int)call.ifr_mtu;
}

/* What it announces is a frame's length, with a VLAN tag or two. */
static unsigned int largest_mtu(void)
{
	if (nic_copies_frames(nic.name))
		return DPDK_LARGEST_MTU;
	return clamp_u64(MIN(nic.info.max_mtu, nic.info.max_rx_pktlen - FRAME_OVERHEAD),
			 STANDARD_MTU, DPDK_LARGEST_MTU);
}

/* The MTU of a port that the kernel has is the host's to choose, and is left alone. */
int nic_check_size(size_t size, struct error *error)
{
	unsigned int mtu = *nic.netdev ? MIN(kernel_mtu(), largest_mtu()) : largest_mtu();
	size_t needed = size + IP_AND_UDP_HEADERS;

	if (needed <= mtu)
		return 0;
	if (*nic.netdev && needed <= largest_mtu())
		return error_set(error, EMSGSIZE,
				 "size: %zu bytes need an MTU of %zu, and %s has %u; lower size to "
				 "%u, or 'ip link set %s mtu %zu'",
				 size, needed, nic.netdev, mtu, mtu - IP_AND_UDP_HEADERS,
				 nic.netdev, needed);
	return error_set(error, EMSGSIZE,
			 "size: %zu bytes need an MTU of %zu, and %s takes at most %u; lower size "
			 "to %u",
			 size, needed, nic.name, mtu, mtu - IP_AND_UDP_HEADERS);
}

/* mlx5 passes the MTU that it is given on to the kernel's device, so it is given that one's. */
static unsigned int choose_mtu(void)
{
	if (*nic.netdev && !nic_copies_frames(nic.name))
		return kernel_mtu();
	return nic.layout.jumbo ? largest_mtu() : STANDARD_MTU;
}

static uint16_t room_for(unsigned int mtu)
{
	if (mtu + FRAME_OVERHEAD <= STANDARD_ROOM)
		return STANDARD_ROOM;
	if (mtu + FRAME_OVERHEAD > JUMBO_ROOM || dpdk_has_driver(nic.name, AF_PACKET_DRIVER) ||
	    dpdk_has_driver(nic.info.driver_name, "net_e1000"))
		return WIDE_ROOM;
	return JUMBO_ROOM;
}

/* Rules come first. If they are refused, the hash keeps one thread from polling for all. */
static void spread_by_hash(struct rte_eth_conf *wish)
{
	uint64_t offered = nic.info.flow_type_rss_offloads;

	if (nic.layout.queues == 1 || !dpdk_is_pci(nic.name) || nic.isolated ||
	    !(offered & RTE_ETH_RSS_NONFRAG_IPV4_UDP))
		return;
	wish->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	wish->rx_adv_conf.rss_conf.rss_hf = offered & HASHED;
}

static int configure(const struct run *run, struct error *error)
{
	unsigned int queues = nic.layout.queues,
		     most = MIN(nic.info.max_rx_queues, nic.info.max_tx_queues);
	struct rte_eth_conf wish = { 0 };
	int rc;

	if (queues > most)
		return error_set(error, ERANGE, "%s: %s has at most %u, not %u",
				 run->role == ROLE_TX ? "streams" : "rx_queues", nic.name, most,
				 queues);
	nic.mtu = choose_mtu();
	nic.layout.room = room_for(nic.mtu);
	if (!nic_copies_frames(nic.name))
		wish.rxmode.mtu = nic.mtu;
	spread_by_hash(&wish);
	if (external_set_up(run, &wish, error) < 0)
		return -ENOMEM;
	rc = rte_eth_dev_configure(nic.id, (uint16_t)queues, (uint16_t)queues, &wish);
	if (!rc)
		rc = rte_eth_dev_adjust_nb_rx_tx_desc(nic.id, &nic.layout.rx_ring,
						      &nic.layout.tx_ring);
	return rc < 0 ? eal_failure(error, rc, "cannot configure %s", nic.name) : 0;
}

static int set_up_queues(struct error *error)
{
	unsigned int node = (unsigned int)rte_eth_dev_socket_id(nic.id);
	int rc = 0;

	for (uint16_t queue = 0; queue < (uint16_t)nic.layout.queues && !rc; queue++) {
		rc = external_set_up_rx_queue(queue, node);
		if (!rc)
			rc = rte_eth_tx_queue_setup(nic.id, queue, nic.layout.tx_ring, node, NULL);
	}
	return rc < 0 ? eal_failure(error, rc, "cannot set up the queues of %s", nic.name) : 0;
}

int nic_set_up(const struct run *run, struct error *error)
{
	if (find_port(error) < 0 || nic_check_size(run->settings.size, error) < 0 ||
	    steering_isolate(error) < 0 || configure(run, error) < 0 ||
	    create_pools(run->role, error) < 0)
		return -EIO;
	return set_up_queues(error);
}

/* Starting a port takes the kernel's device out of promiscuous mode: af_packet's, or an mlx5 VF. */
int nic_start(struct error *error)
{
	int flags, rc;

	if (nic.started)
		return 0;
	flags = host_netdev_flags(nic.netdev);
	rc = rte_eth_dev_start(nic.id);
	host_restore_modes(nic.netdev, flags);
	nic.started = !rc;
	return rc < 0 ? eal_failure(error, rc, "cannot start %s", nic.name) : 0;
}

bool nic_has_link(void)
{
	struct rte_eth_link link = { 0 };

	return rte_eth_link_get_nowait(nic.id, &link) == -ENOTSUP || link.link_status;
}

int nic_wait_for_link(struct error *error)
{
	uint64_t deadline = clock_now() + LINK_PATIENCE, pause = LINK_FIRST_LOOK;
	struct pollfd control;

	for (; !nic_has_link(); pause = MIN(2 * pause, LINK_SLOWEST_LOOK))
		if (clock_now() > deadline ||
		    run_wait(&control, 0, clock_now() + pause) == -ECANCELED)
			return error_set(error, ENETDOWN, "%s has no link; %s", nic.name,
					 nic.layout.paired
						 ? "both ends need the same socket, id and secret"
						 : "check the cable");
	return 0;
}

uint64_t nic_missed(void)
{
	struct rte_eth_stats statistics = { 0 };

	rte_eth_stats_get(nic.id, &statistics);
	return statistics.imissed + statistics.rx_nombuf;
}
