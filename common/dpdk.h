/* What the daemon and the DPDK worker both know of devices and frames. Needs nothing of DPDK's. */
#pragma once

#include <linux/capability.h>
#include <string.h>

#include "common/settings.h"

#define IP_AND_UDP_HEADERS 28
#define STANDARD_MTU 1500
#define DPDK_LARGEST_MTU 9216

/* The defaults, from the range that RFC 2544 sets aside for benchmarks. */
#define DPDK_TX_ADDRESS "198.18.0.1"
#define DPDK_RX_ADDRESS "198.18.0.2"

/* Enough for a packet socket and its rings. */
#define PACKET_CAPABILITIES (1U << CAP_NET_RAW | 1U << CAP_NET_ADMIN | 1U << CAP_IPC_LOCK)

#define MEMIF_DRIVER "net_memif"
#define AF_PACKET_DRIVER "net_af_packet"
#define AF_XDP_DRIVER "net_af_xdp"

/* A device's name is a PCI address in full, or a virtual device's, which starts with its driver. */
static inline bool dpdk_is_pci(const char *name)
{
	return strchr(name, ':');
}

static inline bool dpdk_has_driver(const char *name, const char *driver)
{
	return !strncmp(name, driver, strlen(driver));
}

static inline bool dpdk_is_jumbo(const struct settings *settings)
{
	return settings->size + IP_AND_UDP_HEADERS > STANDARD_MTU;
}
