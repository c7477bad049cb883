/*
 * The real receiver, on the first of two threads of a port that swallows its answers. Frames reach
 * it through its inbox. The first byte of the input gives the size of a message, and the second
 * whether to verify. Each frame follows a byte with its length.
 */
#include <err.h>
#include <rte_eal.h>
#include <rte_errno.h>

#include "tests/stress/fuzz.h"
#include "transports/dpdk/frame.h"

#define THREADS 2
#define FLOWS 4
#define MOST_FRAMES 64
#define BUFFERS (2 * MOST_FRAMES)
#define BATCH 32

struct nic nic = { .layout = { .threads = THREADS, .channels = FLOWS, .queues = 1 } };

static void start_port(void)
{
	static char *words[] = { "fuzzer",      "--no-huge",      "--no-pci",
				 "--no-shconf", "--no-telemetry", "--vdev=net_null0,no-rx=1" };

	setenv("RUNTIME_DIRECTORY", "/dev/null", true);
	if (rte_eal_init(ARRAY_SIZE(words), words) < 0)
		errx(2, "DPDK does not start: %s", rte_strerror(rte_errno));
	nic.rx_pool = must(rte_pktmbuf_pool_create("frames", BUFFERS, 0, 0,
						   RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY));
	nic.inbox[0] = must(rte_ring_create("ours", BUFFERS, SOCKET_ID_ANY, 0));
	nic.inbox[1] = must(rte_ring_create("theirs", BUFFERS, SOCKET_ID_ANY, 0));
	if (rte_eth_dev_configure(nic.id, 1, 1, &(struct rte_eth_conf){ 0 }) < 0 ||
	    rte_eth_rx_queue_setup(nic.id, 0, BUFFERS, 0, NULL, nic.rx_pool) < 0 ||
	    rte_eth_tx_queue_setup(nic.id, 0, BUFFERS, 0, NULL) < 0 ||
	    rte_eth_dev_start(nic.id) < 0)
		errx(2, "cannot start the port");
}

/* A buffer that is used again has something beyond its frame. Here that is what follows. */
static struct rte_mbuf *arrive(const uint8_t *bytes, size_t length, size_t available)
{
	struct rte_mbuf *buffer = must(rte_pktmbuf_alloc(nic.rx_pool));

	memset(frame_of(buffer), 0, UINT8_MAX);
	memcpy(frame_of(buffer), bytes, MIN(available, UINT8_MAX));
	buffer->pkt_len = buffer->data_len = (uint16_t)MIN(length, available);
	rte_ring_enqueue(nic.inbox[0], buffer);
	return buffer;
}

/* A probe, or a receiver's word to the switch. */
static bool may_go_uncounted(const struct frame *frame)
{
	return header_read(frame->message).sequence == SEQUENCE_PROBE ||
	       rte_is_same_ether_addr(&frame->ethernet.src_addr, &frame->ethernet.dst_addr);
}

static uint64_t free_handed_over(void)
{
	uint64_t count = 0;

	for (void *buffer; !rte_ring_dequeue(nic.inbox[1], &buffer); count++)
		rte_pktmbuf_free(buffer);
	return count;
}

/* No frame is counted twice or overlooked, no short one is a message, and all buffers return. */
void fuzz_dpdk(struct text *input)
{
	static const struct burst_ops ops = { .prepare = dpdk_prepare_receiver,
					      .receive = dpdk_receive,
					      .release = dpdk_release };
	const uint8_t *bytes = (uint8_t *)input->data;
	struct run run = { .ops = &ops, .batch = BATCH, .state = &(struct link){ 0 } };
	uint64_t frames = 0, excused = 0, long_enough = 0, messages, counted;
	struct tally tally;

	if (input->length < 3)
		return;
	if (!nic.rx_pool)
		start_port();
	run.settings.size = HEADER_SIZE + bytes[0] % 32;
	run.settings.flows = FLOWS;
	run.settings.verify = bytes[1] % 2;
	for (size_t at = 2; at < input->length && frames < MOST_FRAMES; at += 1 + bytes[at]) {
		struct rte_mbuf *buffer = arrive(bytes + at + 1, bytes[at], input->length - at - 1);

		frames++;
		excused += may_go_uncounted(frame_of(buffer));
		long_enough += buffer->pkt_len >= sizeof(struct frame) + run.settings.size;
	}
	tally = fuzz_receive(run, share_of(0, THREADS, FLOWS));
	messages = tally.count[COUNT_MESSAGES] + tally.count[COUNT_DUPLICATE];
	counted = messages + tally.count[COUNT_STRAY] + free_handed_over();
	assert(counted <= frames && counted + excused >= frames && messages <= long_enough);
	assert(tally.count[COUNT_BYTES] == tally.count[COUNT_MESSAGES] * run.settings.size);
	assert(rte_mempool_avail_count(nic.rx_pool) == BUFFERS);
}
