#include "daemon/monitor/source.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"

/* One sample may be missed, and the next be late. */
#define STALE_AFTER_INTERVALS 3
#define STALE_AT_THE_EARLIEST (3 * SECOND)

void source_worked(struct source *source, const char *name)
{
	if (source->failing)
		log_daemon(LOG_NOTICE, "%s can be read again", name);
	source->failing = false;
	source->sampled = clock_now();
}

void source_failed(struct source *source, const char *name, const char *cause)
{
	if (!source->failing)
		log_daemon(LOG_WARNING, "%s: %s", name, cause);
	source->failing = true;
	text_copy_printable(source->cause, sizeof(source->cause), cause);
	source->errors++;
}

bool source_is_fresh(const struct source *source, uint64_t interval)
{
	return source->sampled &&
	       clock_now() - MAX(source->sampled, source->excused) <
		       MAX(STALE_AFTER_INTERVALS * interval, STALE_AT_THE_EARLIEST);
}
