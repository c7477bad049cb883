/*
 * Buffers outside DPDK's own memory. A sender chains a body from them to a header on the host. A
 * receiver has the NIC split each frame likewise or, if the CPU can read them, takes it whole.
 */
#define ALLOW_EXPERIMENTAL_API /* until 23.11 */

#include <rte_errno.h>
#include <rte_mbuf_dyn.h>
#include <unistd.h>

#include "transports/dpdk/frame.h"

/* Why the port cannot use the GPU's memory in place; NULL if it may. */
static const char *obstacle(enum role role)
{
	bool is_nic = dpdk_is_pci(nic.name);

	if (!is_nic && !(accelerator.facts.unified && nic_copies_frames(nic.name)))
		return "this virtual device cannot reach a GPU's memory";
	if (is_nic && rte_eal_iova_mode() != RTE_IOVA_VA)
		return "DPDK uses physical addresses, as it must without an IOMMU";
	if (role == ROLE_TX && !(nic.info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS))
		return "the driver cannot send a frame from two buffers";
	if (accelerator.facts.unified)
		return NULL;
	if (role == ROLE_RX && !(nic.info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT))
		return "the driver cannot split a frame between two buffers";
	return accelerator.facts.direct ? NULL : "the GPU has no GPUDirect RDMA";
}

static enum memory_way way_on_offer(enum role role)
{
	const char *reason = obstacle(role);

	if (!reason)
		return accelerator.facts.unified ? WAY_PINNED : WAY_PEERMEM;
	error_format(&nic.staged_because, "%s", reason);
	return WAY_STAGED;
}

/* A virtual device reaches the memory with the CPU. */
static bool map_for_nic(const struct rte_pktmbuf_extmem *memory)
{
	if (rte_extmem_register(memory->buf_ptr, memory->buf_len, NULL, 0, (size_t)getpagesize()) <
	    0)
		return false;
	if (!dpdk_is_pci(nic.name) ||
	    !rte_dev_dma_map(nic.info.device, memory->buf_ptr, memory->buf_iova, memory->buf_len))
		return true;
	rte_extmem_unregister(memory->buf_ptr, memory->buf_len);
	return false;
}

/* If the NIC cannot have the memory, there is no pool, and that is no error. */
static int create_body_pool(enum role role, enum memory_way way, struct error *error)
{
	const struct layout *layout = &nic.layout;
	unsigned int count =
		role == ROLE_RX ? layout->rx_buffers : layout->threads * layout->tx_buffers;
	struct rte_pktmbuf_extmem memory = { .elt_size = RTE_PKTMBUF_HEADROOM + layout->room };

	if (pool_init(&nic.memory, count, memory.elt_size,
		      way == WAY_PINNED ? POOL_PINNED : POOL_DEVICE, error) < 0)
		return -ENOMEM;
	memory.buf_ptr = nic.memory.buffers->data;
	memory.buf_iova = (uintptr_t)memory.buf_ptr;
	memory.buf_len = pool_extent(&nic.memory);
	if (way != WAY_PINNED)
		fd_close(&(int){ accelerator.module->share(memory.buf_ptr, memory.buf_len) });
	if (!map_for_nic(&memory)) {
		error_format(&nic.staged_because, "the driver refuses that memory%s",
			     way == WAY_PEERMEM ? ", for which it needs nvidia-peermem" : "");
		pool_free(&nic.memory);
		return 0;
	}
	nic.body_pool = rte_pktmbuf_pool_create_extbuf("bodies", count, RTE_MEMPOOL_CACHE_MAX_SIZE,
						       0, memory.elt_size,
						       rte_eth_dev_socket_id(nic.id), &memory, 1);
	return nic.body_pool ? 0
			     : eal_failure(error, -rte_errno, "cannot make buffers for the GPU");
}

/* With eight queues or more, mlx5 copies small frames into its descriptors unless told not to. */
static uint64_t never_inline_flag(void)
{
	int bit = rte_mbuf_dynflag_register(
		&(struct rte_mbuf_dynflag){ .name = "mlx5_fine_granularity_inline" });

	return bit < 0 ? 0 : UINT64_C(1) << bit;
}

int external_set_up(const struct run *run, struct rte_eth_conf *wish, struct error *error)
{
	enum memory_way way = run->way == WAY_STAGED ? way_on_offer(run->role) : run->way;

	nic.way = run->way;
	if (way != run->way && create_body_pool(run->role, way, error) < 0)
		return -ENOMEM;
	if (!nic.body_pool)
		return 0;
	nic.way = way;
	nic.never_inline = way == WAY_PEERMEM ? never_inline_flag() : 0;
	nic.receives_bodies = run->role == ROLE_RX;
	if (run->role == ROLE_TX)
		wish->txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	else if (nic_splits())
		wish->rxmode.offloads |=
			RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
	return 0;
}

int external_set_up_rx_queue(uint16_t queue, unsigned int node)
{
	union rte_eth_rxseg parts[] = {
		{ .split = { .mp = nic.rx_pool, .length = FRAME_HEAD } },
		{ .split = { .mp = nic.body_pool, .offset = RTE_PKTMBUF_HEADROOM } },
	};
	struct rte_eth_rxconf split = nic.info.default_rxconf;

	if (!nic_splits())
		return rte_eth_rx_queue_setup(nic.id, queue, nic.layout.rx_ring, node, NULL,
					      nic.receives_bodies ? nic.body_pool : nic.rx_pool);
	split.rx_seg = parts;
	split.rx_nseg = ARRAY_SIZE(parts);
	split.offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
	return rte_eth_rx_queue_setup(nic.id, queue, nic.layout.rx_ring, node, &split, NULL);
}
