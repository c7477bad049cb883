#include "transports/stream.h"

#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/cpulist.h"
#include "common/file.h"

static void *stream_main(void *argument)
{
	struct stream *stream = argument;
	enum role role = stream->lane.run->role;
	char name[16];

	snprintf(name, sizeof(name), "warmwire-%s%u", role_name(role), stream->lane.index % 100);
	prctl(PR_SET_NAME, name);
	stream->tid = gettid();
	stream->meter.useful = &stream->lane.tally->count[COUNT_USEFUL_NS];

	if ((role == ROLE_TX ? sender_run : receiver_run)(stream, &stream->fault) < 0) {
		__atomic_store_n(&stream->faulted, true, __ATOMIC_RELEASE);
		sem_post(&stream->ready);
		eventfd_write(stream->fault_fd, 1);
	}
	if (stream->lane.run->ops->finish)
		stream->lane.run->ops->finish(&stream->lane);
	return NULL;
}

void stream_ready(struct stream *stream)
{
	sem_post(&stream->ready);
	meter_resume(&stream->meter);
}

bool stream_sleep(struct stream *stream, bool for_room, uint64_t deadline)
{
	struct pollfd fds[] = {
		stream->lane.run->ops->descriptor(&stream->lane, for_room),
		{ .fd = stream->wake_fd, .events = POLLIN },
	};
	uint64_t left = deadline - MIN(deadline, stream->meter.now);
	bool naps = fds[0].fd == TAKE_A_NAP;
	struct timespec timeout = clock_timespec(naps ? MIN(left, stream->lane.nap) : left);
	eventfd_t wakes;

	if (fds[0].fd == DO_NOT_SLEEP)
		return true;
	ppoll(fds, ARRAY_SIZE(fds), deadline == NEVER && !naps ? NULL : &timeout, NULL);
	if (fds[1].revents)
		eventfd_read(stream->wake_fd, &wakes);
	meter_resume(&stream->meter);
	return naps || (fds[0].revents & ~POLLOUT);
}

void stream_pause(struct stream *stream, uint64_t time)
{
	struct timespec pause = clock_timespec(time);

	nanosleep(&pause, NULL);
	meter_resume(&stream->meter);
}

static cpu_set_t only(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

static bool is_on_its_core(const struct stream *stream)
{
	cpu_set_t wanted = only(stream->cpu), actual;

	return cpuset_of_thread(stream->thread, &actual) && CPU_EQUAL(&wanted, &actual);
}

/* The thread is born on its core, so that its buffers come from that core's memory node. */
static int create_thread(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	cpu_set_t cpus = stream->cpu == CPU_UNPINNED ? *anywhere : only(stream->cpu);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	errno = pthread_create(&stream->thread, &attributes, stream_main, stream);
	pthread_attr_destroy(&attributes);
	stream->running = !errno;
	if (errno == EINVAL && stream->cpu != CPU_UNPINNED)
		return error_set(error, EINVAL,
				 "cannot pin to CPU %d: it is offline or outside "
				 "this cgroup's cpuset",
				 stream->cpu);
	return stream->running ? 0 : error_from_errno(error, "cannot start a thread");
}

int stream_start(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	int rc;

	stream->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stream->wake_fd < 0)
		return error_from_errno(error, "cannot create an eventfd");
	sem_init(&stream->ready, 0, 0);
	rc = create_thread(stream, anywhere, error);
	if (rc < 0) {
		fd_close(&stream->wake_fd);
		return rc;
	}
	while (sem_wait(&stream->ready) < 0)
		;
	if (stream_fault(stream))
		return error_set(error, EIO, "%s", stream->fault.message);
	if (stream->cpu != CPU_UNPINNED && !is_on_its_core(stream))
		return error_set(error, EINVAL, "the pin to CPU %d did not hold", stream->cpu);
	return 0;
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
	pthread_join(stream->thread, NULL);
	stream->running = false;
	sem_destroy(&stream->ready);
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

int stream_inspect(struct stream *stream, struct error *error)
{
	uint64_t *count = stream->lane.tally->count;
	cpu_set_t home;
	clockid_t clock;

	if (!stream->running || stream_fault(stream))
		return 0;
	if (!pthread_getcpuclockid(stream->thread, &clock)) {
		uint64_t used = clock_read(clock);

		counter_set(&count[COUNT_CPU_NS], MAX(used, count[COUNT_CPU_NS]));
	}
	if (stream->spin || stream->lane.run->trial)
		read_waits(stream);
	if (stream->cpu == CPU_UNPINNED || is_on_its_core(stream))
		return 0;

	home = only(stream->cpu);
	counter_add(&count[COUNT_MIGRATIONS], 1);
	if (pthread_setaffinity_np(stream->thread, sizeof(home), &home))
		return error_set(error, EINVAL, "CPU %d went offline or left this cgroup's cpuset",
				 stream->cpu);
	return 0;
}
