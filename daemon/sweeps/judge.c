#include "daemon/sweeps/judge.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/clock.h"

#define FEW_MESSAGES 10
#define RATE_TOLERANCE 0.02

/* What a sleeping sender gathers may fall on either side of a mark. */
#define GATHER_SECONDS 0.01

void judgement_note(struct judgement *judgement, const char *format, ...)
{
	char note[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	text_make_printable(note);
	json_append(judgement->notes, json_object_new_string(note));
}

static void check_payload(const struct evidence *evidence, struct judgement *judgement)
{
	uint64_t corrupt = evidence->end[ROLE_RX].run.count[COUNT_CORRUPT];

	if (corrupt)
		judgement_flag(judgement, FLAG_CORRUPT, "%" PRIu64 " messages had wrong bytes.",
			       corrupt);
	if (!mark_total(&evidence->end[ROLE_RX].window).count[COUNT_BYTES])
		judgement_note(judgement, "Nothing arrived%s%s.",
			       *evidence->finding.message ? ": " : "", evidence->finding.message);
}

static void check_sample_size(const struct evidence *evidence, struct judgement *judgement)
{
	uint64_t messages = mark_total(&evidence->end[ROLE_TX].window).count[COUNT_MESSAGES];

	if (messages < FEW_MESSAGES)
		judgement_flag(judgement, FLAG_FEW_MESSAGES,
			       "Only %" PRIu64 " whole messages were sent; make the trial longer.",
			       messages);
}

static void check_rate(const struct evidence *evidence, struct judgement *judgement)
{
	const struct settings *settings = &evidence->settings;
	double target = (double)settings->rate;
	double offered = 8 * evidence_per_second(evidence, ROLE_TX, COUNT_BYTES);
	double grain = MAX(8.0 * (double)(MIN(settings->size, 64 * KIB) * settings->streams),
			   GATHER_SECONDS * target);

	if (settings->rate != RATE_MAX &&
	    offered + grain / evidence_seconds(evidence, ROLE_TX) < (1 - RATE_TOLERANCE) * target)
		judgement_flag(judgement, FLAG_MISSED_RATE,
			       "The sender offered %s of the %s asked for.",
			       units_approximate(offered, "bit/s").text,
			       units_approximate(target, "bit/s").text);
}

/* Paced threads that sleep can share a CPU and be none the worse for it. */
static void check_seats(const struct evidence *evidence, struct judgement *judgement)
{
	const struct seating *seating = &evidence->seating;

	for_each_role(role) {
		for (unsigned int i = 0; i < seating->streams; i++) {
			struct seat seat = seating->seat[role][i];
			unsigned int threads = seating_count(seating, seat.cpu);

			if (seat.cpu == CPU_UNPINNED || threads == 1 ||
			    (!seat.spin && evidence->settings.rate != RATE_MAX))
				continue;
			judgement_flag(judgement, FLAG_SHARED_CORE,
				       "%u of the trial's threads shared CPU %d.", threads,
				       seat.cpu);
			return;
		}
	}
}

struct judgement judge(const struct evidence *evidence)
{
	struct judgement judgement = { .notes = json_new_array() };

	check_payload(evidence, &judgement);
	check_sample_size(evidence, &judgement);
	check_rate(evidence, &judgement);
	check_seats(evidence, &judgement);
	return judgement;
}
