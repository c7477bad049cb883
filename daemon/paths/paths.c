#include "daemon/paths/paths.h"

#include <string.h>

#include "common/log.h"

static bool all_quiet(const struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!path_is_quiet(paths->path[i]))
			return false;
	return true;
}

static void on_notice(struct timer *timer)
{
	struct paths *paths = container_of(timer, struct paths, notice);
	void (*quiet)(void *context) = paths->quiet;

	if (paths->changed)
		paths->changed(paths);
	if (!quiet || !all_quiet(paths))
		return;
	paths->quiet = NULL;
	quiet(paths->context);
}

/* Deferred, so that a thousand paths which change together are looked through once. */
static void on_change(struct path_observer *observer)
{
	struct paths *paths = container_of(observer, struct paths, observer);

	if (!paths->notice.source)
		timer_set(&paths->notice, 0, on_notice);
}

void paths_init(struct paths *paths, struct cores *cores)
{
	*paths = (struct paths){ .cores = cores, .observer.changed = on_change };
}

/* Under another transport its metrics are other series, and start from zero. */
static void remove_departed(struct paths *paths, const struct config *config)
{
	size_t kept = 0;

	for (size_t i = 0; i < paths->count; i++) {
		struct path *path = paths->path[i];
		const struct path_config *next = config_find_path(config, path->config.name);

		if (next && next->transport == path->config.transport) {
			paths->path[kept++] = path;
			continue;
		}
		log_path(LOG_INFO, path->config.name, "removed");
		path_destroy(path);
	}
	paths->count = kept;
}

static struct path *adopt(struct paths *paths, const struct path_config *config)
{
	struct path *path = paths_find(paths, config->name);

	if (path && path_config_equal(&path->config, config))
		return path;
	if (path) {
		log_path(LOG_INFO, config->name, "changed");
		path_reconfigure(path, config);
	} else {
		path = path_create(config, paths->cores, &paths->observer);
		path_hold(path, paths->held);
	}
	path->epoch = paths->epoch;
	return path;
}

void paths_configure(struct paths *paths, const struct config *config)
{
	struct path **next = must_calloc(config->path_count, sizeof(struct path *));

	paths->epoch++;
	remove_departed(paths, config);
	for (size_t i = 0; i < config->path_count; i++)
		next[i] = adopt(paths, &config->paths[i]);
	free(paths->path);
	paths->path = next;
	paths->count = config->path_count;
	on_change(&paths->observer);
}

void paths_free(struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		path_destroy(paths->path[i]);
	free(paths->path);
	timer_cancel(&paths->notice);
}

struct path *paths_find(const struct paths *paths, const char *name)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!strcmp(paths->path[i]->config.name, name))
			return paths->path[i];
	return NULL;
}

static void set_held(struct paths *paths, bool held)
{
	paths->held = held;
	for (size_t i = 0; i < paths->count; i++)
		path_hold(paths->path[i], held);
}

void paths_hold(struct paths *paths, void (*quiet)(void *context), void *context)
{
	paths->quiet = quiet;
	paths->context = context;
	set_held(paths, true);
	on_change(&paths->observer);
}

void paths_release(struct paths *paths)
{
	paths->quiet = NULL;
	set_held(paths, false);
}

size_t paths_count_up(const struct paths *paths)
{
	size_t up = 0;

	for (size_t i = 0; i < paths->count; i++)
		up += path_is_up(paths->path[i]);
	return up;
}
