#include "exporters/connections.h"

#include <sys/queue.h>
#include <sys/resource.h>

#include "common/util.h"

#define ALL_UNREAD_REPLIES (64 * MIB)

struct client {
	int fd;
	bool listed;
	size_t unread;
	TAILQ_ENTRY(client) link;
};

/* Those that may have to make way, the quietest first. */
static TAILQ_HEAD(, client) clients = TAILQ_HEAD_INITIALIZER(clients);
static size_t client_count, all_unread;

static void unlist(struct client *client)
{
	if (!client->listed)
		return;
	TAILQ_REMOVE(&clients, client, link);
	client_count--;
	all_unread -= client->unread;
	client->listed = false;
}

static void list_last(struct client *client, size_t unread)
{
	unlist(client);
	TAILQ_INSERT_TAIL(&clients, client, link);
	client_count++;
	all_unread += unread;
	client->unread = unread;
	client->listed = true;
}

/* The library finds the socket dead, and closes it. */
static void evict(struct client *client)
{
	unlist(client);
	setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
		   sizeof(struct linger));
	shutdown(client->fd, SHUT_RDWR);
}

/* Half of the descriptors are kept for workers and the store. */
static size_t most_clients(void)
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
	struct client *client = *state;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		unlist(client);
		free(client);
		return;
	}
	if (client_count >= most_clients())
		evict(TAILQ_FIRST(&clients));
	*state = client = must_calloc(1, sizeof(*client));
	client->fd = connection_socket(connection);
	list_last(client, 0);
}

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

void connection_touch(struct MHD_Connection *connection)
{
	list_last(client_of(connection), 0);
}

void connection_charge(struct MHD_Connection *connection, size_t bytes)
{
	struct client *next;

	for (struct client *client = TAILQ_FIRST(&clients);
	     client && all_unread + bytes > ALL_UNREAD_REPLIES; client = next) {
		next = TAILQ_NEXT(client, link);
		if (client->unread)
			evict(client);
	}
	list_last(client_of(connection), bytes);
}

void connection_spare(struct MHD_Connection *connection)
{
	unlist(client_of(connection));
}
