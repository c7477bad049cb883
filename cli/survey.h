/* The host's ports, read without a daemon. */
#pragma once

#include "config/config.h"
#include "host/ports/module.h"
#include "host/ports/rdma.h"

struct surveyed_port {
	char netns[NAME_SIZE];
	struct port port;
	bool has_module;
	struct module module;
	struct error trouble; /* what could not be read */
};

struct surveyed_rdma {
	char netns[NAME_SIZE];
	struct rdma_port port;
	struct error trouble;
};

/* Start with only the first group set. */
struct survey {
	const char *sysfs;
	bool everywhere; /* also in the named namespaces that we may enter */
	bool modules;
	size_t pattern_count; /* 0 for every device but loopback */
	const char *const *patterns;

	size_t port_count, rdma_count;
	struct surveyed_port *ports;
	struct surveyed_rdma *rdma;
	json_object *owners; /* devices, by "NETNS/ADDRESS" */
};

void survey_take(struct survey *survey);
void survey_free(struct survey *survey);

#define auto_survey __attribute__((cleanup(survey_free)))

/* NULL if there is none. */
const struct surveyed_port *survey_find(const struct survey *survey, const char *netns,
					const char *device);

/* The device that an end names, or that has its address; NULL if none is known. */
const char *survey_device_of(const struct survey *survey, const struct end_config *end);

/* "eth0", or "NETNS/eth0". */
struct port_label {
	char text[NAME_SIZE + IF_NAMESIZE];
};

struct port_label survey_label(const struct surveyed_port *port);
