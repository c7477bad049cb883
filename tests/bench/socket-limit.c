/*
 * What two pinned cores can push through loopback sockets with no accounts at all: the ceiling to
 * hold a measuring tool against. Prints the bits received per second.
 *
 * plain: one send and one recv per message.
 * tuned: a spinning receiver; TCP copies nothing, and UDP uses GSO and GRO.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/util.h"

enum {
	BUFFER = 4 << 20,
	HUGE_PAGE = 2 << 20,
	PIPE_SIZE = 1 << 20,
	SLOT = 65536,
	SLOTS = 16,
	SENDS = 4,
	DATAGRAM = 65000,
	POLLS_PER_CLOCK = 16,
	SPARE_SECONDS = 5,
};

struct job {
	bool tcp, tuned;
	size_t size;
	uint64_t duration;
	struct sockaddr_in address;
	char *buffer;
	struct mmsghdr messages[SLOTS];
	struct iovec vectors[SLOTS];
};

static void settle_on(struct job *job, const char *cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(strtoul(cpu, NULL, 10), &set);
	job->buffer = aligned_alloc(HUGE_PAGE, BUFFER);
	if (sched_setaffinity(0, sizeof(set), &set) < 0 || !job->buffer)
		err(1, "cannot settle on CPU %s", cpu);
	madvise(job->buffer, BUFFER, MADV_HUGEPAGE);
	memset(job->buffer, 0x5a, BUFFER);
}

static void lay_out(struct job *job, size_t length)
{
	for (size_t i = 0; i < SLOTS; i++) {
		job->vectors[i] = (struct iovec){ job->buffer + i * SLOT, length };
		job->messages[i].msg_hdr =
			(struct msghdr){ .msg_iov = &job->vectors[i], .msg_iovlen = 1 };
	}
}

static void splice_forever(struct job *job, int fd)
{
	int ends[2];

	if (pipe(ends) < 0)
		return;
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
	for (;;) {
		ssize_t left = vmsplice(ends[1], &(struct iovec){ job->buffer, job->size }, 1, 0);

		while (left > 0) {
			ssize_t moved = splice(ends[0], NULL, fd, NULL, left, SPLICE_F_MORE);

			if (moved <= 0)
				return;
			left -= moved;
		}
	}
}

/* Kernels before 6.9 refuse more than 64 segments. */
static void segment_forever(struct job *job, int fd)
{
	setsockopt(fd, SOL_UDP, UDP_SEGMENT, &(int){ (int)job->size }, sizeof(int));
	for (size_t most = 128; most >= 64; most /= 2) {
		lay_out(job, MIN(DATAGRAM / job->size, most) * job->size);
		while (sendmmsg(fd, job->messages, SENDS, 0) > 0)
			;
	}
}

static void send_forever(struct job *job)
{
	int fd = socket(AF_INET, job->tcp ? SOCK_STREAM : SOCK_DGRAM, 0);

	if (connect(fd, (struct sockaddr *)&job->address, sizeof(job->address)) < 0)
		return;
	if (job->tuned)
		(job->tcp ? splice_forever : segment_forever)(job, fd);
	else
		while (send(fd, job->buffer, job->size, 0) > 0)
			;
}

static uint64_t receive_once(struct job *job, int fd)
{
	int flags = job->tuned ? MSG_DONTWAIT : 0;
	uint64_t bytes = 0;
	ssize_t got;

	if (job->tcp) {
		got = job->tuned ? recv(fd, job->buffer, BUFFER, flags | MSG_TRUNC)
				 : recv(fd, job->buffer, job->size, flags);
		return MAX(got, 0);
	}
	got = recvmmsg(fd, job->messages, job->tuned ? SLOTS : 1, flags, NULL);
	for (ssize_t i = 0; i < got; i++)
		bytes += job->messages[i].msg_len;
	return bytes;
}

static double receive_for(struct job *job, int fd, uint64_t duration)
{
	uint64_t start = clock_now(), bytes = 0;

	lay_out(job, SLOT);
	while (clock_now() - start < duration)
		for (int i = 0; i < POLLS_PER_CLOCK; i++)
			bytes += receive_once(job, fd);
	return 8 * (double)bytes / clock_seconds(clock_now() - start);
}

static int open_receiver(struct job *job)
{
	struct sockaddr *address = (struct sockaddr *)&job->address;
	int fd = socket(AF_INET, job->tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
	socklen_t length = sizeof(job->address);

	job->address.sin_family = AF_INET;
	job->address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (bind(fd, address, length) < 0 || getsockname(fd, address, &length) < 0)
		err(1, "cannot bind");
	if (job->tcp)
		listen(fd, 1);
	else
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ BUFFER }, sizeof(int));
	if (!job->tcp && job->tuned)
		setsockopt(fd, SOL_UDP, UDP_GRO, &(int){ 1 }, sizeof(int));
	return fd;
}

int main(int argc, char **argv)
{
	static struct job job;
	pid_t sender;
	int fd;

	if (argc != 7)
		errx(2, "usage: socket-limit tcp|udp SIZE SECONDS plain|tuned TX_CPU RX_CPU");
	job.tcp = !strcmp(argv[1], "tcp");
	job.size = clamp_u64(strtoul(argv[2], NULL, 10), 1, job.tcp ? BUFFER : DATAGRAM);
	job.duration = strtoul(argv[3], NULL, 10) * SECOND;
	job.tuned = !strcmp(argv[4], "tuned");
	fd = open_receiver(&job);

	sender = fork();
	if (sender < 0)
		err(1, "cannot fork");
	alarm(job.duration / SECOND + SPARE_SECONDS);
	settle_on(&job, argv[sender ? 6 : 5]);
	if (!sender) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		send_forever(&job);
		_exit(1);
	}
	if (job.tcp)
		fd = accept(fd, NULL, NULL);
	/* The same warm-up as a trial's. */
	receive_for(&job, fd, 200 * MILLISECOND);
	printf("%.0f\n", receive_for(&job, fd, job.duration));
	kill(sender, SIGKILL);
	waitpid(sender, NULL, 0);
	return 0;
}
