#include "results/trial.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

const char *const wire_names[WIRE_COUNT] = {
	[WIRE_LOCAL] = "local",
	[WIRE_CROSSED] = "crossed",
	[WIRE_UNKNOWN] = "unknown",
	[WIRE_NOT_CROSSED] = "not_crossed",
};

const char *const drop_place_names[DROP_PLACES] = {
	[DROP_SOCKET] = "socket_buffer", [DROP_RING] = "nic_ring",           [DROP_PORT] = "port",
	[DROP_QDISC] = "qdisc",          [DROP_UNEXPLAINED] = "unexplained",
};

const char *const bottleneck_names[BOTTLENECK_COUNT] = {
	[LIMITED_BY_UNKNOWN] = "unknown",
	[LIMITED_BY_TARGET_RATE] = "target_rate",
	[LIMITED_BY_WIRE] = "wire",
	[LIMITED_BY_GPU] = "gpu",
	[LIMITED_BY_PCIE] = "pcie",
	[LIMITED_BY_RECEIVER_CPU] = "receiver_cpu",
	[LIMITED_BY_SENDER_CPU] = "sender_cpu",
	[LIMITED_BY_WINDOW] = "window",
	[LIMITED_BY_RECEIVER_NIC] = "receiver_nic",
};

const char *const polling_names[POLLING_COUNT] = { "sleep", "spin", "mixed" };

struct trial trial_make(uint64_t started)
{
	return (struct trial){
		.started = started, .seconds = NAN, .window_seconds = NAN, .wire = WIRE_UNKNOWN
	};
}

struct trial trial_make_failed(uint64_t started, const char *error)
{
	struct trial trial = trial_make(started);

	trial.status = STATUS_FAILED;
	trial.error = must_strdup(error);
	return trial;
}

struct trials trials_make_failed(size_t count, uint64_t started, const char *error, bool declined)
{
	struct trials trials = { 0 };

	while (trials.count < count) {
		struct trial *trial = list_append(&trials);

		*trial = trial_make_failed(started, error);
		trial->declined = declined;
	}
	return trials;
}

void trial_note(struct trial *trial, unsigned int cause, const char *format, ...)
{
	char text[ERROR_MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	notes_add(&trial->notes, cause, text);
	if (cause < FLAG_COUNT)
		trial->flags |= 1U << cause;
	trial->status = MAX(trial->status, flags_status(trial->flags));
}

void trials_free(struct trials *trials)
{
	list_release(trials, trial_free);
}

bool port_name_equal(const struct port_name *a, const struct port_name *b)
{
	return !strcmp(or_empty(a->host), or_empty(b->host)) &&
	       !strcmp(or_empty(a->netns), or_empty(b->netns)) &&
	       !strcmp(or_empty(a->device), or_empty(b->device));
}
