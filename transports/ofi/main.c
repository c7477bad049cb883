/* warmwire-ofi: the worker for libfabric, and so for Slingshot and EFA. */
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "transports/ofi/ofi.h"
#include "transports/worker.h"

#define LINGER_INTERVAL (100 * MICROSECOND)

/* As the worker was started with them. Providers set more of their own. */
static struct text variables;

static void note_variables(void)
{
	auto_names struct names found = { 0 };

	for (char **each = environ; *each; each++)
		if (!strncmp(*each, "FI_", strlen("FI_")) ||
		    !strncmp(*each, "SLINGSHOT_", strlen("SLINGSHOT_")))
			names_add(&found, *each);
	names_sort(&found);
	for (size_t i = 0; i < found.count; i++)
		text_addf(&variables, "%s%s", i ? " " : "", found.name[i]);
	text_add(&variables, found.count ? "" : "none");
	text_make_printable(variables.data);
}

static int locate(struct run *run, const struct end_request *request, struct end_reply *reply,
		  struct error *error)
{
	struct network *network = run->state = must_calloc(1, sizeof(*network));

	network->linger_fd = -1;
	pairs_set(&reply->libraries, "libfabric", providers_release());
	if (providers_locate(network, request, reply, error) < 0)
		return -ENODEV;
	network->port = reply->rdma ? *reply->rdma : (struct rdma_link){ 0 };
	pairs_set(&reply->facts, "provider", network_provider(network));
	pairs_set(&reply->facts, "variables", variables.data);
	return 0;
}

static int open_end(struct run *run, const struct end_request *request, struct end_reply *reply,
		    struct error *error)
{
	const struct network *network = run->state;

	if (network_open(run, error) < 0)
		return -EIO;
	reply->depth = network->depth;
	reply->nap_ns = network->channel->wait_fd < 0 ? network->nap : 0;
	return introduction_write(run, reply, error);
}

static int connect_end(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		       struct error *error)
{
	const struct network *network = run->state;

	if (*network->port.device) {
		reply->rdma = must_calloc(1, sizeof(*reply->rdma));
		*reply->rdma = network->port;
	}
	return 0;
}

/* A provider may have work that its descriptor does not show, so no thread sleeps for long. */
static int inspect(struct run *run, struct error *error)
{
	for (unsigned int i = 0; i < run->settings.streams; i++)
		run_call(run, i);
	return 0;
}

static void diagnose(struct run *run, uint64_t since, struct error *finding)
{
	const struct network *network = run->state;

	if (!provider_uses_ip(network->info) || !providers_check_link(&network->site, finding))
		error_format(finding, "the receiver has fallen silent, and %s reports no error",
			     network_provider(network));
}

/* Nothing moves unless the provider is called. What fails now, the receiver's drain shows. */
static void linger(struct run *run)
{
	const struct network *network = run->state;
	struct error ignored;
	uint64_t expiries;

	if (read(network->linger_fd, &expiries, sizeof(expiries)) < 0)
		return;
	for (unsigned int i = 0; i < network->streams; i++)
		if (ofi_advance_sender(&network->channel[i], &ignored) < 0)
			run->events = (struct pollfd){ 0 };
}

static void flush(struct run *run)
{
	const struct timespec interval = clock_timespec(LINGER_INTERVAL);
	struct network *network = run->state;

	if (run->role != ROLE_TX || network->linger_fd >= 0)
		return;
	network->linger_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	timerfd_settime(network->linger_fd, 0, &(struct itimerspec){ interval, interval }, NULL);
	run->events = (struct pollfd){ .fd = network->linger_fd, .events = POLLIN };
}

static void close_end(struct run *run)
{
	struct network *network = run->state;

	fd_close(&network->linger_fd);
	network_close(network);
	info_free(&network->found);
	free(network);
}

/* With a nap set, the sender also polls when no echo is due, which the provider needs. */
static int prepare(struct lane *lane, struct error *error)
{
	lane->nap = lane_channel(lane)->network->nap;
	return (lane->run->role == ROLE_TX ? ofi_prepare_sender : ofi_prepare_receiver)(lane,
											error);
}

static struct pollfd descriptor(struct lane *lane, bool for_room)
{
	if ((lane->run->role == ROLE_TX ? ofi_sender_has_news : ofi_receiver_has_news)(lane))
		return (struct pollfd){ .fd = DO_NOT_SLEEP };
	return channel_descriptor(lane_channel(lane));
}

static const struct burst_ops ofi_ops = {
	.locate = locate,
	.open = open_end,
	.connect = connect_end,
	.introduce = introduction_read,
	.diagnose = diagnose,
	.close = close_end,
	.inspect = inspect,
	.take_events = linger,
	.flush = flush,
	.prepare = prepare,
	.send = ofi_send,
	.collect_echoes = ofi_collect_echoes,
	.receive = ofi_receive,
	.release = ofi_release,
	.descriptor = descriptor,
};

/* A library of PSM takes these as it is loaded, to write a file and exit with status 1. */
static void take_signals_back(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], SIG_DFL);
	signal(SIGINT, SIG_IGN);
}

int main(int argc, char **argv)
{
	static const struct burst_ops *const offered[TRANSPORT_COUNT] = { [TRANSPORT_OFI] =
										  &ofi_ops };

	if (argc == 2 && !strcmp(argv[1], "--list")) {
		providers_list();
		return EXIT_SUCCESS;
	}
	take_signals_back();
	note_variables();
	/* Or two ends on one host would never reach the adapter, and could not sleep. */
	setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", false);
	/* An endpoint has one peer. Sized for 1,024, a queue is more than some adapters have. */
	setenv("FI_UNIVERSE_SIZE", "32", false);
	return worker_main(offered);
}
