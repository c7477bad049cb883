/*
 * The open HTTP connections of all engines. When they are too many, or their unread replies too
 * large, the one that has been quiet longest makes way, so that no crowd can shut out a scrape.
 */
#pragma once

#include <microhttpd.h>

#define MAX_CONNECTIONS 4096

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void connections_notice(void *context, struct MHD_Connection *connection, void **state,
			enum MHD_ConnectionNotificationCode code);

/* Its request has made progress, or is over. */
void connection_touch(struct MHD_Connection *connection);

/* Until it is next touched, it has a reply of @bytes to read. */
void connection_charge(struct MHD_Connection *connection, size_t bytes);

/* Until it is next touched, it waits for us and does not make way. */
void connection_spare(struct MHD_Connection *connection);

int connection_socket(struct MHD_Connection *connection);
