#include "daemon/peer_client/resolver.h"

#include <netdb.h>
#include <string.h>

#include "common/address.h"
#include "common/hostlist.h"
#include "common/peer_protocol.h"
#include "common/text.h"
#include "common/thread.h"

/* A name may move to another address at any time. */
#define ANSWER_LIFE SECOND

/* How long a lookup waits for a new answer if there is an old one. */
#define REFRESH_TIMEOUT SECOND

struct answer {
	int code; /* getaddrinfo()'s */
	char addresses[512];
};

/* Kept until the daemon stops. Only the config file adds names. */
struct host_entry {
	char name[HOST_SIZE];
	struct answer answer; /* with the addresses of the last that had any */
	uint64_t asked;       /* 0 unless it is queued, or has a thread */
	uint64_t answered;
	int fd; /* to the thread, with which it shares no memory */
	struct watch watch;
	LIST_HEAD(, lookup) waiting;
	SLIST_ENTRY(host_entry) link;
	STAILQ_ENTRY(host_entry) turn;
};

static SLIST_HEAD(, host_entry) entries;
static STAILQ_HEAD(, host_entry) queue = STAILQ_HEAD_INITIALIZER(queue);
static unsigned int thread_count;

static void resolve(const char *name, struct answer *answer)
{
	auto_text struct text list = { 0 };
	struct addrinfo *found;

	answer->code =
		getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (answer->code)
		return;
	for (const struct addrinfo *each = found; each; each = each->ai_next) {
		union address address = { 0 };

		memcpy(&address, each->ai_addr, MIN(each->ai_addrlen, sizeof(address)));
		text_addf(&list, each->ai_family == AF_INET6 ? ",[%s]" : ",%s",
			  address_format(&address).text);
		if (list.length <= sizeof(answer->addresses))
			text_copy(answer->addresses, sizeof(answer->addresses), list.data + 1);
	}
	freeaddrinfo(found);
}

static void *run_thread(void *argument)
{
	auto_free int *given = argument;
	auto_close int fd = *given;
	struct answer answer = { 0 };
	char name[HOST_SIZE];

	if (recv(fd, name, sizeof(name), 0) == sizeof(name)) {
		resolve(name, &answer);
		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
	return NULL;
}

static void on_due(struct timer *timer)
{
	struct lookup *lookup = container_of(timer, struct lookup, timer);
	const struct host_entry *entry = lookup->entry;
	lookup_fn *done = lookup->done;

	lookup_cancel(lookup);
	if (*entry->answer.addresses && entry->answer.code != EAI_NONAME)
		done(lookup, 0);
	else
		done(lookup,
		     entry->asked || entry->answer.code == EAI_AGAIN ? -ETIMEDOUT : -ENOENT);
}

static void take_answer(struct host_entry *entry, const struct answer *answer)
{
	struct lookup *lookup;

	if (!answer->code)
		entry->answer = *answer;
	entry->answer.code = answer->code;
	entry->asked = 0;
	entry->answered = clock_now();
	watch_stop(&entry->watch);
	fd_close(&entry->fd);
	LIST_FOREACH(lookup, &entry->waiting, link)
		timer_set(&lookup->timer, 0, on_due);
}

static void start_threads(void);

static void on_answer(struct watch *watch)
{
	struct host_entry *entry = container_of(watch, struct host_entry, watch);
	struct answer answer = { .code = EAI_SYSTEM };

	recv(entry->fd, &answer, sizeof(answer), MSG_DONTWAIT);
	take_answer(entry, &answer);
	thread_count--;
	start_threads();
}

static bool start_thread(struct host_entry *entry)
{
	struct error ignored;
	pthread_t thread;
	int ends[2], *far;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	entry->fd = ends[0];
	far = must_calloc(1, sizeof(*far));
	*far = ends[1];
	if (send(entry->fd, entry->name, sizeof(entry->name), MSG_DONTWAIT) < 0 ||
	    thread_start(&thread, "lookup", run_thread, far, &ignored) < 0) {
		fd_close(far);
		free(far);
		return false;
	}
	pthread_detach(thread);
	watch_start(&entry->watch, entry->fd, EPOLLIN, on_answer);
	return true;
}

static void start_threads(void)
{
	while (thread_count < MAX_LOOKUPS && !STAILQ_EMPTY(&queue)) {
		struct host_entry *entry = STAILQ_FIRST(&queue);

		STAILQ_REMOVE_HEAD(&queue, turn);
		if (start_thread(entry))
			thread_count++;
		else
			take_answer(entry, &(struct answer){ .code = EAI_SYSTEM });
	}
}

static struct host_entry *entry_for(const char *name)
{
	struct host_entry *entry;

	SLIST_FOREACH(entry, &entries, link)
	if (!strcmp(entry->name, name))
		return entry;
	entry = must_calloc(1, sizeof(*entry));
	entry->fd = -1;
	text_copy(entry->name, sizeof(entry->name), name);
	SLIST_INSERT_HEAD(&entries, entry, link);
	return entry;
}

void lookup_start(struct lookup *lookup, const char *name, lookup_fn *done)
{
	struct host_entry *entry = entry_for(name);
	uint64_t now = clock_now(), due = now;

	lookup->entry = entry;
	lookup->done = done;
	LIST_INSERT_HEAD(&entry->waiting, lookup, link);
	if (!entry->asked && now - entry->answered >= ANSWER_LIFE) {
		entry->asked = now;
		STAILQ_INSERT_TAIL(&queue, entry, turn);
		start_threads();
	}
	if (entry->asked)
		due = *entry->answer.addresses ? entry->asked + REFRESH_TIMEOUT
					       : now + PEER_TIMEOUT;
	timer_set(&lookup->timer, due - MIN(due, now), on_due);
}

void lookup_cancel(struct lookup *lookup)
{
	if (lookup->done)
		LIST_REMOVE(lookup, link);
	lookup->done = NULL;
	timer_cancel(&lookup->timer);
}

const char *lookup_addresses(const struct lookup *lookup)
{
	return lookup->entry && *lookup->entry->answer.addresses ? lookup->entry->answer.addresses
								 : NULL;
}

void resolver_stop(void)
{
	for (struct host_entry *entry; (entry = SLIST_FIRST(&entries));) {
		SLIST_REMOVE_HEAD(&entries, link);
		watch_stop(&entry->watch);
		fd_close(&entry->fd);
		free(entry);
	}
	STAILQ_INIT(&queue);
	thread_count = 0;
}
