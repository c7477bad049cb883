/* The stand-in's devices, and what is made on them. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/stand-ins/verbs.h"

#undef ibv_query_port

#define MOST_DEVICES 32
#define MOST_REQUESTS 32768
#define MOST_INLINE 256
#define MELLANOX 0x15b3
#define FIRST_MULTICAST_LID 0xc000
#define LARGEST_PSN 0xffffff

static LIST_HEAD(, region) regions;

static int open_fact(const struct ibv_context *context, unsigned int port, const char *name,
		     int flags)
{
	char path[512];

	if (port)
		snprintf(path, sizeof(path), "%s/ports/%u/%s", context->device->ibdev_path, port,
			 name);
	else
		snprintf(path, sizeof(path), "%s/%s", context->device->ibdev_path, name);
	return open(path, flags | O_CLOEXEC);
}

static bool read_fact(const struct ibv_context *context, unsigned int port, const char *name,
		      char text[64])
{
	int fd = open_fact(context, port, name, O_RDONLY);
	ssize_t length = fd < 0 ? 0 : read(fd, text, 63);

	if (fd >= 0)
		close(fd);
	text[MAX(length, 0)] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return length > 0;
}

long device_fact(const struct ibv_context *context, const char *name, long otherwise)
{
	char text[64];

	return read_fact(context, 0, name, text) ? strtol(text, NULL, 0) : otherwise;
}

long port_fact(const struct ibv_context *context, unsigned int port, const char *name)
{
	char text[64];

	return read_fact(context, port, name, text) ? strtol(text, NULL, 0) : 0;
}

/* A count only grows, so it is written over the last, and no reader finds the file empty. */
void port_count(const struct queue_pair *pair, const char *counter, uint64_t rise)
{
	int fd = open_fact(pair->qp.context, pair->attr.port_num, counter, O_WRONLY);

	if (fd < 0)
		return;
	flock(fd, LOCK_EX);
	dprintf(fd, "%" PRIu64 "\n",
		(uint64_t)port_fact(pair->qp.context, pair->attr.port_num, counter) + rise);
	close(fd);
}

static void *refuse(int code)
{
	errno = code;
	return NULL;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct {
		struct ibv_device *pointer[MOST_DEVICES + 1], device[MOST_DEVICES];
	} *list = must_calloc(1, sizeof(*list));
	glob_t found = { 0 };
	char pattern[256];

	snprintf(pattern, sizeof(pattern), "%s/class/infiniband/*", getenv("VERBS_STAND_IN"));
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < MIN(found.gl_pathc, MOST_DEVICES); i++) {
		struct ibv_device *device = list->pointer[i] = &list->device[i];

		snprintf(device->name, sizeof(device->name), "%s",
			 strrchr(found.gl_pathv[i], '/') + 1);
		snprintf(device->ibdev_path, sizeof(device->ibdev_path), "%s", found.gl_pathv[i]);
		snprintf(device->dev_path, sizeof(device->dev_path), "%s", found.gl_pathv[i]);
	}
	if (num_devices)
		*num_devices = (int)MIN(found.gl_pathc, MOST_DEVICES);
	globfree(&found);
	return list->pointer;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct {
		struct ibv_context context;
		struct ibv_device device;
	} *opened = must_calloc(1, sizeof(*opened));
	struct ibv_context *context = &opened->context;

	opened->device = *device;
	*context = (struct ibv_context){ .device = &opened->device,
					 .ops = adapter_ops,
					 .async_fd = -1 };
	context->num_comp_vectors = (int)device_fact(context, "vectors", 4);
	context->device->transport_type =
		device_fact(context, "iwarp", 0) ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
	return context;
}

int ibv_close_device(struct ibv_context *context)
{
	free(context);
	return 0;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	errno = EAGAIN;
	return -1;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	int reads = (int)device_fact(context, "reads", 16);

	*device_attr = (struct ibv_device_attr){ .max_qp_wr = MOST_REQUESTS,
						 .max_cqe = 1 << 22,
						 .max_qp_rd_atom = reads,
						 .max_qp_init_rd_atom = reads };
	while (port_fact(context, device_attr->phys_port_cnt + 1U, "state"))
		device_attr->phys_port_cnt++;
	return 0;
}

static enum ibv_mtu active_mtu(const struct ibv_context *context)
{
	return (enum ibv_mtu)__builtin_ctzl((unsigned long)device_fact(context, "mtu", 4096) / 128);
}

/* The header's wrapper passes the whole of today's struct. */
int ibv_query_port(struct ibv_context *context, uint8_t port_num,
		   struct _compat_ibv_port_attr *port_attr)
{
	if (!port_num || !port_fact(context, port_num, "state"))
		return EINVAL;
	*(struct ibv_port_attr *)port_attr = (struct ibv_port_attr){
		.state = (enum ibv_port_state)port_fact(context, port_num, "state"),
		.lid = (uint16_t)port_fact(context, port_num, "lid"),
		.active_mtu = active_mtu(context),
		.max_msg_sz = LARGEST_MESSAGE,
		.gid_tbl_len = 1,
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
		.flags = device_fact(context, "grh_required", 0) ? IBV_QPF_GRH_REQUIRED : 0,
	};
	return 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
	char text[64];

	*entry = (struct ibv_gid_entry){ .port_num = port_num, .gid_type = IBV_GID_TYPE_IB };
	if (gid_index || !read_fact(context, port_num, "gids/0", text))
		return EINVAL;
	return inet_pton(AF_INET6, text, entry->gid.raw) == 1 ? 0 : ENODATA;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
	*pkey = htons((uint16_t)port_fact(context, port_num, "pkeys/0"));
	return index ? -1 : 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *domain = must_calloc(1, sizeof(*domain));

	domain->context = context;
	return domain;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	free(pd);
	return 0;
}

/* An adapter reaches the memory of the stand-in for CUDA, which the CPU cannot. */
static char *reach_directly(void *address, size_t length)
{
	void *cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
	char *(*reach)(const void *, size_t, bool *) = cuda ? dlsym(cuda, "reach") : NULL;
	char *inside = reach ? reach(address, length, &(bool){ false }) : NULL;

	return inside ? inside : address;
}

static struct ibv_mr *add_region(struct ibv_pd *pd, void *addr, size_t length, unsigned int access)
{
	static uint32_t keys;
	struct region *region;

	if (access & IBV_ACCESS_REMOTE_WRITE && !(access & IBV_ACCESS_LOCAL_WRITE))
		return refuse(EINVAL);
	region = must_calloc(1, sizeof(*region));
	region->mr =
		(struct ibv_mr){ .context = pd->context, .pd = pd, .addr = addr, .length = length };
	region->mr.lkey = region->mr.rkey = (uint32_t)getpid() << 8 | (++keys & 0xff);
	region->access = access;
	region->reached = reach_directly(addr, length);
	adapter_lock();
	LIST_INSERT_HEAD(&regions, region, link);
	adapter_unlock();
	return &region->mr;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	if (reach_directly(addr, length) != addr && !device_fact(pd->context, "peermem", 1))
		return refuse(EFAULT);
	return add_region(pd, addr, length, access);
}

/* The stand-in for CUDA writes an address and the flags of its export into a dma-buf. */
static struct ibv_mr *add_dmabuf(struct ibv_pd *pd, size_t length, int fd, int access, bool by_pcie)
{
	struct {
		void *address;
		uint64_t flags;
	} buffer;

	if (pread(fd, &buffer, sizeof(buffer), 0) != sizeof(buffer) || buffer.flags != by_pcie)
		return refuse(EINVAL);
	return add_region(pd, buffer.address, length, (unsigned int)access);
}

#ifndef VERBS_LACK_DMABUF
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	return device_fact(pd->context, "dmabuf", 0) ? add_dmabuf(pd, length, fd, access, false)
						     : refuse(EOPNOTSUPP);
}
#endif

/* Debian 12's rdma-core has neither of these. */
int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int mlx5_access);

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *path, size_t size)
{
	return size >= 64 && read_fact(context, 0, "data_direct", path) ? 0 : ENODEV;
}

struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int mlx5_access)
{
	return add_dmabuf(pd, length, fd, access, mlx5_access == 1);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	adapter_lock();
	LIST_REMOVE((struct region *)mr, link);
	adapter_unlock();
	free(mr);
	return 0;
}

char *region_reach(uint32_t key, uint64_t address, size_t length, unsigned int access)
{
	const struct region *region;

	LIST_FOREACH(region, &regions, link) {
		uint64_t offset = address - (uintptr_t)region->mr.addr;

		if (region->mr.lkey == key && (region->access & access) == access &&
		    offset < region->mr.length && length <= region->mr.length - offset)
			return region->reached + offset;
	}
	return NULL;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = must_calloc(1, sizeof(*channel));

	channel->fd = eventfd(0, EFD_CLOEXEC);
	return channel;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	close(channel->fd);
	free(channel);
	return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct completion_queue *queue;

	if (cqe < 1 || comp_vector < 0 || comp_vector >= context->num_comp_vectors)
		return refuse(EINVAL);
	queue = must_calloc(1, sizeof(*queue) + (size_t)cqe * sizeof(queue->entry[0]));
	queue->cq = (struct ibv_cq){ .context = context, .channel = channel, .cqe = cqe };
	queue->vector = comp_vector;
	return &queue->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	free(cq);
	return 0;
}

/* An event is the address of the channel's one queue. */
int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	*cq_context = NULL;
	return read(channel->fd, cq, sizeof(eventfd_t)) < 0 ? -1 : 0;
}

static struct work_queue work_queue_of(unsigned int size)
{
	return (struct work_queue){ .size = size,
				    .entry = must_calloc(size, sizeof(struct request)) };
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	const struct ibv_qp_cap *cap = &qp_init_attr->cap;
	const char *scatter = getenv("MLX5_SCATTER_TO_CQE");
	struct queue_pair *pair;

	if (qp_init_attr->qp_type != IBV_QPT_RC || cap->max_inline_data > MOST_INLINE ||
	    MAX(cap->max_send_wr, cap->max_recv_wr) > MOST_REQUESTS)
		return refuse(EINVAL);
	pair = must_calloc(1, sizeof(*pair));
	*pair = (struct queue_pair){
		.qp = { .context = pd->context,
			.send_cq = qp_init_attr->send_cq,
			.recv_cq = qp_init_attr->recv_cq },
		.attr.cap = *cap,
		.socket = -1,
		.scatters = !scatter || strcmp(scatter, "0") != 0,
		.ece = (uint32_t)device_fact(pd->context, "ece", 0),
		.lowest = UINT64_MAX,
		.sends = work_queue_of(cap->max_send_wr),
		.receives = work_queue_of(cap->max_recv_wr),
	};
	return &pair->qp;
}

static void log_pair(const struct queue_pair *pair)
{
	int fd = openat(subnet_folder(), "log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);

	dprintf(fd,
		"{\"lid\": %u, \"dlid\": %u, \"mtu\": %u, \"grh\": %u, \"sl\": %u, \"ece\": %u, "
		"\"reads\": %u, \"vector\": %d, \"scatters\": %d, \"span\": %" PRIu64 "}\n",
		pair->lid, pair->attr.ah_attr.dlid, 128U << pair->attr.path_mtu,
		pair->attr.ah_attr.is_global, pair->attr.ah_attr.sl, pair->ece,
		pair->attr.max_rd_atomic, ((struct completion_queue *)pair->qp.send_cq)->vector,
		pair->scatters, pair->highest - MIN(pair->lowest, pair->highest));
	close(fd);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct queue_pair *pair = (struct queue_pair *)qp;

	if (pair->socket >= 0)
		pair_detach(pair);
	if (pair->receives.head)
		log_pair(pair);
	free(pair->sends.entry);
	free(pair->receives.entry);
	free(pair);
	return 0;
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	*ece = (struct ibv_ece){ MELLANOX, ((struct queue_pair *)qp)->ece, 0 };
	return 0;
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
	if (ece->vendor_id != MELLANOX || ece->comp_mask)
		return EINVAL;
	((struct queue_pair *)qp)->ece_wanted = ece->options;
	return 0;
}

static int to_init(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	if (attr->pkey_index || !attr->port_num ||
	    !port_fact(pair->qp.context, attr->port_num, "state"))
		return EINVAL;
	pair->attr.port_num = attr->port_num;
	pair->attr.qp_access_flags = attr->qp_access_flags;
	pair->lid = (uint16_t)port_fact(pair->qp.context, attr->port_num, "lid");
	pair_attach(pair);
	return 0;
}

static int to_receiving(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	const struct ibv_context *context = pair->qp.context;
	const struct ibv_ah_attr *path = &attr->ah_attr;

	if (!path->dlid || path->dlid >= FIRST_MULTICAST_LID ||
	    path->port_num != pair->attr.port_num || path->sl > 15 ||
	    (path->is_global ? path->grh.sgid_index : device_fact(context, "grh_required", 0)))
		return EINVAL;
	if (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > active_mtu(context) ||
	    attr->rq_psn > LARGEST_PSN || attr->min_rnr_timer > 31 ||
	    attr->max_dest_rd_atomic > device_fact(context, "reads", 16))
		return EINVAL;
	pair->attr.ah_attr = *path;
	pair->attr.path_mtu = attr->path_mtu;
	pair->attr.dest_qp_num = attr->dest_qp_num;
	pair->attr.rq_psn = attr->rq_psn;
	pair->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	pair->ece &= pair->ece_wanted;
	return 0;
}

static int to_sending(struct queue_pair *pair, const struct ibv_qp_attr *attr)
{
	if (attr->sq_psn > LARGEST_PSN || attr->timeout > 31 || attr->retry_cnt > 7 ||
	    attr->rnr_retry > 7 || attr->max_rd_atomic > device_fact(pair->qp.context, "reads", 16))
		return EINVAL;
	pair->attr.sq_psn = attr->sq_psn;
	pair->attr.max_rd_atomic = attr->max_rd_atomic;
	return 0;
}

/* The attributes that are required are those of ibv_modify_qp(3). */
static int modify(struct queue_pair *pair, const struct ibv_qp_attr *attr, int mask)
{
	static const struct {
		int required, optional;
		int (*take)(struct queue_pair *pair, const struct ibv_qp_attr *attr);
	} steps[] = {
		[IBV_QPS_INIT] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0,
				   to_init },
		[IBV_QPS_RTR] = { IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				  IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX, to_receiving },
		[IBV_QPS_RTS] = { IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
					  IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
				  IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER, to_sending },
	};
	enum ibv_qp_state next = attr->qp_state;

	if (next == IBV_QPS_ERR && mask == IBV_QP_STATE) {
		pair_break(pair);
		return 0;
	}
	if (next != pair->qp.state + 1 || next > IBV_QPS_RTS || !steps[next].take ||
	    (mask & ~steps[next].optional) != (IBV_QP_STATE | steps[next].required) ||
	    steps[next].take(pair, attr))
		return EINVAL;
	pair->qp.state = next;
	return 0;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	int code;

	adapter_lock();
	code = modify((struct queue_pair *)qp, attr, attr_mask);
	adapter_unlock();
	return code;
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
		 struct ibv_qp_init_attr *init_attr)
{
	adapter_lock();
	*attr = ((struct queue_pair *)qp)->attr;
	adapter_unlock();
	return 0;
}
