#include "exporters/connections.h"

#include <sys/queue.h>
#include <sys/resource.h>

#include "common/util.h"

#define ALL_UNREAD_REPLIES (64 * MIB)

struct visitor {
	int fd;
	bool listed;
	size_t unread;
	TAILQ_ENTRY(visitor) link;
};

/* Those that may have to make way, the quietest first. */
static TAILQ_HEAD(, visitor) visitors = TAILQ_HEAD_INITIALIZER(visitors);
static size_t visitor_count, all_unread;

static void unlist(struct visitor *visitor)
{
	if (!visitor->listed)
		return;
	TAILQ_REMOVE(&visitors, visitor, link);
	visitor_count--;
	all_unread -= visitor->unread;
	visitor->listed = false;
}

static void list_last(struct visitor *visitor, size_t unread)
{
	unlist(visitor);
	TAILQ_INSERT_TAIL(&visitors, visitor, link);
	visitor_count++;
	all_unread += unread;
	visitor->unread = unread;
	visitor->listed = true;
}

/* The library finds the socket dead, and closes it. */
static void turn_out(struct visitor *visitor)
{
	unlist(visitor);
	setsockopt(visitor->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
		   sizeof(struct linger));
	shutdown(visitor->fd, SHUT_RDWR);
}

/* Half of the descriptors are kept for workers and the store. */
static size_t most_visitors(void)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MAX_CONNECTIONS, limit.rlim_cur / 2);
}

int connection_socket(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void connections_notice(void *context, struct MHD_Connection *connection, void **state,
			enum MHD_ConnectionNotificationCode code)
{
	struct visitor *visitor = *state;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		unlist(visitor);
		free(visitor);
		return;
	}
	if (visitor_count >= most_visitors())
		turn_out(TAILQ_FIRST(&visitors));
	*state = visitor = must_calloc(1, sizeof(*visitor));
	visitor->fd = connection_socket(connection);
	list_last(visitor, 0);
}

static struct visitor *visitor_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

void connection_touch(struct MHD_Connection *connection)
{
	list_last(visitor_of(connection), 0);
}

void connection_charge(struct MHD_Connection *connection, size_t bytes)
{
	struct visitor *next;

	for (struct visitor *visitor = TAILQ_FIRST(&visitors);
	     visitor && all_unread + bytes > ALL_UNREAD_REPLIES; visitor = next) {
		next = TAILQ_NEXT(visitor, link);
		if (visitor->unread)
			turn_out(visitor);
	}
	list_last(visitor_of(connection), bytes);
}

void connection_spare(struct MHD_Connection *connection)
{
	unlist(visitor_of(connection));
}
