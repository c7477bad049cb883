#include "transports/stream.h"

#include <linux/close_range.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/file.h"
#include "transports/pinning.h"
#include "transports/shared_thread.h"

void stream_raise_fault(struct stream *stream)
{
	__atomic_store_n(&stream->faulted, true, __ATOMIC_RELEASE);
	eventfd_write(stream->fault_fd, 1);
}

static void sleep_alone(struct stream *stream)
{
	struct pollfd fds[] = {
		stream->lane.run->ops->descriptor(&stream->lane, stream->for_room),
		{ .fd = stream->wake_fd, .events = POLLIN },
	};
	uint64_t left = stream->deadline - MIN(stream->deadline, stream->meter.now);
	bool naps = fds[0].fd == TAKE_A_NAP;
	struct timespec timeout = clock_timespec(naps ? MIN(left, stream->lane.nap) : left);
	eventfd_t wakes;

	stream->heard = true;
	if (fds[0].fd == DO_NOT_SLEEP)
		return;
	ppoll(fds, ARRAY_SIZE(fds), stream->deadline == NEVER && !naps ? NULL : &timeout, NULL);
	if (fds[1].revents)
		eventfd_read(stream->wake_fd, &wakes);
	meter_resume(&stream->meter);
	stream->heard = naps || (fds[0].revents & ~POLLOUT);
}

static void run_alone(struct stream *stream)
{
	int rc = 0;

	if (stream->slack)
		prctl(PR_SET_TIMERSLACK, stream->slack);
	while (rc >= 0 && !stream_stopping(stream)) {
		rc = stream->ops->step(stream, &stream->fault);
		if (rc == STREAM_SLEEPS)
			sleep_alone(stream);
	}
	if (rc < 0)
		stream_raise_fault(stream);
}

static void finish(struct stream *stream)
{
	stream->ops->end(stream);
	if (stream->lane.run->ops->finish)
		stream->lane.run->ops->finish(&stream->lane);
}

/*
 * While threads share a table of descriptors, the kernel takes a reference to the socket in each
 * call, which costs small messages up to a tenth of their rate. So the thread takes a copy, if
 * nothing will be opened or closed meanwhile. Warm flows reconnect, and CUDA opens files at will.
 */
static bool unshare_descriptors(const struct run *run)
{
	return run->trial && transports[run->transport].kernel_routed &&
	       !settings_need_gpu(&run->settings, run->role) &&
	       !syscall(__NR_close_range, ~0U, ~0U, CLOSE_RANGE_UNSHARE);
}

/* A thread can be joined before the kernel has closed its copies, and those would keep the ports.
 */
static void close_unshared_descriptors(void)
{
	syscall(__NR_close_range, 0, ~0U, 0);
}

static void *stream_main(void *argument)
{
	struct stream *stream = argument;
	bool unshared;
	char name[16];
	int rc;

	snprintf(name, sizeof(name), "warmwire-%s%u", role_name(stream->lane.run->role),
		 stream->lane.index % 100);
	prctl(PR_SET_NAME, name);
	stream->tid = gettid();
	rc = stream->ops->begin(stream, &stream->fault);
	if (rc < 0)
		stream_raise_fault(stream);
	unshared = unshare_descriptors(stream->lane.run);
	sem_post(&stream->ready);
	if (rc >= 0)
		run_alone(stream);
	finish(stream);
	if (unshared)
		close_unshared_descriptors();
	return NULL;
}

void stream_pause(struct stream *stream, uint64_t time)
{
	struct timespec pause = clock_timespec(time);

	nanosleep(&pause, NULL);
	meter_resume(&stream->meter);
}

static int start_alone(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	sem_init(&stream->ready, 0, 0);
	if (pinned_thread_start(&stream->thread, stream->cpu, anywhere, stream_main, stream, error))
		return -EIO;
	stream->running = true;
	while (sem_wait(&stream->ready) < 0)
		;
	if (stream_fault(stream))
		return error_set(error, EIO, "%s", stream->fault.message);
	if (!pin_holds(stream->thread, stream->cpu))
		return error_set(error, EINVAL, "the pin to CPU %d did not hold", stream->cpu);
	return 0;
}

/* It begins and ends in the control thread, so as not to hold up the others. */
static int start_shared(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	stream->running = stream->ops->begin(stream, error) >= 0 &&
			  !shared_thread_add(stream, anywhere, error);
	if (!stream->running)
		finish(stream);
	return stream->running ? 0 : -EIO;
}

int stream_start(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	int rc;

	stream->ops = stream->lane.run->role == ROLE_TX ? &sender_ops : &receiver_ops;
	stream->meter.useful = &stream->lane.tally->count[COUNT_USEFUL_NS];
	stream->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stream->wake_fd < 0)
		return error_from_errno(error, "cannot create an eventfd");
	rc = (stream->shares ? start_shared : start_alone)(stream, anywhere, error);
	if (!stream->running)
		fd_close(&stream->wake_fd);
	return rc;
}

void stream_ask_to_stop(struct stream *stream)
{
	if (!stream->running)
		return;
	__atomic_store_n(&stream->stopping, true, __ATOMIC_RELEASE);
	eventfd_write(stream->wake_fd, 1);
}

void stream_join(struct stream *stream)
{
	if (!stream->running)
		return;
	if (stream->shared) {
		shared_thread_remove(stream);
		finish(stream);
	} else {
		pthread_join(stream->thread, NULL);
		sem_destroy(&stream->ready);
	}
	stream->running = false;
	fd_close(&stream->wake_fd);
}

void stream_settle(struct stream *stream, const struct per_stream *sent)
{
	for (unsigned int i = 0; i < stream->lane.run->settings.streams; i++)
		counter_set(&stream->due[i], sent->value[i]);
	__atomic_fetch_add(&stream->settlements, 1, __ATOMIC_RELEASE);
	if (stream->running)
		eventfd_write(stream->wake_fd, 1);
}

void run_call(const struct run *run, unsigned int flow)
{
	struct stream *stream = &run->streams[flow % run->settings.streams];

	__atomic_store_n(&stream->lane.called, true, __ATOMIC_RELEASE);
	if (stream->running)
		eventfd_write(stream->wake_fd, 1);
}

const struct error *stream_fault(const struct stream *stream)
{
	return __atomic_load_n(&stream->faulted, __ATOMIC_ACQUIRE) ? &stream->fault : NULL;
}

/* The second field of schedstat: time that the thread wanted its CPU while another task had it. */
static void read_waits(const struct stream *stream)
{
	char text[80];

	if (file_read_attribute(text, sizeof(text), "/proc/self/task/%d/schedstat", stream->tid))
		counter_set(&stream->lane.tally->count[COUNT_WAITED_NS],
			    strtoull(strchrnul(text, ' '), NULL, 10));
}

static uint64_t cpu_time_of(const struct stream *stream)
{
	clockid_t clock;

	if (stream->shared)
		return counter_get(&stream->charged);
	return pthread_getcpuclockid(stream->thread, &clock) ? 0 : clock_read(clock);
}

int stream_inspect(struct stream *stream, struct error *error)
{
	uint64_t *count = stream->lane.tally->count, used;

	if (!stream->running || stream_fault(stream))
		return 0;
	used = cpu_time_of(stream);
	counter_set(&count[COUNT_CPU_NS], MAX(used, count[COUNT_CPU_NS]));
	if (stream->spin || stream->lane.run->trial)
		read_waits(stream);
	if (pin_holds(stream->thread, stream->cpu))
		return 0;
	counter_add(&count[COUNT_MIGRATIONS], 1);
	return pin_restore(stream->thread, stream->cpu, error);
}
