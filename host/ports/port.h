/* One reading of a network port: what it is, and its counters under names that no driver owns. */
#pragma once

#include <net/if.h>

#include "common/hostlist.h"
#include "common/json.h"
#include "common/pcie.h"

#define MAX_LANES 8
#define PRIORITIES 8
#define ALLOWANCES 5
#define MAX_FEC_BINS 17

#define JUMBO_MTU 9000
#define EFA_DRIVER "efa"

/* A netdev's, or an RDMA port's: "mlx5_0/1". */
#define PORT_NAME_SIZE 72

/* Speed and the like change with the link, and are otherwise read once in so many readings. */
#define READINGS_OF_FACTS 10

enum port_counter {
	PORT_RX_BYTES,
	PORT_TX_BYTES,
	PORT_RX_PACKETS,
	PORT_TX_PACKETS,
	PORT_CRC_ERRORS,
	PORT_SYMBOL_ERRORS,
	PORT_FEC_CORRECTIONS,
	PORT_FEC_CORRECTED_BLOCKS,
	PORT_FEC_UNCORRECTABLE_BLOCKS,
	PORT_RX_DISCARDS,
	PORT_TX_DISCARDS,
	PORT_OUT_OF_BUFFER,
	PORT_QDISC_DROPS,
	PORT_LINK_DOWNS,
	PORT_PCIE_ERRORS,
	PORT_RX_BITS, /* all bits on the line, idle or not */
	/* These have a label. A pause counter for the whole link precedes those by priority. */
	PORT_LANE_CORRECTIONS,
	PORT_RX_PAUSE = PORT_LANE_CORRECTIONS + MAX_LANES,
	PORT_TX_PAUSE = PORT_RX_PAUSE + 1 + PRIORITIES,
	PORT_ALLOWANCE = PORT_TX_PAUSE + 1 + PRIORITIES,
	PORT_COUNTER_COUNT = PORT_ALLOWANCE + ALLOWANCES
};

struct port_counters {
	uint64_t present; /* a bit for each */
	uint64_t value[PORT_COUNTER_COUNT];
};

/* @label is NULL for a counter without one. */
struct counter_name {
	const char *name, *label, *label_value;
};

enum fec_mode { FEC_UNKNOWN, FEC_OFF, FEC_BASE_R, FEC_RS, FEC_LLRS };

/* How many codewords had from @low to @high symbols corrected. */
struct fec_bin {
	uint32_t low, high;
	uint64_t count;
};

/* Holds no pointer, so that it can pass through shared memory. Unknown is 0 or empty. */
struct port {
	uint64_t time;
	char host[HOST_SIZE]; /* the peer that has it; empty for one of our own */
	char device[PORT_NAME_SIZE];
	char lower[IF_NAMESIZE]; /* the port under a VLAN, which the rest describes */
	unsigned int index;
	char driver[32], driver_version[32], firmware[32], pci[32];
	char port_name[32]; /* phys_port_name */
	char card[80];      /* the same for all functions of one NIC */
	bool hardware, ethernet, virtual_function;
	bool infiniband; /* its counters are the RDMA port's, and its traffic only the function's */

	bool enabled, up;
	char down_reason[48];
	uint64_t carrier_changes;
	uint64_t speed; /* bits per second */
	unsigned int lanes, mtu, max_mtu;
	enum fec_mode fec;
	unsigned int fec_bin_count;
	struct fec_bin fec_bins[MAX_FEC_BINS];

	struct pcie_link pcie, pcie_best, pcie_slot; /* now, and the most of card and slot */
	int node;                                    /* or -1 */
	uint64_t lag;                                /* how old the driver lets its counters be */
	bool known_driver;
	struct port_counters counters;

	/* Of the netdev, and no evidence of what was on the wire. */
	struct {
		bool known;
		uint64_t rx_bytes, tx_bytes;
	} kernel;
};

static inline bool counters_have(const struct port_counters *counters, enum port_counter counter)
{
	return counters->present >> counter & 1;
}

static inline void counters_set(struct port_counters *counters, enum port_counter counter,
				uint64_t value)
{
	counters->present |= UINT64_C(1) << counter;
	counters->value[counter] = value;
}

struct counter_name port_counter_name(enum port_counter counter);

/* The rise of the sum of @count counters from @first; NAN if none is there, or one was reset. */
double port_rise(const struct port *before, const struct port *after, enum port_counter first,
		 unsigned int count);

/* The rise of PORT_RX_PAUSE or PORT_TX_PAUSE and its priorities, with each frame counted once. */
double port_pauses(const struct port *before, const struct port *after, enum port_counter link);

/* Whether two readings are of one physical port, through one function or through two. */
bool port_is_same(const struct port *a, const struct port *b);

/* For a sentence: "eth0", or "eth0 at node2". */
struct port_title {
	char text[PORT_NAME_SIZE + sizeof(" at ") + HOST_SIZE];
};

struct port_title port_title(const struct port *port);

/* Whether phys_port_name is that of a port, and not of a switch's representor. */
bool port_name_is_physical(const char *name);

/* Of the device whose folder in sysfs is @folder/@device. @which is "current" or "max". */
struct pcie_link pcie_read(const char *folder, const char *device, const char *which);

unsigned int pcie_generation(struct pcie_link link);

/* Bits per second in each direction, before packet headers; 0 if unknown. */
double pcie_capacity(struct pcie_link link);

extern const char *const fec_mode_names[FEC_LLRS + 1];
const char *fec_mode_name(enum fec_mode mode);

/* What a port is, and apart from that, for a MERGED row, what port_put_counters() adds. */
extern const struct shape port_shape;
extern const struct field_type port_counters_field;

/* What the port is. @netns is empty for the caller's own. */
json_object *port_describe(const struct port *port, const char *netns);

/* One with a label is there as the sum under its name, and part by part as name{label}. */
json_object *port_counters_to_json(const struct port_counters *counters);

/* Adds "counters", and the FEC histogram if there is one. */
void port_put_counters(json_object *object, const struct port *port);
