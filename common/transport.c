#include "common/transport.h"

#include <linux/capability.h>
#include <strings.h>

#include "common/dpdk.h"
#include "common/spelling.h"

/* For a receive buffer above net.core.rmem_max, and for an rx_port below 1024. */
#define SOCKET_CAPABILITIES (1U << CAP_NET_ADMIN | 1U << CAP_NET_BIND_SERVICE)

/* The last two are for AF_XDP, and for the physical addresses that a NIC without an IOMMU needs. */
#define DPDK_CAPABILITIES (PACKET_CAPABILITIES | UINT64_C(1) << CAP_BPF | 1U << CAP_SYS_ADMIN)

const struct transport_facts transports[TRANSPORT_COUNT] = {
	[TRANSPORT_TCP] = {
		.name = "tcp",
		.program = "warmwire-socket",
		.capabilities = SOCKET_CAPABILITIES,
		.default_size = 64 * KIB,
		.max_size = GIB,
		.reliable = true,
		.divisible = true,
		.kernel_routed = true,
		.shares_workers = true,
	},
	[TRANSPORT_UDP] = {
		.name = "udp",
		.program = "warmwire-socket",
		.capabilities = SOCKET_CAPABILITIES,
		.default_size = 1000,
		.max_size = 65507,
		.sized_by_mtu = true,
		.kernel_routed = true,
		.shares_workers = true,
	},
	[TRANSPORT_RDMA] = {
		.name = "rdma",
		.program = "warmwire-rdma",
		.capabilities = 1U << CAP_IPC_LOCK | 1U << CAP_NET_BIND_SERVICE,
		.default_size = 64 * KIB,
		.max_size = GIB,
		.revision = RDMA_REVISION_1,
		.reliable = true,
		.uses_rdma = true,
		.has_depth = true,
	},
	[TRANSPORT_DPDK] = {
		.name = "dpdk",
		.program = "warmwire-dpdk",
		.capabilities = DPDK_CAPABILITIES,
		.default_size = 1000,
		.max_size = DPDK_LARGEST_MTU - IP_AND_UDP_HEADERS,
		.sized_by_mtu = true,
		.owns_device = true,
		.uses_eal = true,
	},
	[TRANSPORT_OFI] = {
		.name = "ofi",
		.program = "warmwire-ofi",
		.capabilities = 1U << CAP_IPC_LOCK,
		.default_size = 64 * KIB,
		.max_size = GIB,
		.revision = RDMA_REVISION_1,
		.reliable = true,
		.uses_rdma = true,
		.has_depth = true,
		.has_providers = true,
	},
};

int transport_parse(const char *name, enum transport *transport, struct error *error)
{
	struct spelling spelling = { .word = name };

	for (enum transport i = 0; i < TRANSPORT_COUNT; i++) {
		if (!strcasecmp(name, transports[i].name)) {
			*transport = i;
			return 0;
		}
		spelling_offer(&spelling, transports[i].name);
	}
	spelling_refuse(&spelling, "is not a transport", error);
	error_prefix(error, "'%.40s' ", name);
	return -EINVAL;
}
