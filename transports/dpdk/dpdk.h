/*
 * DPDK: Ethernet frames with IPv4 and UDP headers, on one port that is set up once and serves every
 * run of the worker's life.
 *
 * Each thread polls queues of its own, in both directions: messages go one way, and echoes the
 * other. The flows between the same two threads are a channel, which has one destination port. A
 * memif joins queue to queue, so it has a pair for each channel. Any other port has a pair for each
 * thread, and is asked to steer by that port. If it cannot, threads hand each other's frames over.
 */
#pragma once

#include <rte_ethdev.h>
#include <rte_ring.h>

#include "common/address.h"
#include "common/clock.h"
#include "common/dpdk.h"
#include "transports/burst.h"

#define LARGEST_BATCH 256
#define MOST_HELD 2048 /* by each thread */
#define SHORTEST_NAP (20 * MICROSECOND)
#define PCI_DEVICES "/sys/bus/pci/devices"

/* An end as it is known on the wire. */
struct station {
	struct rte_ether_addr mac;
	rte_be32_t address;
};

/* How a port is set up. It follows from the settings that dpdk_same_port() compares. */
struct layout {
	unsigned int threads, channels, queues;
	bool paired; /* a queue for each channel, and not for each thread */
	bool jumbo;
	uint16_t rx_ring, tx_ring;
	uint16_t room;                       /* in a buffer */
	unsigned int rx_buffers, tx_buffers; /* for all queues; for each channel */
};

struct nic {
	char name[64];
	bool started;
	uint16_t id;
	struct rte_eth_dev_info info;
	char netdev[IF_NAMESIZE]; /* empty unless the kernel has the port too */
	bool isolated;            /* only what a rule asks for comes to us */
	unsigned int mtu;
	struct layout layout;
	struct rte_mempool *rx_pool, *tx_pool[MAX_STREAMS];
	enum memory_way way;
	struct error staged_because;
	struct pool memory;
	struct rte_mempool *body_pool; /* in that memory, if the way is neither host nor staged */
	uint64_t never_inline; /* the flag that keeps a driver from copying a body with the CPU */
	bool receives_bodies;
	bool steered;
	struct rte_ring *inbox[MAX_STREAMS]; /* for each thread, if frames are handed over */
};

extern struct nic nic;

/* A run's state. */
struct link {
	struct station near, far;
	uint16_t port;   /* of the first flow */
	uint64_t missed; /* by the port, before the run */
	uint64_t nap;    /* of a receiving thread that sleeps */
	/* The control thread asks the first sending thread to try a small frame. */
	uint64_t probes_wanted, probes_answered;
};

static inline unsigned int nic_channel_of(unsigned int flow)
{
	return flow % nic.layout.channels;
}

static inline struct flow_ports link_ports(const struct link *link, unsigned int flow)
{
	unsigned int source = link->port + flow;

	return (struct flow_ports){ (uint16_t)(source > UINT16_MAX ? source - MAX_FLOWS : source),
				    (uint16_t)(link->port + nic_channel_of(flow)) };
}

static inline uint16_t nic_queue_of(unsigned int flow)
{
	return (uint16_t)(flow % nic.layout.queues);
}

/* eal.c */
bool eal_has_argument(const struct names *arguments, const char *part);
int eal_start(const struct names *arguments, struct error *error);

/* Describes a failed call: @code is its negative errno. Adds what DPDK has logged meanwhile. */
int eal_failure(struct error *error, int code, const char *format, ...) printf_like(3, 4);

/* host.c: what is better found out before DPDK starts, since it would not say. */
bool host_shares_device(const char *name); /* its kernel driver stays bound, as mlx5's does */
int host_check_device(const char *name, struct error *error);
int host_check_huge_pages(size_t needed, struct error *error);
int host_blame_huge_pages(size_t needed, int node, struct error *error);

/* A netdev's IFF_ flags, or a negative errno. */
int host_netdev_flags(const char *netdev);
void host_restore_modes(const char *netdev, int flags);

/* nic.c */
bool nic_copies_frames(const char *device);
struct layout layout_of(const struct run *run, const char *device);
size_t layout_memory(const struct layout *layout, enum role role);
int nic_set_up(const struct run *run, struct error *error);
int nic_check_size(size_t size, struct error *error);
int nic_start(struct error *error);
int nic_wait_for_link(struct error *error);
bool nic_has_link(void);
uint64_t nic_missed(void);

/* external.c: bodies in the GPU's memory, or in what it has pinned. Sets nic.way. */
int external_set_up(const struct run *run, struct rte_eth_conf *wish, struct error *error);
int external_set_up_rx_queue(uint16_t queue, unsigned int node);

/* Whether a frame that arrives is cut in two, after the message's header. */
static inline bool nic_splits(void)
{
	return nic.receives_bodies && way_is_direct(nic.way);
}

/* steering.c */
int steering_isolate(struct error *error);
int steering_set_up(const struct link *link, struct error *error);

/* report.c: fits struct burst_ops. */
struct port_report *report_port(void);

/* send.c and receive.c: these fit struct burst_ops. */
int dpdk_prepare_receiver(struct lane *lane, struct error *error);
int dpdk_prepare_sender(struct lane *lane, struct error *error);
ssize_t dpdk_send(struct lane *lane, const struct burst *burst, struct error *error);
int dpdk_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error);
uint64_t dpdk_sender_nap(struct lane *lane, bool for_room);
ssize_t dpdk_receive(struct lane *lane, struct delivery *delivery, struct error *error);
void dpdk_release(struct lane *lane, const struct span *span);
