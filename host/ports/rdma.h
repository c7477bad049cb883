/* One reading of an RDMA port, from sysfs. */
#pragma once

#include "common/file.h"
#include "host/ports/port.h"

#define RDMA_NAME_SIZE 64
#define MAX_RDMA_EVENTS 128

enum { RDMA_RX, RDMA_TX };

struct rdma_counter {
	char name[RDMA_NAME_SIZE];
	uint64_t value;
	bool saturated; /* stuck at its maximum: more may have happened */
	bool may_wrap;  /* at 32 bits */
};

/* Holds no pointer, so that it can pass through shared memory. */
struct rdma_port {
	uint64_t time;
	char device[RDMA_NAME_SIZE];
	unsigned int number;
	char netdev[IF_NAMESIZE], link_layer[16], firmware[32];
	char pci[32], card[32]; /* the second is the system image GUID */
	int node;               /* or -1 */
	bool virtual_function;
	bool enabled, up;
	uint64_t speed;     /* bits per second; 0 if unknown */
	unsigned int lanes; /* likewise */
	bool coded_8b10b;   /* as SDR, DDR and QDR, whose speed is that of the signal */
	struct pcie_link pcie, pcie_best, pcie_slot;
	struct rdma_counter bytes[2]; /* without a name if absent */
	unsigned int event_count;
	struct rdma_counter events[MAX_RDMA_EVENTS]; /* those that tell of trouble come first */
};

/* Starts zeroed. */
struct rdma_memory {
	uint64_t readings; /* since the link changed */
	uint64_t downs;
	/* Unreadable files are left alone for a while: each try may fill the kernel's log. */
	uint64_t until;
	struct text avoided;
};

/* The netdev that a port belongs to, found without asking the device. */
bool rdma_find_netdev(const char *sysfs, const char *device, unsigned int number,
		      char netdev[IF_NAMESIZE]);

/*
 * Reads port->device's port->number into @port, which is otherwise zeroed or has the last reading.
 * If a file cannot be read this fails, but the rest is good. @home is the sysfs of the daemon's own
 * namespace: in RDMA's shared mode the others show a device, but not its counters.
 */
int rdma_read(const char *sysfs, const char *home, struct rdma_port *port,
	      struct rdma_memory *memory, struct error *error);

/* "mlx5_0/1" */
struct rdma_name {
	char text[PORT_NAME_SIZE];
};

struct rdma_name rdma_name(const char *device, unsigned int number);

/* Of what a path calls its device, "mlx5_0" or "mlx5_0:2". Returns the port's number, or 0. */
unsigned int rdma_parse_name(const char *text, char device[RDMA_NAME_SIZE]);

bool rdma_is_infiniband(const struct rdma_port *port);

/* No netdev counts for it: InfiniBand's knows nothing of the link, and EFA has none. */
bool rdma_stands_for_link(const struct rdma_port *port);

/* The kernel also says SDR of any speed that is newer than itself. */
static inline bool infiniband_is_sdr(uint64_t speed, unsigned int lanes)
{
	return lanes && speed == lanes * (2500 * MEGABIT);
}

static inline bool rdma_is_sdr(const struct rdma_port *port)
{
	return rdma_is_infiniband(port) && infiniband_is_sdr(port->speed, port->lanes);
}

/* Of its speed, the bits per second that are left for packets. */
double rdma_data_rate(const struct rdma_port *port);

/*
 * Gives @port the link and the counters of an InfiniBand or EFA port. @port is a reading of its
 * IPoIB netdev, or is zeroed.
 */
void port_take_infiniband(struct port *port, const struct rdma_port *rdma);

const struct rdma_counter *rdma_find_event(const struct rdma_port *port, const char *name);

/* How far a counter rose, through a wrap or a reset. */
uint64_t rdma_rise(const struct rdma_counter *before, const struct rdma_counter *after);

/* What drivers count under many names. */
enum rdma_trouble {
	RDMA_RETRANSMITS,
	RDMA_SEQUENCE_ERRORS,
	RDMA_CONGESTION,
	RDMA_NOT_READY,
	RDMA_TROUBLES
};

extern const char *const rdma_trouble_names[RDMA_TROUBLES];

/* For the whole port, between two readings; @before may be NULL. NAN if the driver lacks it. */
double rdma_trouble_rise(const struct rdma_port *before, const struct rdma_port *after,
			 enum rdma_trouble trouble);

json_object *rdma_to_json(const struct rdma_port *port, const char *netns);
