#include "transports/shared_thread.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "transports/pinning.h"

/* After so many a stream that has more to do lets the others go first. */
#define STEPS_IN_TURN 8

#define EVENTS_AT_ONCE 64

/* An event's data is the number of a member times this, plus its source. */
enum source_of_event { FROM_TRANSPORT, FROM_CONTROL, FROM_TIMER, SOURCES_OF_EVENTS };

struct member {
	struct stream *stream; /* NULL if this place is free */
	uint64_t due;
	short watched; /* the events of @fd that the poller tells of */
	int fd;
};

/* It lasts as long as the process. */
struct shared_thread {
	struct shared_thread *next;
	int cpu;
	pthread_t thread;
	pid_t tid;
	sem_t ready;
	int poller, timer;
	uint64_t alarm;   /* what the timer is set to */
	uint64_t charged; /* of its CPU time, to the streams */
	pthread_mutex_t lock;
	LIST_OF(struct member) members; /* under the lock, as are their streams */
};

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_thread *threads;

static int watch(const struct shared_thread *shared, int change, int fd, uint32_t events,
		 size_t number, enum source_of_event source)
{
	struct epoll_event event = { events, { .u64 = number * SOURCES_OF_EVENTS + source } };

	return epoll_ctl(shared->poller, change, fd, &event);
}

static void dismiss(const struct shared_thread *shared, struct member *member)
{
	epoll_ctl(shared->poller, EPOLL_CTL_DEL, member->stream->wake_fd, NULL);
	if (member->watched)
		epoll_ctl(shared->poller, EPOLL_CTL_DEL, member->fd, NULL);
	*member = (struct member){ .due = NEVER };
}

/* Multiples of a power of two coincide, for all streams of the host. */
static uint64_t round_within(uint64_t deadline, uint64_t slack)
{
	return deadline | ((UINT64_C(1) << (63 - __builtin_clzll(slack | 1))) - 1);
}

static int put_to_sleep(const struct shared_thread *shared, struct member *member)
{
	struct stream *stream = member->stream;
	struct pollfd wanted = stream->lane.run->ops->descriptor(&stream->lane, stream->for_room);

	if (wanted.events != member->watched &&
	    watch(shared, member->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, wanted.fd,
		  (uint32_t)wanted.events, member - shared->members.item, FROM_TRANSPORT) < 0)
		return error_from_errno(&stream->fault, "cannot watch the flows");
	member->fd = wanted.fd;
	member->watched = wanted.events;
	member->due = round_within(stream->deadline, stream->slack);
	return 0;
}

static void charge(struct shared_thread *shared, struct stream *stream)
{
	uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);

	counter_add(&stream->charged, used - shared->charged);
	shared->charged = used;
}

static void give_turn(struct shared_thread *shared, struct member *member)
{
	struct stream *stream = member->stream;
	int rc = 0;

	meter_resume(&stream->meter);
	for (int i = 0; i < STEPS_IN_TURN && !rc; i++)
		rc = stream->ops->step(stream, &stream->fault);
	member->due = stream->meter.now;
	if (rc == STREAM_SLEEPS)
		rc = put_to_sleep(shared, member);
	charge(shared, stream);
	if (rc >= 0)
		return;
	dismiss(shared, member);
	stream_raise_fault(stream);
}

static void take_event(struct shared_thread *shared, const struct epoll_event *event)
{
	enum source_of_event source = event->data.u64 % SOURCES_OF_EVENTS;
	struct member *member = &shared->members.item[event->data.u64 / SOURCES_OF_EVENTS];

	if (source == FROM_TIMER || !member->stream)
		return;
	member->stream->heard |= source == FROM_TRANSPORT && event->events & ~EPOLLOUT;
	give_turn(shared, member);
}

static struct member *earliest(const struct shared_thread *shared)
{
	struct member *first = shared->members.item;

	list_for_each(member, &shared->members)
		if (member->due < first->due)
			first = member;
	return first;
}

/*
 * Gives one stream that is due its turn, and no more: an echo that comes back meanwhile must not
 * wait for all the others. Returns whether another may be due.
 */
static bool serve_earliest(struct shared_thread *shared)
{
	struct member *member = earliest(shared);
	struct itimerspec alarm = { .it_value = clock_timespec(member->due) };

	if (member->due <= clock_now()) {
		give_turn(shared, member);
		return true;
	}
	if (member->due != shared->alarm && member->due != NEVER)
		timerfd_settime(shared->timer, TFD_TIMER_ABSTIME, &alarm, NULL);
	shared->alarm = member->due;
	return false;
}

static void *serve(void *argument)
{
	struct shared_thread *shared = argument;
	struct epoll_event events[EVENTS_AT_ONCE];

	prctl(PR_SET_NAME, "warmwire-shared");
	shared->tid = gettid();
	sem_post(&shared->ready);
	for (bool busy = false;;) {
		int count = epoll_wait(shared->poller, events, EVENTS_AT_ONCE, busy ? 0 : -1);

		pthread_mutex_lock(&shared->lock);
		for (int i = 0; i < count; i++)
			take_event(shared, &events[i]);
		busy = serve_earliest(shared);
		pthread_mutex_unlock(&shared->lock);
	}
	return NULL;
}

static int start(struct shared_thread *shared, const cpu_set_t *anywhere, struct error *error)
{
	shared->poller = epoll_create1(EPOLL_CLOEXEC);
	shared->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (watch(shared, EPOLL_CTL_ADD, shared->timer, EPOLLIN | EPOLLET, 0, FROM_TIMER) < 0)
		return error_from_errno(error, "cannot create a thread's timer");
	pthread_mutex_init(&shared->lock, NULL);
	sem_init(&shared->ready, 0, 0);
	*list_append(&shared->members) = (struct member){ .due = NEVER };
	if (pinned_thread_start(&shared->thread, shared->cpu, anywhere, serve, shared, error) < 0)
		return -EIO;
	while (sem_wait(&shared->ready) < 0)
		;
	return 0;
}

static struct shared_thread *thread_on(int cpu, const cpu_set_t *anywhere, struct error *error)
{
	struct shared_thread *shared = threads;

	while (shared && shared->cpu != cpu)
		shared = shared->next;
	if (shared)
		return shared;
	shared = must_calloc(1, sizeof(*shared));
	*shared = (struct shared_thread){ .next = threads, .cpu = cpu };
	if (!start(shared, anywhere, error))
		return threads = shared;
	fd_close(&shared->poller);
	fd_close(&shared->timer);
	free(shared->members.item);
	free(shared);
	return NULL;
}

static int admit(struct shared_thread *shared, struct stream *stream, struct error *error)
{
	size_t number = 0;

	while (number < shared->members.count && shared->members.item[number].stream)
		number++;
	/* Each write is an edge, so nothing need read the eventfd. */
	if (watch(shared, EPOLL_CTL_ADD, stream->wake_fd, EPOLLIN | EPOLLET, number, FROM_CONTROL))
		return error_from_errno(error, "cannot watch an eventfd");
	if (number == shared->members.count)
		list_append(&shared->members);
	shared->members.item[number] = (struct member){ .stream = stream, .due = NEVER };
	stream->shared = shared;
	stream->thread = shared->thread;
	stream->tid = shared->tid;
	eventfd_write(stream->wake_fd, 1);
	return 0;
}

int shared_thread_add(struct stream *stream, const cpu_set_t *anywhere, struct error *error)
{
	struct shared_thread *shared;
	int rc;

	pthread_mutex_lock(&threads_lock);
	shared = thread_on(stream->cpu, anywhere, error);
	pthread_mutex_unlock(&threads_lock);
	if (!shared)
		return -EIO;
	/* While it had no stream, nobody has kept it on its CPU. */
	if (!pin_holds(shared->thread, shared->cpu) &&
	    pin_restore(shared->thread, shared->cpu, error) < 0)
		return -EINVAL;
	pthread_mutex_lock(&shared->lock);
	rc = admit(shared, stream, error);
	pthread_mutex_unlock(&shared->lock);
	return rc;
}

void shared_thread_remove(struct stream *stream)
{
	struct shared_thread *shared = stream->shared;

	pthread_mutex_lock(&shared->lock);
	list_for_each(member, &shared->members)
		if (member->stream == stream)
			dismiss(shared, member);
	pthread_mutex_unlock(&shared->lock);
}
