/* What the checks of "warmwire doctor" share. */
#pragma once

#include "cli/inventory.h"
#include "common/pci.h"
#include "host/topology.h"

#define FAST_LINK (25 * GIGABIT)

enum level { LEVEL_OK, LEVEL_NOTE, LEVEL_WARNING };

struct doctor_finding {
	char check[32];
	enum level level;
	char finding[2 * ERROR_MESSAGE_SIZE], remedy[2 * ERROR_MESSAGE_SIZE];
};

struct doctor {
	const struct config *config;
	struct topology topology;
	cpu_set_t pinned; /* where workers are known to go: isolated, reserved or listed CPUs */
	struct inventory inventory;
	struct names gpus, adapters; /* PCI addresses; of adapters only the fast ones */

	const char *check; /* the one that is running */
	LIST_OF(struct doctor_finding) findings;
};

/* A finding above LEVEL_OK is followed by its remedy. */
void report(struct doctor *doctor, enum level level, const char *format, ...) printf_like(3, 4);
void remedy(struct doctor *doctor, const char *format, ...) printf_like(2, 3);

typedef void check_fn(struct doctor *doctor);

check_fn check_isolation, check_governor, check_interrupts, check_memlock, check_huge_pages,
	check_socket_buffers;
check_fn check_links, check_mtu, check_pcie, check_fec, check_port_sharing;
check_fn check_pcie_tree, check_acs, check_iommu;
check_fn check_providers;

void doctor_find_pci(struct doctor *doctor);

/* Prints a config file, for a fleet of @hosts unless that is NULL. */
int doctor_print_rails(const struct doctor *doctor, const char *hosts, struct error *error);

/* Of @settings, only gpu, gemm_dim and fft_len count. */
void check_gpu(struct doctor *doctor, const struct settings *settings);
