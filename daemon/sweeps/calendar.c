#include "daemon/sweeps/calendar.h"

#include "common/clock.h"

/* Hosts that come back from one power cut must not make up for it at one moment. */
#define SPREAD_OF_MISSED (5 * MINUTE)

/* A sweep that was put at night has no business in the day. */
#define LATEST_DAILY HOUR

static uint64_t phase(const struct schedule_config *schedule, const char *host, uint64_t period)
{
	auto_text struct text name = { 0 };

	text_addf(&name, "%s %s", host, schedule->name);
	return text_hash(name.data) % period;
}

/* mktime() knows what becomes of a time that summer time skips or repeats. */
static uint64_t next_daily(uint64_t at, uint64_t after)
{
	time_t seconds = (time_t)(after / SECOND);
	struct tm today = { 0 };

	localtime_r(&seconds, &today);
	for (int days = 0;; days++) {
		struct tm day = { .tm_year = today.tm_year,
				  .tm_mon = today.tm_mon,
				  .tm_mday = today.tm_mday + days,
				  .tm_hour = (int)(at / HOUR),
				  .tm_min = (int)(at % HOUR / MINUTE),
				  .tm_sec = (int)(at % MINUTE / SECOND),
				  .tm_isdst = -1 };
		time_t moment = mktime(&day);

		if (moment > seconds || days > 2)
			return (uint64_t)moment * SECOND;
	}
}

uint64_t calendar_next(const struct schedule_config *schedule, const char *host, uint64_t after)
{
	uint64_t period = schedule->every;

	if (period)
		return after + period - (after + period - phase(schedule, host, period)) % period;
	return schedule->at == NEVER ? NEVER : next_daily(schedule->at, after);
}

uint64_t calendar_resume(const struct schedule_config *schedule, const char *host, uint64_t fired,
			 uint64_t now)
{
	uint64_t next = calendar_next(schedule, host, now), soon;

	if (!fired || calendar_next(schedule, host, fired) > now)
		return next;
	if (!schedule->every)
		return calendar_next(schedule, host, MAX(fired, now - LATEST_DAILY));
	soon = now + phase(schedule, host, MIN(schedule->every, SPREAD_OF_MISSED));
	return MIN(soon, next);
}
