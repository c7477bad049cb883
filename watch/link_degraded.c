#include "watch/link_degraded.h"

#include <math.h>

static const struct persistence_rule rule = { 3 * SECOND, 3 * SECOND };

/* What to hold @now against. @wanted is 0 if only the past can tell. */
static uint64_t expect(struct capacity_level *level, uint64_t now, uint64_t wanted, bool accepting)
{
	level->best = MAX(level->best, now);
	wanted = wanted ? wanted : level->best;
	if (accepting || (level->accepted && now > level->accepted))
		level->accepted = now < wanted ? now : 0;
	return level->accepted ? MIN(level->accepted, wanted) : wanted;
}

/* Zero if either is unknown. */
static struct pcie_link both_can_do(const struct link_interval *interval)
{
	return (struct pcie_link){ fmin(interval->pcie_best.transfers,
					interval->pcie_slot.transfers),
				   MIN(interval->pcie_best.width, interval->pcie_slot.width) };
}

static void add_bad(struct link_degraded *degraded, const struct link_interval *interval,
		    uint64_t left, uint64_t expected, enum blame blame)
{
	persistence_add_bad(&degraded->persistence, &rule, interval->from, interval->to,
			    &degraded->finding);
	degraded->finding.value = (double)left;
	degraded->finding.usual = (double)expected;
	degraded->finding.blame = blame;
	degraded->finding.cause = degraded->cause.data;
}

static void describe_line(struct link_degraded *degraded, const struct link_interval *interval,
			  bool configured)
{
	text_clear(&degraded->cause);
	if (interval->lanes && interval->lanes < degraded->levels.lanes)
		text_addf(&degraded->cause, "on %u of its %u lanes", interval->lanes,
			  degraded->levels.lanes);
	else
		text_add(&degraded->cause,
			 configured ? "below its link_speed" : "slower than before");
	if (interval->sdr && interval->speed == degraded->levels.line.best)
		text_add(&degraded->cause, ", unless the kernel is too old to know its speed");
}

static void describe_pcie(struct link_degraded *degraded, const struct link_interval *interval)
{
	struct pcie_link most = both_can_do(interval);

	text_clear(&degraded->cause);
	text_addf(&degraded->cause, "PCIe at Gen%u x%u, ", pcie_generation(interval->pcie),
		  interval->pcie.width);
	if (pcie_capacity(most) > 0)
		text_addf(&degraded->cause, "where card and slot can do Gen%u x%u",
			  pcie_generation(most), most.width);
	else
		text_add(&degraded->cause, "slower than before");
}

/* PCIe that still carries all of the line is the doctor's business, and so is a slow slot. */
void link_degraded_update(struct link_degraded *degraded, const struct link_interval *interval,
			  uint64_t link_speed)
{
	struct link_levels *levels = &degraded->levels;
	uint64_t speed = interval->speed, bus = (uint64_t)pcie_capacity(interval->pcie);
	uint64_t line_should, bus_should = 0;
	/* A card that has nothing to do may lower PCIe's speed, but not its width. */
	bool saves_power = interval->idle && interval->pcie.width >= both_can_do(interval).width;

	if (!interval->up || !speed ||
	    (!bus && degraded->finding.open && degraded->finding.blame == BLAME_HOST))
		return;
	if (speed >= levels->line.best && interval->lanes)
		levels->lanes = interval->lanes;
	line_should = expect(&levels->line, speed, link_speed, degraded->accepting);
	if (bus)
		bus_should =
			expect(&levels->pcie, bus, (uint64_t)pcie_capacity(both_can_do(interval)),
			       degraded->accepting);
	degraded->accepting = false;
	if (speed < line_should) {
		describe_line(degraded, interval, link_speed);
		add_bad(degraded, interval, speed, line_should, BLAME_LINK);
	} else if (bus >= MIN(bus_should, speed)) {
		persistence_add_good(&degraded->persistence, &rule, interval->from, interval->to,
				     &degraded->finding);
	} else if (!saves_power) {
		describe_pcie(degraded, interval);
		add_bad(degraded, interval, bus, MIN(bus_should, speed), BLAME_HOST);
	}
}

void link_degraded_accept(struct link_degraded *degraded)
{
	degraded->finding.open = false;
	degraded->persistence = (struct persistence){ 0 };
	degraded->accepting = true;
}
