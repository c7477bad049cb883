/* The run's one region: on the host or on the GPU, and registered with the device. */
#include <sys/resource.h>
#include <unistd.h>

#include "common/file.h"
#include "transports/adapter.h"
#include "transports/rdma/data_direct.h"
#include "transports/rdma/rdma.h"

/* The queues are locked too: a generous figure for each entry, and for what is rounded up. */
#define QUEUE_ENTRY_BYTES 512
#define OTHER_LOCKED_BYTES MIB

static size_t region_size(const struct run *run)
{
	const struct fabric *fabric = run->state;

	return fabric->rings * fabric_ring_size(fabric);
}

int memory_blame_limit(const struct run *run, const char *what, struct error *error)
{
	const struct fabric *fabric = run->state;
	uint64_t queues = UINT64_C(4) * QUEUE_ENTRY_BYTES * settings_flows(&run->settings) *
			  fabric->queue_size;
	uint64_t needed = roundup(region_size(run) + queues + OTHER_LOCKED_BYTES, MIB);
	int code = errno;
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	errno = code;
	if ((code != ENOMEM && code != EPERM) || limit.rlim_cur >= needed)
		return error_from_errno(error, "cannot %s", what);
	return error_set(
		error, ENOMEM,
		"cannot %s: the memlock limit is %s, and %s is needed; set LimitMEMLOCK= in "
		"the unit, or ulimit -l in the shell that starts the daemon",
		what, units_format(UNIT_BYTES, limit.rlim_cur).text,
		units_format(UNIT_BYTES, needed).text);
}

/* The sender fills its messages later. Pinned for reading, they might be the page of zeroes. */
static int access_of(const struct run *run)
{
	return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING | (int)remote_access(run);
}

/*
 * By Data Direct a completion may overtake its payload, since the two take different ways. That
 * would read as corruption.
 */
static bool register_data_direct(struct run *run)
{
	struct fabric *fabric = run->state;
	auto_close int dmabuf = -1;

	if (!pci_is_switched(accelerator.use.distance) ||
	    (run->role == ROLE_RX && run->settings.verify))
		return false;
	dmabuf = accelerator.module->share_by_pcie(fabric->base, pool_extent(&fabric->memory));
	if (dmabuf >= 0)
		fabric->region =
			data_direct_register(fabric->domain, region_size(run),
					     (uintptr_t)fabric->base, dmabuf, access_of(run));
	run->way = WAY_DATA_DIRECT;
	return fabric->region;
}

#ifdef VERBS_LACK_DMABUF
#define ibv_reg_dmabuf_mr(...) (errno = EOPNOTSUPP, NULL)
#endif

static bool register_dmabuf(struct run *run)
{
	struct fabric *fabric = run->state;
	auto_close int dmabuf =
		accelerator.module->share(fabric->base, pool_extent(&fabric->memory));

	if (dmabuf < 0) {
		error_format(&run->staged_because, "NVIDIA's driver exports no dma-buf");
		return false;
	}
	fabric->region = ibv_reg_dmabuf_mr(fabric->domain, 0, region_size(run),
					   (uintptr_t)fabric->base, dmabuf, access_of(run));
	if (!fabric->region)
		error_format(&run->staged_because, "%s refuses a dma-buf (%s)",
			     fabric_device(fabric), strerror(errno));
	run->way = WAY_DMABUF;
	return fabric->region;
}

static bool register_peermem(struct run *run)
{
	struct fabric *fabric = run->state;
	struct error first = run->staged_because;
	int code;

	fabric->region = ibv_reg_mr(fabric->domain, fabric->base, region_size(run), access_of(run));
	code = errno;
	run->way = WAY_PEERMEM;
	if (fabric->region)
		return true;
	if (file_exists("%s/module/nvidia_peermem", run->sysfs))
		error_format(&run->staged_because, "%s, and nvidia-peermem fails (%s)",
			     first.message, strerror(code));
	else
		error_format(&run->staged_because, "%s, and nvidia-peermem is not loaded",
			     first.message);
	return false;
}

/* An adapter or a kernel that has no way is no error: the region is then left unregistered. */
static int register_on_gpu(struct run *run, bool data_direct, struct error *error)
{
	struct fabric *fabric = run->state;

	if (!accelerator.facts.direct) {
		error_format(&run->staged_because, "the GPU has no GPUDirect RDMA");
		return 0;
	}
	if (pool_init(&fabric->memory, 1, region_size(run), POOL_DEVICE, error) < 0)
		return -ENOMEM;
	fabric->base = fabric->memory.buffers->data;
	if ((data_direct && register_data_direct(run)) || register_dmabuf(run) ||
	    register_peermem(run))
		return 0;
	run->way = WAY_STAGED;
	pool_free(&fabric->memory);
	return 0;
}

static int register_on_host(struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	size_t size = region_size(run), most = pool_most_pinned();
	bool pinned = run->way == WAY_PINNED || run_feeds_gpu(run);

	if (size > most)
		return error_set(
			error, E2BIG,
			"size, streams and, if the payload is read, flows and depth come to %s of "
			"locked memory; the limit here is %s",
			units_format(UNIT_BYTES, size).text,
			units_format(UNIT_BYTES, most - most % MIB).text);
	if (pool_init(&fabric->memory, 1, size,
		      pinned ? POOL_PINNED : (size >= 2 * MIB ? POOL_HUGE : POOL_PLAIN), error) < 0)
		return -ENOMEM;
	fabric->base = fabric->memory.buffers->data;
	fabric->region = ibv_reg_mr(fabric->domain, fabric->base, size, access_of(run));
	return fabric->region ? 0 : memory_blame_limit(run, "register memory", error);
}

/* It is the adapter that touches this memory. Registering it claims its pages. */
static int register_near_adapter(struct run *run, struct error *error)
{
	bool begun = adapter_memory_begin(&run->nic);
	int rc = register_on_host(run, error);

	adapter_memory_end(begun);
	return rc;
}

int memory_register(struct run *run, struct error *error)
{
	struct fabric *fabric = run->state;
	struct pci_place second = { 0 };

	fabric->domain = ibv_alloc_pd(fabric->verbs);
	if (!fabric->domain)
		return error_from_errno(error, "cannot use %s", fabric_device(fabric));
	if (settings_need_gpu(&run->settings, run->role))
		second = data_direct_find(run->sysfs, fabric->domain->context);
	if (run_open_gpu(run, second.depth ? &second : &run->nic, error) < 0)
		return -ENODEV;
	if (run->way == WAY_STAGED && accelerator.facts.unified)
		run->way = WAY_PINNED;
	if (run->way == WAY_STAGED && register_on_gpu(run, second.depth, error) < 0)
		return -ENOMEM;
	/* The GPU stays, and its distance is from the function that is used after all. */
	if (second.depth && run->way != WAY_DATA_DIRECT && run_open_gpu(run, &run->nic, error) < 0)
		return -ENODEV;
	return fabric->region ? 0 : register_near_adapter(run, error);
}
