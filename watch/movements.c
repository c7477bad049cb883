#include "watch/movements.h"

#include <math.h>

/* Enough to reach back to the start of all but the slowest detections. */
#define MAX_MOVEMENTS 256
#define REMEMBERED (10 * MINUTE)

#define MAX_BESIDE 32

static const struct {
	enum port_counter first;
	unsigned int count;
} telling_counters[] = {
	{ PORT_CRC_ERRORS, 1 },
	{ PORT_SYMBOL_ERRORS, 1 },
	{ PORT_FEC_UNCORRECTABLE_BLOCKS, 1 },
	{ PORT_RX_DISCARDS, 1 },
	{ PORT_TX_DISCARDS, 1 },
	{ PORT_OUT_OF_BUFFER, 1 },
	{ PORT_QDISC_DROPS, 1 },
	{ PORT_LINK_DOWNS, 1 },
	{ PORT_PCIE_ERRORS, 1 },
	{ PORT_RX_PAUSE, 1 + PRIORITIES },
	{ PORT_TX_PAUSE, 1 + PRIORITIES },
	{ PORT_ALLOWANCE, ALLOWANCES },
};

static void forget_old(struct movements *movements, uint64_t now)
{
	size_t old = movements->count >= MAX_MOVEMENTS ? MAX_MOVEMENTS / 4 : 0;

	while (old < movements->count && movements->item[old].time + REMEMBERED < now)
		old++;
	if (!old)
		return;
	for (size_t i = 0; i < old; i++)
		beside_free(&movements->item[i].beside);
	movements->count -= old;
	memmove(movements->item, movements->item + old, movements->count * sizeof(struct movement));
}

static struct beside *add(struct movements *movements, uint64_t now, const char *what,
			  const struct port *port)
{
	struct movement *movement;

	forget_old(movements, now);
	movement = list_append(movements);
	*movement = (struct movement){ now, { .cpu = -1, .rise = NAN } };
	text_copy(movement->beside.what, sizeof(movement->beside.what), what);
	if (port) {
		text_copy(movement->beside.device, sizeof(movement->beside.device), port->device);
		movement->beside.host = string_copy(port->host);
	}
	return &movement->beside;
}

void movements_add_rise(struct movements *movements, uint64_t now, const char *what,
			const struct port *port, double rise)
{
	if (rise > 0)
		add(movements, now, what, port)->rise = rise;
}

void movements_add_change(struct movements *movements, uint64_t now, const char *what,
			  const struct port *port, const char *before, const char *after)
{
	struct beside *change = add(movements, now, what, port);

	change->before = string_copy(before);
	change->after = string_copy(after);
}

void movements_add_busy_core(struct movements *movements, uint64_t now, int cpu, double seconds)
{
	struct beside *core = add(movements, now, "other_tasks_seconds", NULL);

	core->cpu = cpu;
	core->rise = seconds;
}

/* A fact that is unknown for a moment has not changed. */
static void compare_words(struct movements *movements, uint64_t now, const char *what,
			  const struct port *port, const char *before, const char *after)
{
	if (before && after && *before && *after && strcmp(before, after) != 0)
		movements_add_change(movements, now, what, port, before, after);
}

static void compare_numbers(struct movements *movements, uint64_t now, const char *what,
			    const struct port *port, uint64_t before, uint64_t after)
{
	auto_text struct text from = { 0 }, to = { 0 };

	if (!before || !after || before == after)
		return;
	text_add_u64(&from, before);
	text_add_u64(&to, after);
	movements_add_change(movements, now, what, port, from.data, to.data);
}

void movements_add_port(struct movements *movements, uint64_t now, const struct port *before,
			const struct port *after)
{
	for (size_t i = 0; i < ARRAY_SIZE(telling_counters); i++) {
		enum port_counter first = telling_counters[i].first;

		movements_add_rise(movements, now, port_counter_name(first).name, after,
				   port_rise(before, after, first, telling_counters[i].count));
	}
	compare_words(movements, now, "link", after, before->up ? "up" : "down",
		      after->up ? "up" : "down");
	compare_words(movements, now, "fec", after, fec_mode_name(before->fec),
		      fec_mode_name(after->fec));
	compare_words(movements, now, "firmware", after, before->firmware, after->firmware);
	compare_numbers(movements, now, "speed_bps", after, before->speed, after->speed);
	compare_numbers(movements, now, "lanes", after, before->lanes, after->lanes);
	compare_numbers(movements, now, "mtu", after, before->mtu, after->mtu);
}

static bool is_of_the_same(const struct beside *a, const struct beside *b)
{
	return !strcmp(a->what, b->what) && !strcmp(a->device, b->device) && a->cpu == b->cpu &&
	       !strcmp(or_empty(a->host), or_empty(b->host));
}

/* Of a fact, the first change is the one that may explain the start. */
static void merge(beside_list *list, const struct beside *beside)
{
	list_for_each(known, list) {
		if (is_of_the_same(known, beside)) {
			known->rise += beside->rise;
			return;
		}
	}
	if (list->count < MAX_BESIDE)
		struct_copy(beside, list_append(list), beside);
}

void movements_collect(const struct movements *movements, uint64_t since, uint64_t until,
		       beside_list *list)
{
	list_for_each(movement, movements)
		if (movement->time > since && movement->time <= until)
			merge(list, &movement->beside);
}

void movements_free(struct movements *movements)
{
	list_for_each(movement, movements)
		beside_free(&movement->beside);
	free(movements->item);
	*movements = (struct movements){ 0 };
}

double beside_rise(const beside_list *list, const char *what)
{
	double rise = 0;

	list_for_each(beside, list)
		if (!strcmp(beside->what, what) && !isnan(beside->rise))
			rise += beside->rise;
	return rise;
}
