#include "transports/echo.h"

/* How many intervals a request may be put off for the sake of its spacing. */
#define LONGEST_DELAY 19

static struct echo *echo_at(struct echoes *echoes, unsigned int index)
{
	return &echoes->ring[(echoes->oldest + index) % echoes->room];
}

static void retire(struct echoes *echoes, unsigned int count, unsigned int unanswered)
{
	echoes->outstanding -= count;
	/* Starting over keeps a quiet stream within the ring's first page. */
	echoes->oldest = echoes->outstanding ? (echoes->oldest + count) % echoes->room : 0;
	counter_add(&echoes->score->tally.count[COUNT_UNANSWERED], unanswered);
}

bool echoes_wanted(struct echoes *echoes, uint64_t sequence, uint64_t now)
{
	if (now < echoes->due || echoes->interval == NEVER)
		return false;
	if (sequence < echoes->earliest && now < echoes->due + LONGEST_DELAY * echoes->interval)
		return false;
	while (echoes->outstanding && echo_at(echoes, 0)->asked + ECHO_PATIENCE < now)
		retire(echoes, 1, 1);
	/* A ping-pong waits only after a request, so it must always have room for one. */
	if (!echoes->interval && echoes->outstanding == echoes->room)
		retire(echoes, 1, 1);
	return echoes->outstanding < echoes->room;
}

void echoes_give_up(struct echoes *echoes, bool but_last)
{
	unsigned int count = echoes->outstanding - (but_last && echoes->outstanding);

	retire(echoes, count, count);
}

void echoes_asked(struct echoes *echoes, uint64_t sequence, uint64_t now)
{
	*echo_at(echoes, echoes->outstanding++) = (struct echo){ sequence, now };
	/* A request that is a little late does not put off the next. */
	echoes->due = now + echoes->interval - MIN(now - echoes->due, echoes->interval / 2);
	echoes->earliest = sequence + echoes->spacing;
}

uint64_t echoes_answered(struct echoes *echoes, uint64_t sequence, uint64_t now)
{
	unsigned int index = 0;
	uint64_t asked;

	while (index < echoes->outstanding && echo_at(echoes, index)->sequence < sequence)
		index++;
	if (index == echoes->outstanding || echo_at(echoes, index)->sequence != sequence)
		return 0;
	asked = echo_at(echoes, index)->asked;
	retire(echoes, index + 1, index);
	return MAX(now - asked, 1);
}
