#include "transports/rdma/data_direct.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#define ACCESS_DATA_DIRECT 1

/* libibverbs has loaded the provider if there is such an adapter. Older ones lack these calls. */
static void *provider_call(const char *name)
{
	void *provider = dlopen("libmlx5.so.1", RTLD_NOW | RTLD_NOLOAD);

	return provider ? dlsym(provider, name) : NULL;
}

struct pci_place data_direct_find(const char *sysfs, struct ibv_context *verbs)
{
	int (*get_path)(struct ibv_context *, char *, size_t) =
		provider_call("mlx5dv_get_data_direct_sysfs_path");
	char path[PATH_MAX] = "";

	if (!get_path || get_path(verbs, path, sizeof(path) - 1) || !strchr(path, '/'))
		return pci_find(sysfs, "");
	return pci_find(sysfs, strrchr(path, '/') + 1);
}

struct ibv_mr *data_direct_register(struct ibv_pd *domain, size_t size, uint64_t address,
				    int dmabuf, int access)
{
	struct ibv_mr *(*call)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int, int) =
		provider_call("mlx5dv_reg_dmabuf_mr");

	return call ? call(domain, 0, size, address, dmabuf, access, ACCESS_DATA_DIRECT) : NULL;
}
