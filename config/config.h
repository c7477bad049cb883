/* The configuration: what the file says, checked. Only who this host is gets looked up. */
#pragma once

#include <sched.h>

#include "common/address.h"
#include "common/hostlist.h"
#include "common/list.h"
#include "common/settings.h"
#include "common/text.h"

#define MAX_PATHS 1024
#define MAX_CONFIG_SIZE MIB
#define NAME_SIZE 64
#define DIRECTORY_SIZE 1024
#define PORT_LIST_SIZE 4096
#define OPTIONS_SIZE 512

enum pinning { PIN_AUTO, PIN_NONE, PIN_LISTED };

struct cpu_choice {
	enum pinning pinning;
	unsigned int count;
	uint16_t cpu[MAX_STREAMS];
};

struct end_config {
	char address[ADDRESS_TEXT_SIZE];
	char device[NAME_SIZE];
	char device_options[OPTIONS_SIZE]; /* for DPDK: what follows the name, with its first comma
					    */
	char netns[NAME_SIZE];
	struct cpu_choice cpus;
};

/* Holds no pointer and starts zeroed, so two are compared byte by byte. */
struct path_config {
	char name[NAME_SIZE];
	enum transport transport;
	struct end_config end[ROLE_COUNT];
	char devices[OPTIONS_SIZE]; /* names and globs, unless it is the path of one of them */
	char section[NAME_SIZE];    /* if so, the section that has them */
	bool too_many_devices;
	char peer[HOST_SIZE]; /* empty, a URL, a host, next:N or spread:N */
	uint64_t rx_port;
	uint64_t link_speed; /* 0 if not given */
	bool warm;
	char dpdk_args[OPTIONS_SIZE];
	char provider[NAME_SIZE];
	struct settings settings;
};

struct schedule_config {
	char name[NAME_SIZE];
	uint64_t every; /* 0 if not given */
	uint64_t at;    /* the time since local midnight; NEVER if not given */
	char *request;  /* JSON */
};

/* Where the hosts are found, if the config file does not list them. At most one is set. */
struct host_origin {
	char file[DIRECTORY_SIZE], name[HOST_SIZE];
};

struct fleet_config {
	struct names hosts;
	char *host_list; /* as written, or with commas; NULL if there are none */
	struct host_origin origin;
	struct names former; /* those that have left it just now, and may still send */
	struct names guests; /* one that is among the hosts too is a host */
	bool self_given;
	char self[HOST_SIZE]; /* may be none of @hosts */
	uint64_t port;        /* 0 for that of listen */
	char token_file[DIRECTORY_SIZE], ca_file[DIRECTORY_SIZE];
	uint64_t max_rate; /* 0 for no limit */
};

struct config {
	union address listen;
	char token_file[DIRECTORY_SIZE], tls_cert[DIRECTORY_SIZE], tls_key[DIRECTORY_SIZE];
	struct fleet_config fleet;
	char state_dir[DIRECTORY_SIZE];
	char sysfs_root[DIRECTORY_SIZE];
	char procfs_root[DIRECTORY_SIZE];
	uint64_t retention; /* 0 for ever */
	uint64_t sample_interval;
	uint64_t module_interval;   /* 0 for never */
	char ports[PORT_LIST_SIZE]; /* globs, each followed by a space */
	cpu_set_t reserved_cpus;
	bool empty;                           /* the file has not one section */
	LIST_OF(struct path_config) sections; /* as the file has them */
	struct names netdevs, rdma_devices;   /* all that their globs have matched */
	bool looked;                          /* for those */
	size_t path_count;                    /* the sections, with a path for each device */
	struct path_config *paths;
	size_t schedule_count;
	struct schedule_config *schedules;
};

struct ini;
struct ini_section;

/* A [sweep] section holds a request, so the caller passes its reader: schedule_read(). */
typedef int section_reader(struct config *config, const struct ini *ini,
			   const struct ini_section *section, struct error *error);

/* A NULL @file gives the built-in configuration. On failure nothing is left to free. */
int config_load(struct config *config, const char *file, section_reader *read_sweep,
		struct error *error);
int config_parse(struct config *config, const char *file, const struct text *content,
		 section_reader *read_sweep, struct error *error);
void config_free(struct config *config);

const struct path_config *config_find_path(const struct config *config, const char *name);
const struct schedule_config *config_find_schedule(const struct config *config, const char *name,
						   struct error *error);
void config_list_sweeps(const struct config *config, struct names *names);
bool path_config_equal(const struct path_config *a, const struct path_config *b);

/* A path on one host with its ends exchanged. Fails if nothing says where to receive. */
int path_config_reverse(const struct path_config *path, struct path_config *reversed,
			struct error *error);

bool end_config_is_loopback(const struct end_config *end);

/* Whether the config file says where that end is. */
static inline bool end_config_is_placed(const struct end_config *end)
{
	return *end->address || *end->device;
}

/* For names of paths and namespaces, which end up in file names, labels and globs. */
int name_check(const char *name, struct error *error);
