/* The host's ports, read without a daemon. */
#pragma once

#include "common/list.h"
#include "config/config.h"
#include "host/ports/module.h"
#include "host/ports/rdma.h"

struct inventory_port {
	char netns[NAME_SIZE];
	struct port port;
	bool has_module;
	struct module module;
	struct error error; /* what could not be read */
};

struct inventory_rdma {
	char netns[NAME_SIZE];
	struct rdma_port port;
	struct error error;
};

/* Start with only the first group set. */
struct inventory {
	const char *sysfs;
	bool everywhere; /* also in the named namespaces that we may enter */
	bool modules;
	size_t pattern_count; /* 0 for every device but loopback */
	const char *const *patterns;

	LIST_OF(struct inventory_port) ports;
	LIST_OF(struct inventory_rdma) rdma;
	struct pairs owners; /* devices, by "NETNS/ADDRESS" */
};

void inventory_read(struct inventory *inventory);
void inventory_free(struct inventory *inventory);

#define auto_inventory __attribute__((cleanup(inventory_free)))

/* NULL if there is none. */
const struct inventory_port *inventory_find(const struct inventory *inventory, const char *netns,
					    const char *device);

/* The device that an end names, or that has its address; NULL if none is known. */
const char *inventory_device_of(const struct inventory *inventory, const struct end_config *end);

/* "eth0", or "NETNS/eth0". */
struct port_label {
	char text[NAME_SIZE + PORT_NAME_SIZE];
};

struct port_label device_label(const char *netns, const char *device);
struct port_label inventory_label(const struct inventory_port *port);
