#include "daemon/store/event_log.h"

#include "daemon/store/sql.h"

#define AFTER_ALL_IDS "g"

int event_log_save(struct store *store, const event_list *events, struct error *error)
{
	store_begin_writing(store);
	list_for_each(event, events)
		sql_run(store,
			"INSERT INTO events (id, began, ended, body) VALUES (?1, ?2, nullif(?3, "
			"0), ?4)"
			" ON CONFLICT (id) DO UPDATE SET began = ?2, ended = nullif(?3, 0), body = "
			"?4",
			SQL_VALUES(SQL_TEXT(event->id), SQL_INT(event->began),
				   SQL_INT(event->ended), SQL_SHAPED(event, event)));
	return store_conclude(store, 0, error);
}

static void read_all(struct rows rows, event_list *events)
{
	while (rows_next(&rows)) {
		struct event event;

		if (rows_read(&rows, 0, event, &event) && event.kind < EVENT_KINDS)
			*list_append(events) = event;
		else
			event_free(&event);
	}
}

int event_log_read_open(struct store *store, event_list *events, struct error *error)
{
	store_begin(store);
	read_all(sql_query(store, "SELECT body FROM events WHERE ended IS NULL", NULL), events);
	return store_conclude(store, 0, error);
}

int event_log_read_ended(struct store *store, const struct event_filter *filter, size_t limit,
			 event_list *events, struct error *error)
{
	store_begin(store);
	read_all(sql_query(store,
			   "SELECT body FROM events WHERE id < ? AND began <= ? AND ended >= ?"
			   " ORDER BY id DESC LIMIT ?",
			   SQL_VALUES(SQL_TEXT(*filter->before ? filter->before : AFTER_ALL_IDS),
				      SQL_INT(MIN(filter->until, INT64_MAX)),
				      SQL_INT(MIN(filter->since, INT64_MAX)), SQL_INT(limit))),
		 events);
	return store_conclude(store, 0, error);
}
