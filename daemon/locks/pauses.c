#include "daemon/locks/pauses.h"

#include <string.h>

#include "common/file.h"
#include "common/log.h"
#include "common/shape.h"
#include "common/units.h"

#define PAUSES_FILE "pauses.json"

struct saved_pauses {
	LIST_OF(struct pause) pauses;
};

static SHAPE(pause, FIELD(pause, holder), FIELD(pause, keep_warm, ALWAYS),
	     FIELD(pause, since, AS("since_ns")), FIELD(pause, until, AS("until_ns")));
static SHAPE(saved_pauses, FIELD_LIST(saved_pauses, pauses, pause, ALWAYS));

static void save(struct pauses *pauses)
{
	struct saved_pauses saved = { { pauses->count, pauses->item } };
	auto_json json_object *content = to_json(saved_pauses, &saved);
	struct error error;

	if (pauses->file)
		state_file_write(pauses->file, json_text(content));
	else if (pauses_check_saved(pauses, 0, &error) < 0)
		log_daemon(LOG_WARNING, "%s", error.message);
}

static struct pause *find(const struct pauses *pauses, const char *holder)
{
	list_for_each(pause, pauses)
		if (!strcmp(pause->holder, holder))
			return pause;
	return NULL;
}

static void drop(struct pauses *pauses, struct pause *pause)
{
	pauses->count--;
	memmove(pause, pause + 1, (size_t)(pauses->item + pauses->count - pause) * sizeof(*pause));
}

static void on_time(struct timer *timer);

/* Returns whether any has expired. */
static bool expire(struct pauses *pauses)
{
	uint64_t now = clock_now(), sleep = NEVER;
	size_t before = pauses->count;

	for (size_t i = before; i--;) {
		struct pause *pause = &pauses->item[i];

		if (pause->deadline > now) {
			sleep = MIN(sleep, pause->deadline - now);
			continue;
		}
		log_daemon(LOG_NOTICE, "the pause of '%s' has expired", pause->holder);
		drop(pauses, pause);
	}
	if (pauses->count)
		timer_set(&pauses->timer, sleep, on_time);
	return pauses->count < before;
}

static void publish(struct pauses *pauses)
{
	expire(pauses);
	save(pauses);
	pauses->changed(pauses);
}

static void on_time(struct timer *timer)
{
	struct pauses *pauses = container_of(timer, struct pauses, timer);

	if (expire(pauses))
		publish(pauses);
}

static void load(struct pauses *pauses)
{
	auto_text struct text content = { 0 };
	auto_json json_object *parsed = NULL;
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct saved_pauses saved;
	struct error error;

	if (file_read(pauses->path.data, MIB, &content, &error) < 0 ||
	    json_parse(text_string(&content), content.length, &parsed, &error) < 0)
		log_daemon(LOG_WARNING, "no pause is remembered from %s: %s", pauses->path.data,
			   error.message);
	from_json(saved_pauses, parsed, &saved);
	list_for_each(pause, &saved.pauses)
		pause->deadline = clock_now() + pause->until - MIN(now, pause->until);
	pauses->item = saved.pauses.item;
	pauses->count = MIN(saved.pauses.count, MAX_HOLDERS);
	expire(pauses);
	list_for_each(pause, pauses)
		log_daemon(LOG_INFO, "still paused by '%s'", pause->holder);
}

void pauses_init(struct pauses *pauses, const char *directory, bool foreign)
{
	*pauses = (struct pauses){ 0 };
	if (!directory || !*directory)
		return;
	text_addf(&pauses->path, "%s/" PAUSES_FILE, directory);
	if (foreign)
		return;
	pauses->file = state_file_create(pauses->path.data);
	if (file_exists("%s", pauses->path.data))
		load(pauses);
}

void pauses_free(struct pauses *pauses)
{
	timer_cancel(&pauses->timer);
	state_file_free(pauses->file);
	text_free(&pauses->path);
	free(pauses->item);
}

uint64_t pauses_version(const struct pauses *pauses)
{
	return pauses->file ? state_file_version(pauses->file) : 0;
}

int pauses_check_saved(const struct pauses *pauses, uint64_t version, struct error *error)
{
	if (pauses->file)
		return state_file_check(pauses->file, version, error);
	if (!pauses->path.length)
		return 0;
	return error_set(error, EBUSY,
			 "a restart will not know of this: %.300s is another daemon's",
			 pauses->path.data);
}

int pauses_add(struct pauses *pauses, const char *holder, bool keep_warm, uint64_t length,
	       struct error *error)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct pause *pause = find(pauses, holder);

	if (!pause && pauses->count == MAX_HOLDERS)
		return error_set(error, EBUSY, "the limit of %d holders is reached", MAX_HOLDERS);
	pause = pause ? pause : list_append(pauses);
	text_copy(pause->holder, sizeof(pause->holder), holder);
	pause->keep_warm = keep_warm;
	pause->since = pause->since ? pause->since : now;
	pause->until = now + length;
	pause->deadline = clock_now() + length;
	log_daemon(LOG_INFO, "paused by '%s' for %s", holder, units_format(UNIT_TIME, length).text);
	publish(pauses);
	return 0;
}

void pauses_remove(struct pauses *pauses, const char *holder)
{
	struct pause *pause = find(pauses, holder);

	if (!pause)
		return;
	log_daemon(LOG_INFO, "resumed by '%s'", holder);
	drop(pauses, pause);
	publish(pauses);
}

bool pauses_stop_traffic(const struct pauses *pauses)
{
	list_for_each(pause, pauses)
		if (!pause->keep_warm)
			return true;
	return false;
}

int pauses_admit(const struct pauses *pauses, const char *holder, struct error *error)
{
	list_for_each(pause, pauses)
		if (strcmp(pause->holder, holder) != 0)
			return error_set(error, EPERM, "the host is paused by '%s'", pause->holder);
	return 0;
}
