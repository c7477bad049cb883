#include "daemon/store/blocks.h"

#include "daemon/store/sql.h"

#define SECONDS_KEPT (HOUR + 5 * MINUTE)
#define MINUTES_KEPT (7 * DAY)

/* Whole steps of the coarsest tier, so that none of those is shared with the seconds that stay. */
#define AROUND_INCIDENT (5 * MINUTE)

/* For each subject. An incident takes 20. */
#define MAX_INCIDENT_BLOCKS 300

#define THINNED_AT_ONCE 8

/* A row of the table timeseries. */
struct stored_series {
	int64_t number;
	enum timeseries_kind kind;
};

static struct stored_series look_up(struct store *store, const struct timeseries_key *key)
{
	int64_t number = sql_run(
		store, "SELECT number FROM timeseries WHERE kind = ? AND name = ? AND scope = ?",
		SQL_VALUES(SQL_INT(key->kind), SQL_TEXT(key->name), SQL_TEXT(key->scope)));

	return (struct stored_series){ number, key->kind };
}

static void write_block(struct store *store, struct stored_series series, const struct block *block)
{
	auto_text struct text bytes = { 0 };

	block_encode(block, &bytes);
	sql_run(store, "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)",
		SQL_VALUES(SQL_INT(block->tier), SQL_INT(block->start), SQL_INT(series.number),
			   SQL_INT(block->tag), SQL_BLOB(bytes.data, bytes.length)));
}

void blocks_save(struct store *store, const struct timeseries_key *key, const struct blocks *blocks)
{
	struct stored_series series = look_up(store, key);
	uint64_t until = 0;

	if (!series.number) {
		sql_run(store, "INSERT INTO timeseries VALUES (NULL, ?, ?, ?, 0)",
			SQL_VALUES(SQL_INT(key->kind), SQL_TEXT(key->name), SQL_TEXT(key->scope)));
		series = look_up(store, key);
	}
	list_for_each(block, blocks) {
		write_block(store, series, block);
		/* Beyond any block that it is thinned into, and written only once a day. */
		until = MAX(until, (block->start / DAY + 2) * DAY);
	}
	sql_run(store, "UPDATE timeseries SET until = ?1 WHERE number = ?2 AND until < ?1",
		SQL_VALUES(SQL_INT(until), SQL_INT(series.number)));
}

/* Goes from one start to the next, so that the cost does not grow with the number of subjects. */
#define WITH_STARTS                                                                                \
	"WITH RECURSIVE starts (at) AS"                                                            \
	" (SELECT min(start) FROM blocks WHERE tier = ?1 AND start >= ?3"                          \
	" UNION ALL SELECT (SELECT min(start) FROM blocks WHERE tier = ?1 AND start > at)"         \
	" FROM starts WHERE at < ?4) "
#define AT_THOSE_STARTS                                                                            \
	" WHERE tier = ?1 AND timeseries = ?2 AND start IN (SELECT at FROM starts WHERE at < ?4)"

/* Those that overlap @window. */
static struct rows query_blocks(struct store *store, const char *sql, struct stored_series series,
				enum tier tier, struct time_window window)
{
	return sql_query(store, sql,
			 SQL_VALUES(SQL_INT(tier), SQL_INT(series.number),
				    SQL_INT(window.since - window.since % tier_span(tier)),
				    SQL_INT(MIN(window.until, INT64_MAX))));
}

static bool is_among(const struct block *block, const struct block *others, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (others[i].start == block->start && others[i].tag == block->tag)
			return true;
	return false;
}

/* Passes over those of which one of the first @copies of @blocks is a copy. */
static void read_tier(struct store *store, struct stored_series series, enum tier tier,
		      struct time_window window, struct blocks *blocks, size_t copies)
{
	auto_rows struct rows rows = query_blocks(
		store, WITH_STARTS "SELECT start, tag, steps FROM blocks" AT_THOSE_STARTS, series,
		tier, window);

	while (rows_next(&rows)) {
		struct block block = { series.kind,
				       tier,
				       (uint64_t)rows_int(&rows, 0),
				       (uint32_t)rows_int(&rows, 1),
				       { 0 } };
		size_t length;
		const uint8_t *bytes = rows_blob(&rows, 2, &length);

		if (is_among(&block, blocks->item, copies))
			continue;
		if (block_decode(&block, bytes, length))
			*list_append(blocks) = block;
		else
			store_note_damage(store, "steps");
	}
}

bool blocks_read(struct store *store, const struct timeseries_key *key, struct time_window window,
		 struct blocks *blocks)
{
	struct stored_series series = look_up(store, key);
	size_t copies = blocks->count;

	for (enum tier tier = 0; tier < TIER_COUNT && series.number; tier++)
		read_tier(store, series, tier, window, blocks, copies);
	return series.number;
}

void blocks_list_scopes(struct store *store, const struct timeseries_key *key, struct names *scopes)
{
	auto_rows struct rows rows =
		sql_query(store, "SELECT scope FROM timeseries WHERE kind = ? AND name = ?",
			  SQL_VALUES(SQL_INT(key->kind), SQL_TEXT(key->name)));

	while (rows_next(&rows))
		names_add(scopes, rows_text(&rows, 0));
}

static void take_out(struct store *store, struct stored_series series, enum tier tier,
		     struct time_window window, struct blocks *blocks)
{
	struct rows deletion;

	read_tier(store, series, tier, window, blocks, 0);
	deletion = query_blocks(store, WITH_STARTS "DELETE FROM blocks" AT_THOSE_STARTS, series,
				tier, window);
	rows_next(&deletion);
}

/* Of the path, or on the port: from at least five minutes before its start to ten after. */
static bool is_near_an_incident(struct store *store, struct stored_series series, uint64_t start)
{
	int64_t aligned = (int64_t)(start - start % AROUND_INCIDENT);

	return sql_run(store,
		       "SELECT 1 FROM timeseries AS t, incidents WHERE t.number = ?1"
		       " AND began >= ?2 - 2 * ?3 AND began < ?2 + 2 * ?3"
		       " AND (t.kind = ?4 AND path = name AND peer = scope"
		       " OR t.kind = ?5 AND device = name)",
		       SQL_VALUES(SQL_INT(series.number), SQL_INT(aligned),
				  SQL_INT(AROUND_INCIDENT), SQL_INT(TIMESERIES_PATH),
				  SQL_INT(TIMESERIES_PORT)));
}

/* Moves those that are near an incident from @blocks to their own tier. Returns whether any were.
 */
static bool spare_incidents(struct store *store, struct stored_series series, struct blocks *blocks)
{
	bool spared = false;

	list_for_each(block, blocks) {
		if (!is_near_an_incident(store, series, block->start))
			continue;
		block->tier = TIER_INCIDENTS;
		write_block(store, series, block);
		block_free(block);
		spared = true;
	}
	return spared;
}

/* Merges into one block of @coarser what @tier has around @time. True if it has spared any. */
static bool thin(struct store *store, struct stored_series series, enum tier tier,
		 enum tier coarser, uint64_t time)
{
	struct block coarse = { series.kind, coarser, time - time % tier_span(coarser), 0, { 0 } };
	struct time_window span = { coarse.start, coarse.start + tier_span(coarser) };
	struct blocks blocks = { 0 };
	bool spared;

	take_out(store, series, tier, span, &blocks);
	spared = tier == TIER_SECONDS && spare_incidents(store, series, &blocks);
	take_out(store, series, coarser, span, &blocks);
	block_absorb(&coarse, &blocks);
	write_block(store, series, &coarse);
	block_free(&coarse);
	blocks_free(&blocks);
	return spared;
}

static void limit_incident_blocks(struct store *store, struct stored_series series)
{
	for (uint64_t start;
	     (start = (uint64_t)sql_run(store,
					"SELECT start FROM blocks WHERE tier = ? AND timeseries = ?"
					" ORDER BY start DESC LIMIT 1 OFFSET ?",
					SQL_VALUES(SQL_INT(TIER_INCIDENTS), SQL_INT(series.number),
						   SQL_INT(MAX_INCIDENT_BLOCKS))));)
		thin(store, series, TIER_INCIDENTS, TIER_MINUTES, start);
}

/* Waits until all of a coarser block is older than @kept, so that it is written only once. */
static bool thin_oldest(struct store *store, enum tier tier, enum tier coarser, uint64_t kept,
			uint64_t now)
{
	uint64_t aged = now - MIN(now, kept), start;
	auto_rows struct rows oldest =
		sql_query(store,
			  "SELECT number, kind, start FROM blocks CROSS JOIN timeseries"
			  " ON timeseries = number WHERE tier = ? AND start >= 0 AND start < ?"
			  " AND kind BETWEEN 0 AND ? ORDER BY start LIMIT 1",
			  SQL_VALUES(SQL_INT(tier), SQL_INT(aged - aged % tier_span(coarser)),
				     SQL_INT(TIMESERIES_CORE)));
	struct stored_series series;

	if (!rows_next(&oldest))
		return false;
	series = (struct stored_series){ rows_int(&oldest, 0), rows_int(&oldest, 1) };
	start = (uint64_t)rows_int(&oldest, 2);
	rows_close(&oldest);
	if (thin(store, series, tier, coarser, start))
		limit_incident_blocks(store, series);
	return true;
}

bool blocks_thin(struct store *store, uint64_t now)
{
	for (int i = 0; i < THINNED_AT_ONCE; i++)
		if (!thin_oldest(store, TIER_SECONDS, TIER_MINUTES, SECONDS_KEPT, now) &&
		    !thin_oldest(store, TIER_MINUTES, TIER_FIVE_MINUTES, MINUTES_KEPT, now))
			return false;
	return true;
}

int64_t blocks_expire(struct store *store, uint64_t cutoff, int64_t limit)
{
	int64_t removed = 0;

	for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
		sql_run(store,
			"DELETE FROM blocks WHERE rowid IN (SELECT rowid FROM blocks WHERE tier = ?"
			" AND start < ? LIMIT ?)",
			SQL_VALUES(SQL_INT(tier), SQL_INT(cutoff - MIN(cutoff, tier_span(tier))),
				   SQL_INT(limit - removed)));
		removed += sql_run(store, "SELECT changes()", NULL);
	}
	if (removed < limit)
		sql_run(store, "DELETE FROM timeseries WHERE until < ?",
			SQL_VALUES(SQL_INT(cutoff)));
	return removed;
}
