#include "daemon/sweeps/joint_trial.h"

/* Of a trial that is to start at the same time as other sweeps'. */
#define LATEST_START (250 * MILLISECOND)

/* The cells that one host sends. */
struct trial_part {
	struct joint_trial *joint;
	char sender[HOST_SIZE]; /* empty for this host */
	size_t count, cell[MAX_TOGETHER];
	enum { PART_PREPARING, PART_READY, PART_OVER } state;
	struct far_trial far;
};

#define for_each_part(part, joint)                                                                 \
	for (struct trial_part * (part) = (joint)->parts;                                          \
	     (part) < (joint)->parts + (joint)->part_count; (part)++)

static struct trial_part *provide_part(struct joint_trial *joint, const char *sender)
{
	struct trial_part *added = &joint->parts[joint->part_count];

	for_each_part(part, joint)
		if (!strcmp(part->sender, sender))
			return part;
	joint->part_count++;
	added->joint = joint;
	text_copy(added->sender, sizeof(added->sender), sender);
	return added;
}

static bool all_parts_are(const struct joint_trial *joint, unsigned int state)
{
	for_each_part(part, joint)
		if (part->state != state)
			return false;
	return true;
}

static void conclude(struct timer *timer)
{
	struct joint_trial *joint = container_of(timer, struct joint_trial, timer);
	struct trials trials = { 0 };

	if (!joint->cancelled && *joint->failure.message) {
		trials = trials_make_failed(joint->trials.count, clock_read(CLOCK_REALTIME),
					    joint->failure.message, joint->declined);
	} else if (!joint->cancelled) {
		trials = joint->trials;
		joint->trials = (struct trials){ 0 };
	}
	joint_trial_abandon(joint);
	joint->done(joint, trials);
}

static void conclude_if_over(struct joint_trial *joint)
{
	if (all_parts_are(joint, PART_OVER))
		timer_set(&joint->timer, 0, conclude);
}

/* Our own part takes a moment to stop, and then reports. */
static void stop_parts(struct joint_trial *joint)
{
	timer_cancel(&joint->timer);
	for_each_part(part, joint) {
		if (!*part->sender && joint->own.count) {
			trial_runner_cancel(&joint->own);
			continue;
		}
		far_trial_abandon(&part->far);
		part->state = PART_OVER;
	}
	conclude_if_over(joint);
}

static void fail(struct joint_trial *joint, const char *cause, bool declined)
{
	if (!*joint->failure.message) {
		error_format(&joint->failure, "%s", cause);
		joint->declined = declined;
	}
	stop_parts(joint);
}

static void take_part(struct trial_part *part, struct trials trials)
{
	struct joint_trial *joint = part->joint;

	part->state = PART_OVER;
	for (size_t i = 0; i < trials.count; i++)
		joint->trials.item[part->cell[i]] = trials.item[i];
	if (trials.count && trials.item->error)
		fail(joint, trials.item->error, trials.item->declined);
	free(trials.item);
	conclude_if_over(joint);
}

static void start_traffic(struct timer *timer)
{
	struct joint_trial *joint = container_of(timer, struct joint_trial, timer);

	for_each_part(part, joint) {
		if (*part->sender)
			far_trial_go(&part->far);
		else
			trial_runner_go(&joint->own);
	}
}

static void note_ready(struct trial_part *part)
{
	struct joint_trial *joint = part->joint;
	uint64_t now = clock_now();
	struct error late;

	part->state = PART_READY;
	if (!all_parts_are(joint, PART_READY))
		return;
	if (!joint->start_at || now <= joint->start_at + LATEST_START) {
		timer_set(&joint->timer, joint->start_at - MIN(now, joint->start_at),
			  start_traffic);
		return;
	}
	error_format(&late, "ready %s after start_in, and so not with the others",
		     units_approximate(clock_seconds(now - joint->start_at), "s").text);
	fail(joint, late.message, false);
}

static void on_own_ready(struct trial_runner *own)
{
	note_ready(provide_part(container_of(own, struct joint_trial, own), ""));
}

static void on_own_done(struct trial_runner *own, struct trials trials)
{
	take_part(provide_part(container_of(own, struct joint_trial, own), ""), trials);
}

static void on_far_ready(struct far_trial *far)
{
	note_ready(container_of(far, struct trial_part, far));
}

static void on_far_done(struct far_trial *far, struct trials trials)
{
	take_part(container_of(far, struct trial_part, far), trials);
}

static void start_own_part(struct trial_part *part, const struct trial_spec *specs)
{
	struct trial_runner *own = &part->joint->own;
	struct trial_spec chosen[MAX_TOGETHER];

	for (size_t i = 0; i < part->count; i++)
		chosen[i] = specs[part->cell[i]];
	own->opposed = part->joint->part_count > 1;
	own->ready = on_own_ready;
	own->done = on_own_done;
	trial_runner_start(own, chosen, part->count);
}

static int start_far_part(struct trial_part *part, const struct planned_cell *cells,
			  const struct trial_spec *specs, struct error *error)
{
	const struct trial_runner *own = &part->joint->own;
	struct trial_order order = { .warmup_ns = own->warmup,
				     .duration_ns = own->duration,
				     .eager = own->eager,
				     .opposed = cells->duplex };

	text_copy(order.party, sizeof(order.party), own->party);
	for (size_t i = 0; i < part->count; i++) {
		const struct planned_cell *cell = &cells[part->cell[i]];
		struct ordered_path *path = list_append(&order.paths);

		text_copy(path->path, sizeof(path->path), cell->path);
		text_copy(path->transport, sizeof(path->transport),
			  transports[cell->transport].name);
		path->settings = settings_to_json(&specs[part->cell[i]].settings, cell->transport);
	}
	part->far =
		(struct far_trial){ .host = own->host, .ready = on_far_ready, .done = on_far_done };
	return far_trial_start(&part->far, part->sender, order, error);
}

void joint_trial_start(struct joint_trial *joint, const struct planned_cell *cells,
		       const struct trial_spec *specs, size_t count)
{
	struct error error;

	joint->parts = must_calloc(count, sizeof(*joint->parts));
	joint->trials = (struct trials){ count, must_calloc(count, sizeof(struct trial)) };
	joint->cancelled = false;
	joint->failure = (struct error){ 0 };
	for (size_t i = 0; i < count; i++) {
		struct trial_part *part = provide_part(joint, specs[i].path ? "" : cells[i].peer);

		part->cell[part->count++] = i;
	}
	for_each_part(part, joint) {
		if (!*part->sender) {
			start_own_part(part, specs);
		} else if (start_far_part(part, cells, specs, &error) < 0) {
			fail(joint, error.message, true);
			return;
		}
	}
}

void joint_trial_cancel(struct joint_trial *joint)
{
	joint->cancelled = true;
	stop_parts(joint);
}

void joint_trial_abandon(struct joint_trial *joint)
{
	timer_cancel(&joint->timer);
	trial_runner_abandon(&joint->own);
	for_each_part(part, joint)
		far_trial_abandon(&part->far);
	trials_free(&joint->trials);
	free(joint->parts);
	joint->parts = NULL;
	joint->part_count = 0;
}

bool joint_trial_has_ordered(const struct joint_trial *joint, const char *id, const char *caller)
{
	for_each_part(part, joint)
		if (far_trial_is(&part->far, id, caller))
			return true;
	return false;
}
