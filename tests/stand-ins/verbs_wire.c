/* The stand-in's queues, and the thread that is its adapter. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/stand-ins/verbs.h"

#define PSN_MASK 0xffffff
#define HEADER_BYTES 26

/* A whole message, or the answer to one. */
static struct packet {
	bool is_answer;
	enum ibv_wc_status status;
	uint16_t slid;
	uint32_t source, ece;
	struct ibv_qp_attr attr; /* the requester's */
	struct ibv_send_wr wr;
	uint32_t length;
	char bytes[LARGEST_MESSAGE];
} packet;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, queue_pair) pairs;
static int sockets = -1;

void adapter_lock(void)
{
	pthread_mutex_lock(&lock);
}

void adapter_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

int subnet_folder(void)
{
	static int folder = -1;
	char path[256];

	snprintf(path, sizeof(path), "%s/subnet", getenv("VERBS_STAND_IN"));
	if (folder < 0)
		folder = open(path, O_PATH | O_CLOEXEC);
	return folder;
}

/* By way of the descriptor, since the folder's own name may be too long for a socket. */
static struct sockaddr_un socket_of(unsigned int lid, uint32_t number)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };

	snprintf(name.sun_path, sizeof(name.sun_path), "/proc/self/fd/%d/%u.%u", subnet_folder(),
		 lid, number);
	return name;
}

static struct request *head_of(const struct work_queue *queue)
{
	return &queue->entry[queue->head % queue->size];
}

static struct completion *complete(struct ibv_cq *cq, struct work_queue *from,
				   enum ibv_wc_status status)
{
	struct completion_queue *queue = (struct completion_queue *)cq;
	struct completion *entry = &queue->entry[queue->tail++ % (uint64_t)cq->cqe];

	if (queue->tail - queue->head > (uint64_t)cq->cqe)
		abort();
	*entry =
		(struct completion){ .wc = { .wr_id = head_of(from)->wr.wr_id, .status = status } };
	from->retired = ++from->head;
	if (queue->armed)
		eventfd_write(cq->channel->fd, (uintptr_t)cq);
	queue->armed = false;
	return entry;
}

void pair_break(struct queue_pair *pair)
{
	pair->qp.state = IBV_QPS_ERR;
	while (pair->sends.head < pair->sends.tail)
		complete(pair->qp.send_cq, &pair->sends, IBV_WC_WR_FLUSH_ERR);
	while (pair->receives.head < pair->receives.tail)
		complete(pair->qp.recv_cq, &pair->receives, IBV_WC_WR_FLUSH_ERR);
}

static void fail_request(struct queue_pair *pair, enum ibv_wc_status status)
{
	complete(pair->qp.send_cq, &pair->sends, status);
	pair_break(pair);
}

static bool is_up(const struct queue_pair *pair)
{
	return port_fact(pair->qp.context, pair->attr.port_num, "state") == IBV_PORT_ACTIVE;
}

static uint32_t payload_size(void)
{
	return packet.is_answer == (packet.wr.opcode == IBV_WR_RDMA_READ) ? packet.length : 0;
}

/* InfiniBand counts data in words of four bytes. */
static void count_packet(const struct queue_pair *pair, const char *data, const char *packets)
{
	uint64_t count = MAX(howmany(payload_size(), 128U << pair->attr.path_mtu), 1);

	port_count(pair, data, howmany(payload_size() + count * HEADER_BYTES, 4));
	port_count(pair, packets, count);
}

static bool transmit(const struct queue_pair *pair, unsigned int lid, uint32_t number)
{
	struct sockaddr_un name = socket_of(lid, number);

	count_packet(pair, "counters/port_xmit_data", "counters/port_xmit_packets");
	return sendto(pair->socket, &packet, offsetof(struct packet, bytes) + payload_size(), 0,
		      (struct sockaddr *)&name, sizeof(name)) >= 0;
}

static char *reach_buffer(const struct request *request, unsigned int access)
{
	return region_reach(request->buffer.lkey, request->buffer.addr, request->buffer.length,
			    access);
}

static void send_next(struct queue_pair *pair)
{
	const struct request *request = head_of(&pair->sends);
	bool reads = request->wr.opcode == IBV_WR_RDMA_READ;
	const char *buffer = reach_buffer(request, reads ? IBV_ACCESS_LOCAL_WRITE : 0);

	if (pair->waiting || pair->sends.head == pair->sends.tail)
		return;
	if (request->buffer.length && !buffer) {
		fail_request(pair, IBV_WC_LOC_PROT_ERR);
		return;
	}
	packet.is_answer = false;
	packet.slid = pair->lid;
	packet.source = pair->qp.qp_num;
	packet.ece = pair->ece;
	packet.attr = pair->attr;
	packet.wr = request->wr;
	packet.length = request->buffer.length;
	if (buffer)
		memcpy(packet.bytes, buffer, payload_size());
	pair->waiting =
		is_up(pair) && transmit(pair, pair->attr.ah_attr.dlid, pair->attr.dest_qp_num);
	if (!pair->waiting)
		fail_request(pair, IBV_WC_RETRY_EXC_ERR);
}

static void take_answer(struct queue_pair *pair)
{
	const struct request *request = head_of(&pair->sends);
	bool reads = request->wr.opcode == IBV_WR_RDMA_READ;

	if (pair->qp.state != IBV_QPS_RTS || !pair->waiting)
		return;
	pair->waiting = false;
	pair->attr.sq_psn = (pair->attr.sq_psn + 1) & PSN_MASK;
	if (packet.status != IBV_WC_SUCCESS) {
		fail_request(pair, packet.status);
		return;
	}
	if (reads)
		memcpy(reach_buffer(request, 0), packet.bytes, packet.length);
	if (request->wr.send_flags & IBV_SEND_SIGNALED)
		complete(pair->qp.send_cq, &pair->sends, IBV_WC_SUCCESS)->wc.opcode =
			reads ? IBV_WC_RDMA_READ : IBV_WC_SEND;
	else
		pair->sends.head++;
	send_next(pair);
}

static bool has_my_gid(const struct queue_pair *pair)
{
	struct ibv_gid_entry own;

	if (!packet.attr.ah_attr.is_global)
		return !device_fact(pair->qp.context, "grh_required", 0);
	ibv_query_gid_ex(pair->qp.context, pair->attr.port_num, 0, &own, 0);
	return !memcmp(own.gid.raw, packet.attr.ah_attr.grh.dgid.raw, sizeof(own.gid.raw));
}

/* Any other packet is dropped without a word. */
static bool is_expected(const struct queue_pair *pair)
{
	return (pair->qp.state == IBV_QPS_RTR || pair->qp.state == IBV_QPS_RTS) && is_up(pair) &&
	       packet.slid == pair->attr.ah_attr.dlid && packet.source == pair->attr.dest_qp_num &&
	       packet.attr.sq_psn == pair->attr.rq_psn && has_my_gid(pair);
}

static char *reach_remotely(const struct queue_pair *pair, unsigned int access)
{
	if (!(pair->attr.qp_access_flags & access))
		return NULL;
	return region_reach(packet.wr.wr.rdma.rkey, packet.wr.wr.rdma.remote_addr, packet.length,
			    access);
}

static enum ibv_wc_status serve_read(const struct queue_pair *pair)
{
	const char *source = reach_remotely(pair, IBV_ACCESS_REMOTE_READ);

	if (packet.attr.max_rd_atomic > pair->attr.max_dest_rd_atomic)
		return IBV_WC_REM_INV_REQ_ERR;
	if (!source)
		return IBV_WC_REM_ACCESS_ERR;
	memcpy(packet.bytes, source, packet.length);
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status serve_message(struct queue_pair *pair)
{
	const struct request *request = head_of(&pair->receives);
	bool writes = packet.wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	char *target = writes ? reach_remotely(pair, IBV_ACCESS_REMOTE_WRITE)
			      : reach_buffer(request, IBV_ACCESS_LOCAL_WRITE);
	struct completion *done;

	if (pair->receives.head == pair->receives.tail)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	if (packet.length && (!target || (!writes && packet.length > request->buffer.length)))
		return writes ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_OP_ERR;
	if (!pair->receives.head)
		chmod(socket_of(pair->lid, pair->qp.qp_num).sun_path, S_ISVTX | ACCESSPERMS);
	done = complete(pair->qp.recv_cq, &pair->receives, IBV_WC_SUCCESS);
	done->wc.opcode = writes ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
	done->wc.imm_data = packet.wr.imm_data;
	done->wc.byte_len = packet.length;
	if (pair->scatters && !writes && packet.length <= sizeof(done->bytes)) {
		memcpy(&done->scatter_to, &request->buffer.addr, sizeof(done->scatter_to));
		target = done->bytes;
	}
	if (packet.length)
		memcpy(target, packet.bytes, packet.length);
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status serve(struct queue_pair *pair)
{
	if (!is_expected(pair))
		return IBV_WC_RETRY_EXC_ERR;
	if (packet.attr.path_mtu != pair->attr.path_mtu || packet.ece != pair->ece)
		return IBV_WC_REM_INV_REQ_ERR;
	pair->attr.rq_psn = (pair->attr.rq_psn + 1) & PSN_MASK;
	return packet.wr.opcode == IBV_WR_RDMA_READ ? serve_read(pair) : serve_message(pair);
}

static void take_packet(struct queue_pair *pair)
{
	if (recv(pair->socket, &packet, sizeof(packet), 0) < 0)
		return;
	count_packet(pair, "counters/port_rcv_data", "counters/port_rcv_packets");
	if (packet.is_answer) {
		take_answer(pair);
		return;
	}
	packet.status = serve(pair);
	packet.is_answer = true;
	transmit(pair, packet.slid, packet.source);
}

/* A queue pair may be destroyed while this waits for the lock, so it is looked up anew. */
static void *run_adapter(void *unused)
{
	for (;;) {
		struct epoll_event ready;
		struct queue_pair *pair;

		if (epoll_wait(sockets, &ready, 1, -1) < 1)
			continue;
		adapter_lock();
		LIST_FOREACH(pair, &pairs, link)
			if (pair->socket == ready.data.fd)
				take_packet(pair);
		adapter_unlock();
	}
	return NULL;
}

void pair_attach(struct queue_pair *pair)
{
	struct sockaddr_un name;
	pthread_t thread;

	if (sockets < 0) {
		sockets = epoll_create1(EPOLL_CLOEXEC);
		pthread_create(&thread, NULL, run_adapter, NULL);
		pthread_detach(thread);
	}
	pair->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	do {
		pair->qp.qp_num = (uint32_t)random_u64() & PSN_MASK;
		name = socket_of(pair->lid, pair->qp.qp_num);
	} while (bind(pair->socket, (struct sockaddr *)&name, sizeof(name)) < 0 &&
		 errno == EADDRINUSE);
	epoll_ctl(sockets, EPOLL_CTL_ADD, pair->socket,
		  &(struct epoll_event){ .events = EPOLLIN, .data.fd = pair->socket });
	LIST_INSERT_HEAD(&pairs, pair, link);
}

void pair_detach(struct queue_pair *pair)
{
	struct sockaddr_un name = socket_of(pair->lid, pair->qp.qp_num);

	adapter_lock();
	LIST_REMOVE(pair, link);
	unlink(name.sun_path);
	close(pair->socket);
	adapter_unlock();
}

static int enqueue(struct queue_pair *pair, struct work_queue *queue, struct ibv_send_wr wr)
{
	struct ibv_sge buffer = wr.num_sge ? *wr.sg_list : (struct ibv_sge){ 0 };

	if (wr.num_sge > 1 || buffer.length > LARGEST_MESSAGE)
		return EINVAL;
	if (queue->tail - queue->retired == queue->size)
		return ENOMEM;
	queue->entry[queue->tail++ % queue->size] = (struct request){ wr, buffer };
	if (wr.num_sge) {
		pair->lowest = MIN(pair->lowest, buffer.addr);
		pair->highest = MAX(pair->highest, buffer.addr + buffer.length);
	}
	if (pair->qp.state == IBV_QPS_ERR)
		pair_break(pair);
	return 0;
}

static bool may_send(const struct queue_pair *pair, const struct ibv_send_wr *wr)
{
	if (pair->qp.state < IBV_QPS_RTS)
		return false;
	if (wr->opcode == IBV_WR_RDMA_READ)
		return pair->attr.max_rd_atomic && !(wr->send_flags & IBV_SEND_INLINE);
	if (!(wr->send_flags & IBV_SEND_INLINE) || !wr->num_sge)
		return true;
	return roundup(wr->sg_list->length, device_fact(pair->qp.context, "inline_grain", 1)) <=
	       pair->attr.cap.max_inline_data;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
	struct queue_pair *pair = (struct queue_pair *)qp;
	int code = 0;

	adapter_lock();
	for (; wr && !code; wr = wr->next) {
		code = may_send(pair, wr) ? enqueue(pair, &pair->sends, *wr) : EINVAL;
		*refused = wr;
	}
	send_next(pair);
	adapter_unlock();
	return code;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused)
{
	struct queue_pair *pair = (struct queue_pair *)qp;
	int code = 0;

	adapter_lock();
	for (; wr && !code; wr = wr->next) {
		struct ibv_send_wr like = { .wr_id = wr->wr_id,
					    .sg_list = wr->sg_list,
					    .num_sge = wr->num_sge };

		code = qp->state == IBV_QPS_RESET ? EINVAL : enqueue(pair, &pair->receives, like);
		*refused = wr;
	}
	adapter_unlock();
	return code;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *polled)
{
	struct completion_queue *queue = (struct completion_queue *)cq;
	int count = 0;

	adapter_lock();
	while (count < most && queue->head < queue->tail) {
		const struct completion *entry = &queue->entry[queue->head++ % (uint64_t)cq->cqe];

		if (entry->scatter_to)
			memcpy(entry->scatter_to, entry->bytes, entry->wc.byte_len);
		polled[count++] = entry->wc;
	}
	adapter_unlock();
	if (!count)
		sched_yield();
	return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	adapter_lock();
	((struct completion_queue *)cq)->armed = true;
	adapter_unlock();
	return 0;
}

const struct ibv_context_ops adapter_ops = {
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.post_send = post_send,
	.post_recv = post_recv,
};
