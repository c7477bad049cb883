/*
 * Preloaded, this makes af_packet pass for the PCI NIC that EAL is asked to take, with the habits
 * of real drivers. The NIC is a folder in $DPDK_STAND_IN, which tests/harness/dpdk.py writes:
 * - iface: the veth that carries its frames
 * - shared: as mlx5, it keeps its netdev, brings that up, takes rules, and makes a socket file
 * - strides: as with mlx5's mprq_en=1, frames come in buffers that are attached to the mbufs
 * - wrap_bytes: as ice's, byte counters wrap at this, and carry once if they are seen to fall
 * - two_queues, no_link
 *
 * What it is asked to do is added to the file "calls" there.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <net/if.h>
#include <rte_cycles.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define MOST_ARGUMENTS 64
#define MOST_STATISTICS 256

static char device[32], iface[IF_NAMESIZE];

struct stride {
	struct rte_mbuf_ext_shared_info shared;
	char data[RTE_MBUF_DEFAULT_BUF_SIZE];
};

static FILE *open_file(const char *name, const char *mode)
{
	char path[1024];

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("DPDK_STAND_IN"), device, name);
	return fopen(path, mode);
}

static bool read_option(const char *name, char *value, int size)
{
	FILE *file = open_file(name, "r");

	if (!file)
		return false;
	if (!fgets(value, size, file))
		*value = '\0';
	fclose(file);
	return true;
}

static bool has_option(const char *name)
{
	char value[8];

	return read_option(name, value, sizeof(value));
}

static __attribute__((format(printf, 1, 2))) void record(const char *format, ...)
{
	FILE *file = open_file("calls", "a");
	va_list arguments;

	if (!file)
		return;
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fclose(file);
}

static void probe_as_mlx5(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq call = { 0 };
	char path[64];

	snprintf(call.ifr_name, sizeof(call.ifr_name), "%s", iface);
	ioctl(fd, SIOCGIFFLAGS, &call);
	call.ifr_flags |= IFF_UP;
	ioctl(fd, SIOCSIFFLAGS, &call);
	close(fd);
	snprintf(path, sizeof(path), "/var/tmp/dpdk_net_mlx5_%d", getpid());
	close(creat(path, 0600));
}

int rte_eal_init(int count, char **given)
{
	static char virtual[128],
		*words[MOST_ARGUMENTS] = { "stand-in", "--no-pci", "--no-huge", "--no-shconf",
					   "-m256",    "--vdev",   virtual };
	int kept = 0;

	while (words[kept])
		kept++;
	for (int i = 1; i < count && kept < MOST_ARGUMENTS - 1; i++)
		if (!strcmp(given[i], "--allow"))
			snprintf(device, sizeof(device), "%s", given[++i]);
		else if (strcmp(given[i], "--in-memory") != 0)
			words[kept++] = given[i];
	for (int i = 1; i < count; i++)
		record("%s\n", given[i]);
	read_option("iface", iface, sizeof(iface));
	snprintf(virtual, sizeof(virtual), "net_af_packet0,iface=%s,qpairs=%d", iface,
		 has_option("two_queues") ? 2 : 1);
	if (has_option("shared"))
		probe_as_mlx5();
	return REAL(rte_eal_init)(kept, words);
}

int rte_eth_dev_info_get(uint16_t port, struct rte_eth_dev_info *info)
{
	int rc = REAL(rte_eth_dev_info_get)(port, info);

	info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	info->flow_type_rss_offloads = RTE_ETH_RSS_NONFRAG_IPV4_UDP;
	info->driver_name = has_option("shared") ? "mlx5_pci" : "net_ice";
	if (!has_option("shared"))
		info->if_index = 0;
	return rc;
}

int rte_eth_dev_configure(uint16_t port, uint16_t rx_queues, uint16_t tx_queues,
			  const struct rte_eth_conf *wish)
{
	bool hashes = wish->rxmode.mq_mode == RTE_ETH_MQ_RX_RSS &&
		      (wish->rx_adv_conf.rss_conf.rss_hf & RTE_ETH_RSS_NONFRAG_IPV4_UDP);

	record("%s\n%s\n", wish->txmode.offloads ? "scalar_transmit" : "vector_transmit",
	       hashes ? "all_queues" : "first_queue");
	return REAL(rte_eth_dev_configure)(port, rx_queues, tx_queues, wish);
}

static void free_stride(void *data, void *stride)
{
	free(stride);
}

static uint16_t attach_strides(uint16_t port, uint16_t queue, struct rte_mbuf **buffers,
			       uint16_t count, uint16_t room, void *context)
{
	for (uint16_t i = 0; i < count; i++) {
		struct stride *stride = calloc(1, sizeof(*stride));
		uint16_t length = buffers[i]->data_len;

		if (!stride || RTE_MBUF_HAS_EXTBUF(buffers[i]))
			rte_panic("an mbuf went back to its pool with its stride attached\n");
		memcpy(stride->data, rte_pktmbuf_mtod(buffers[i], char *), length);
		stride->shared = (struct rte_mbuf_ext_shared_info){ free_stride, stride, 1 };
		rte_pktmbuf_attach_extbuf(buffers[i], stride->data, 0, sizeof(stride->data),
					  &stride->shared);
		buffers[i]->data_len = length;
	}
	return count;
}

int rte_eth_dev_start(uint16_t port)
{
	if (has_option("strides"))
		rte_eth_add_rx_callback(port, 0, attach_strides, NULL);
	return REAL(rte_eth_dev_start)(port);
}

int rte_eth_link_get_nowait(uint16_t port, struct rte_eth_link *link)
{
	int rc = REAL(rte_eth_link_get_nowait)(port, link);

	record("link@%.3f\n", (double)rte_get_timer_cycles() / (double)rte_get_timer_hz());
	if (has_option("no_link"))
		link->link_status = RTE_ETH_LINK_DOWN;
	return rc;
}

int rte_eth_xstats_get(uint16_t port, struct rte_eth_xstat *values, unsigned int room)
{
	static struct rte_eth_xstat_name names[MOST_STATISTICS];
	static uint64_t last[MOST_STATISTICS];
	int count = REAL(rte_eth_xstats_get)(port, values, room);
	char text[32];
	uint64_t wrap;

	if (!read_option("wrap_bytes", text, sizeof(text)) || count > (int)room ||
	    rte_eth_xstats_get_names(port, names, MOST_STATISTICS) > MOST_STATISTICS)
		return count;
	wrap = strtoull(text, NULL, 10);
	for (int i = 0; i < count; i++) {
		uint64_t low = values[i].value % wrap, wraps = last[i] / wrap;

		if (strstr(names[i].name, "bytes"))
			values[i].value = last[i] = (wraps + (low < last[i] % wrap)) * wrap + low;
	}
	return count;
}

int rte_flow_isolate(uint16_t port, int set, struct rte_flow_error *error)
{
	return 0;
}

struct rte_flow *rte_flow_create(uint16_t port, const struct rte_flow_attr *attributes,
				 const struct rte_flow_item pattern[],
				 const struct rte_flow_action actions[],
				 struct rte_flow_error *error)
{
	return has_option("shared") ? (struct rte_flow *)device : NULL;
}
