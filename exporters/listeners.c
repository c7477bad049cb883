#include "exporters/listeners.h"

#include <fcntl.h>
#include <systemd/sd-daemon.h>

#include "common/log.h"

static int adopt(struct listeners *listeners, int count, struct error *error)
{
	if (count > MAX_LISTENERS)
		return error_set(error, E2BIG, "systemd passed more than %d sockets",
				 MAX_LISTENERS);
	for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
		if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) <= 0)
			return error_set(
				error, EINVAL,
				"systemd passed something other than a listening TCP socket");
		fcntl(fd, F_SETFL, O_NONBLOCK);
		listeners->fd[listeners->count++] = fd;
	}
	return 0;
}

/* At boot the address may come later than the daemon, which has local work to do meanwhile. */
static int bind_early(int fd, const union address *address)
{
	int rc = bind(fd, &address->any, address_length(address));

	if (!rc || errno != EADDRNOTAVAIL)
		return rc;
	log_daemon(LOG_WARNING, "listen: this host has no address %s; it is served when it appears",
		   address_format(address).text);
	/* This option is also that of IPv6 sockets. */
	setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &(int){ 1 }, sizeof(int));
	return bind(fd, &address->any, address_length(address));
}

static int create(struct listeners *listeners, const union address *address, struct error *error)
{
	auto_close int fd =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (address->any.sa_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (fd < 0 || bind_early(fd, address) < 0 || listen(fd, SOMAXCONN) < 0)
		return error_from_errno(error, "cannot listen on %s",
					address_format_with_port(address).text);
	listeners->fd[listeners->count++] = fd_take(&fd);
	return 0;
}

int listeners_open(struct listeners *listeners, const union address *address, struct error *error)
{
	auto_close int ipv6 = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
	union address everywhere = { .v4.sin_family = AF_INET };
	int passed = sd_listen_fds(true);

	if (passed > 0)
		return adopt(listeners, passed, error);
	address_set_port(&everywhere, address_port(address));
	return create(listeners,
		      ipv6 < 0 && address_is_unspecified(address) ? &everywhere : address, error);
}

void listeners_announce(const struct listeners *listeners, const char *scheme)
{
	for (unsigned int i = 0; i < listeners->count; i++) {
		union address address = { 0 };
		struct address_text place;

		getsockname(listeners->fd[i], &address.any, &(socklen_t){ sizeof(address) });
		place = address_format_with_port(&address);
		log_daemon(LOG_INFO,
			   "version " VERSION " serves %s://%s/metrics and %s://%s/api/v1/status",
			   scheme, place.text, scheme, place.text);
	}
}

void listeners_close(struct listeners *listeners)
{
	while (listeners->count)
		fd_close(&listeners->fd[--listeners->count]);
}
