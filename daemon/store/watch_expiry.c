#include "daemon/store/watch_expiry.h"

#include "daemon/store/blocks.h"
#include "daemon/store/sql.h"

#define EXPIRED_AT_ONCE 500

#define DELETE_SOME(table, condition)                                                              \
	"DELETE FROM " table " WHERE rowid IN (SELECT rowid FROM " table " WHERE " condition       \
	" LIMIT ?2)"

bool watch_expire(struct store *store, uint64_t cutoff, uint64_t now)
{
	static const char *const deletions[] = {
		DELETE_SOME("incidents", "ended > 0 AND ended < ?1"),
		DELETE_SOME("events", "began < ?1 AND ended > 0 AND ended < ?1"),
		DELETE_SOME("levels", "saved < ?1"),
	};
	int64_t budget = EXPIRED_AT_ONCE;
	bool more;

	store_begin_writing(store);
	for (size_t i = 0; i < ARRAY_SIZE(deletions); i++) {
		sql_run(store, deletions[i], SQL_VALUES(SQL_INT(cutoff), SQL_INT(budget)));
		budget -= sql_run(store, "SELECT changes()", NULL);
	}
	more = blocks_expire(store, cutoff, budget) == budget || blocks_thin(store, now);
	return !store_end(store) && more;
}
