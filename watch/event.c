#include "watch/event.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/text.h"

static const char *const kind_names[EVENT_KINDS] = {
	[EVENT_PAUSE] = "pause",
	[EVENT_SWEEP] = "sweep",
	[EVENT_RESTART] = "restart",
	[EVENT_RELOAD] = "reload",
	[EVENT_PEER_RESTART] = "peer_restart",
};

static void write_orderly(const struct field *field, const void *member, struct json_writer *out)
{
	const struct event *event = (const void *)((const char *)member - field->offset);

	if (event->kind == EVENT_RESTART || event->kind == EVENT_PEER_RESTART)
		json_write_bool(out, !event->killed);
}

static void read_orderly(const struct field *field, json_object *value, void *member)
{
	*(bool *)member = value && !json_object_get_boolean(value);
}

static const struct field_type orderly_field = { .write = write_orderly, .read = read_orderly };

SHAPE(event, FIELD(event, id), FIELD_ENUM(event, kind, kind_names, OTHERWISE(EVENT_KINDS)),
      FIELD_TIME(event, began), FIELD_TIME(event, ended, OR_NULL), FIELD(event, holder),
      FIELD(event, keep_warm), FIELD_TIME(event, until), FIELD(event, sweep), FIELD(event, name),
      FIELD(event, by), FIELD(event, peer), FIELD_OF(event, killed, &orderly_field, AS("orderly")),
      FIELD(event, summary));

SHAPE(event_page, FIELD_LIST(event_page, events, event, ALWAYS), FIELD(event_page, next),
      FIELD(event_page, store_error));

bool event_matches(const struct event *event, const struct event_filter *filter)
{
	return event->began <= filter->until && (!event->ended || event->ended >= filter->since) &&
	       (!*filter->before || strcmp(event->id, filter->before) < 0);
}

uint64_t event_key(const struct event *event)
{
	const char *const parts[] = { kind_names[event->kind], event->holder, event->sweep,
				      event->by, event->peer };
	uint64_t key = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		key = 31 * key + text_hash(or_empty(parts[i]));
	return key;
}

static void describe(const struct event *event, struct text *text)
{
	if (event->kind == EVENT_PAUSE)
		text_addf(text, "paused by '%s'%s", or_empty(event->holder),
			  event->keep_warm ? ", with warm traffic kept" : "");
	else if (event->kind == EVENT_SWEEP && event->by)
		text_addf(text, "a sweep from %s", event->by);
	else if (event->kind == EVENT_SWEEP)
		text_addf(text, "sweep %s", or_empty(event->name ? event->name : event->sweep));
	else if (event->kind == EVENT_RESTART)
		text_add(text, event->killed ? "the daemon restarted without having been stopped"
					     : "the daemon restarted");
	else if (event->kind == EVENT_PEER_RESTART)
		text_addf(text, "the daemon at %s was stopped", or_empty(event->peer));
	else if (event->peer)
		text_addf(text, "a reload at %s changed what it serves", event->peer);
	else
		text_add(text, "the configuration was reloaded");
}

static uint64_t whole_milliseconds(uint64_t time)
{
	return time - time % MILLISECOND;
}

void event_name(struct event *event)
{
	auto_text struct text summary = { 0 };

	event->began = whole_milliseconds(event->began);
	snprintf(event->id, sizeof(event->id), "%011" PRIx64 "%08" PRIx64,
		 event->began / MILLISECOND, event_key(event) & UINT32_MAX);
	describe(event, &summary);
	string_set(&event->summary, summary.data);
}

/* A pause may be seen late to have run out. The wall clock may have been set back meanwhile. */
void event_end(struct event *event, uint64_t time)
{
	uint64_t ended = event->until ? MIN(time, event->until) : time;

	event->ended = MAX(event->began, whole_milliseconds(ended));
}

/* A pause runs on with no daemon. One that is gone before its time was resumed. */
uint64_t event_orphan_end(const struct event *event, uint64_t alive, uint64_t start)
{
	return event->until && event->until <= start ? event->until : alive;
}

static int newest_first(const void *a, const void *b)
{
	return strcmp(((const struct event *)b)->id, ((const struct event *)a)->id);
}

static void sort(event_list *list)
{
	if (list->count)
		qsort(list->item, list->count, sizeof(*list->item), newest_first);
}

void event_list_merge(event_list *list, event_list *stored)
{
	size_t known = list->count;

	sort(list);
	list_for_each(event, stored) {
		if (known && bsearch(event, list->item, known, sizeof(*event), newest_first))
			continue;
		*list_append(list) = *event;
		*event = (struct event){ 0 };
	}
	list_release(stored, event_free);
	sort(list);
}
