#include "exporters/engine.h"

#include "exporters/connections.h"

/* A run moves some 16 KiB of a body, in far less time than a timer takes to ask for the next. */
#define LONGEST_TURN MILLISECOND

#define IDLE_SECONDS 30

/* Never reached, since the library would refuse the newest connection and not the quietest. */
#define LIBRARY_LIMIT (2 * MAX_CONNECTIONS)

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static void on_timer(struct timer *timer)
{
	engine_run(container_of(timer, struct engine, timer));
}

static void on_activity(struct watch *watch)
{
	engine_run(container_of(watch, struct engine, watch));
}

void engine_run(struct engine *engine)
{
	uint64_t end = clock_now() + LONGEST_TURN;
	MHD_UNSIGNED_LONG_LONG milliseconds;

	timer_cancel(&engine->timer);
	do {
		MHD_run(engine->library);
		if (engine->timer.source ||
		    MHD_get_timeout(engine->library, &milliseconds) != MHD_YES)
			return;
	} while (!milliseconds && clock_now() < end);
	timer_set(&engine->timer, milliseconds * MILLISECOND, on_timer);
}

void engine_run_soon(struct engine *engine)
{
	timer_set(&engine->timer, 0, on_timer);
}

int engine_start(struct engine *engine, struct error *error)
{
	bool secure = engine->key.length;
	struct MHD_OptionItem tls[] = {
		{ secure ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, engine->key.data },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, engine->certificate.data },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};

	if (secure && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
		return error_set(error, ENOTSUP,
				 "tls_cert: this libmicrohttpd was built without TLS");
	engine->library = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
			(secure ? MHD_USE_TLS : 0),
		0, NULL, NULL, engine->on_request, engine, MHD_OPTION_NOTIFY_COMPLETED,
		engine->on_completed, NULL, MHD_OPTION_NOTIFY_CONNECTION, connections_notice, NULL,
		MHD_OPTION_CONNECTION_LIMIT, LIBRARY_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT,
		IDLE_SECONDS, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (!engine->library)
		return error_from_errno(error, "cannot start the HTTP server");
	watch_start(&engine->watch,
		    MHD_get_daemon_info(engine->library, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		    EPOLLIN, on_activity);
	return 0;
}

bool engine_is_idle(const struct engine *engine)
{
	return !MHD_get_daemon_info(engine->library, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
			->num_connections;
}

void engine_free(struct engine *engine)
{
	watch_stop(&engine->watch);
	timer_cancel(&engine->timer);
	if (engine->library)
		MHD_stop_daemon(engine->library);
	text_free(&engine->certificate);
	text_free(&engine->key);
	free(engine);
}
