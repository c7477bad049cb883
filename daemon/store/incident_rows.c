#include "daemon/store/incident_rows.h"

#include "daemon/store/sql.h"

static void save_incident(struct store *store, const struct incident *incident)
{
	const struct subject *subject = &incident->subject;

	sql_run(store,
		"INSERT INTO incidents (id, kind, path, peer, device, began, ended, body)"
		" VALUES (?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, 0), ?8)"
		" ON CONFLICT (id) DO UPDATE SET ended = nullif(?7, 0), body = ?8",
		SQL_VALUES(SQL_TEXT(incident->id), SQL_TEXT(incident_kind_names[incident->kind]),
			   SQL_TEXT(or_empty(subject->path)), SQL_TEXT(or_empty(subject->peer)),
			   SQL_TEXT(or_empty(subject->device)), SQL_INT(incident->began),
			   SQL_INT(incident->ended), SQL_SHAPED(incident, incident)));
}

int incident_rows_save(struct store *store, const incident_list *incidents,
		       const struct pairs *levels, struct error *error)
{
	store_begin_writing(store);
	list_for_each(incident, incidents)
		save_incident(store, incident);
	list_for_each(level, levels)
		sql_run(store, "REPLACE INTO levels VALUES (?, ?, ?)",
			SQL_VALUES(SQL_TEXT(level->name), SQL_INT(clock_read(CLOCK_REALTIME)),
				   SQL_TEXT(level->value)));
	return store_conclude(store, 0, error);
}

/* The conditions are those of incident_matches(). "~" comes after every id. */
static struct rows select_rows(struct store *store, const struct incident_filter *filter,
			       size_t limit)
{
	return sql_query(
		store,
		"SELECT body FROM incidents WHERE id < ?1 AND id = ifnull(?2, id)"
		" AND kind = ifnull(?3, kind) AND path = ifnull(?4, path) AND peer = ifnull(?5, "
		"peer)"
		" AND device = ifnull(?6, device) AND iif(ended IS NULL, ?7, ?8 AND ended >= ?9)"
		" AND began <= ?10 AND (NOT ?12 OR instr(body, '\"faults\":'))"
		" ORDER BY id DESC LIMIT ?11",
		SQL_VALUES(SQL_TEXT(filter->before ? filter->before : "~"), SQL_TEXT(filter->id),
			   SQL_TEXT(filter->kind), SQL_TEXT(filter->path), SQL_TEXT(filter->peer),
			   SQL_TEXT(filter->device), SQL_INT(!filter->only_ended),
			   SQL_INT(!filter->only_open), SQL_INT(MIN(filter->since, INT64_MAX)),
			   SQL_INT(MIN(filter->until, INT64_MAX)), SQL_INT(limit),
			   SQL_INT(filter->with_fault)));
}

int incident_rows_select(struct store *store, const struct incident_filter *filter, size_t limit,
			 incident_list *found, struct error *error)
{
	store_begin(store);
	for (struct rows rows = select_rows(store, filter, limit); rows_next(&rows);) {
		struct incident incident;

		/* A kind that is not known is a later release's. */
		if (rows_read(&rows, 0, incident, &incident) && incident.kind < INCIDENT_KINDS)
			*list_append(found) = incident;
		else
			incident_free(&incident);
	}
	return store_conclude(store, 0, error);
}

int incident_rows_read_levels(struct store *store, struct pairs *levels, struct error *error)
{
	store_begin(store);
	for (struct rows rows = sql_query(store, "SELECT subject, body FROM levels", NULL);
	     rows_next(&rows);)
		*list_append(levels) = (struct pair){ must_strdup(rows_text(&rows, 0)),
						      must_strdup(rows_text(&rows, 1)) };
	return store_conclude(store, 0, error);
}
