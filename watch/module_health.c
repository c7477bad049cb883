#include "watch/module_health.h"

#include <math.h>
#include <stdio.h>

#include "common/units.h"

#define READINGS_TO_AGREE 2

#define DARK_WATTS 1e-6  /* -30 dBm */
#define FALLEN_SHARE 0.5 /* 3 dB */
#define NANO 1e-9

/* From the least to the worst. */
enum condition { SOUND, FALLEN, WARNING, ALARM, DARK };

struct complaint {
	enum condition symptom;
	enum sensor sensor;
	unsigned int lane;
	double value, limit;
};

static const struct {
	const char *name;
	double hysteresis; /* a share of the threshold */
} sensors[SENSORS] = {
	[SENSOR_CELSIUS] = { "the temperature", 0.02 }, [SENSOR_VOLTS] = { "the supply", 0.005 },
	[SENSOR_BIAS] = { "the laser's bias", 0.02 },   [SENSOR_TX] = { "the light sent", 0.1 },
	[SENSOR_RX] = { "the light received", 0.1 },
};

/* One reading of a module, as it is gone through. */
struct review {
	const struct module *module;
	bool open;
	struct complaint worst;
	unsigned int complaints, dark_lanes;
};

static void complain(struct review *review, struct complaint complaint)
{
	review->complaints++;
	if (complaint.symptom > review->worst.symptom)
		review->worst = complaint;
}

static double slack(const struct review *review, enum sensor sensor, double limit)
{
	return review->open ? sensors[sensor].hysteresis * fabs(limit) : 0;
}

/* Returns whether it is within them. */
static bool check_thresholds(struct review *review, enum sensor sensor, unsigned int lane,
			     double value)
{
	for (enum threshold which = 0; which < THRESHOLDS; which++) {
		double limit = review->module->thresholds[sensor][which];
		bool high = which == HIGH_ALARM || which == HIGH_WARNING;
		bool alarm = which == HIGH_ALARM || which == LOW_ALARM;
		double excess = high ? value - limit : limit - value;

		if (excess + (alarm ? 0 : slack(review, sensor, limit)) > 0) {
			complain(review, (struct complaint){ alarm ? ALARM : WARNING, sensor, lane,
							     value, limit });
			return false;
		}
	}
	return true;
}

/* A receiver of long reach works below the usual floor, and its alarm says so, if that is set. */
static bool is_dark(const struct module *module, unsigned int lane)
{
	double alarm = module->thresholds[SENSOR_RX][LOW_ALARM];

	return module->rx_watts[lane] <
	       (alarm > DARK_WATTS / 4 ? fmin(alarm, DARK_WATTS) : DARK_WATTS);
}

/* Any other lanes are those of another port, as with a breakout cable. */
static bool has_its_lanes(const struct module *module, const struct port *port)
{
	unsigned int lit = 0;

	for (unsigned int lane = 0; lane < module->lanes; lane++)
		lit += !is_dark(module, lane);
	return port->up && port->lanes && lit >= port->lanes;
}

/* A monitor that the module lacks reads 0. */
static void check_lane(struct review *review, unsigned int lane, double usual)
{
	const struct module *module = review->module;
	double light = module->rx_watts[lane], least = FALLEN_SHARE * usual;

	if (is_dark(module, lane)) {
		review->dark_lanes |= 1U << lane;
		complain(review, (struct complaint){ DARK, SENSOR_RX, lane, light, usual });
	} else if (check_thresholds(review, SENSOR_RX, lane, light) &&
		   light < least + slack(review, SENSOR_RX, least)) {
		complain(review, (struct complaint){ FALLEN, SENSOR_RX, lane, light, usual });
	}
	if (module->tx_watts[lane] > 0)
		check_thresholds(review, SENSOR_TX, lane, module->tx_watts[lane]);
	if (module->bias_amperes[lane] > 0)
		check_thresholds(review, SENSOR_BIAS, lane, module->bias_amperes[lane]);
}

/*
 * A lane is in use once it has had light while the link was up. Its level only ever rises, so that
 * a slow decline is found too.
 */
static void learn(struct light_levels *levels, const struct module *module)
{
	for (unsigned int lane = 0; lane < module->lanes; lane++) {
		double usual = levels->nanowatts[lane],
		       light = fmin(module->rx_watts[lane], 1) / NANO;

		if (isnan(module->rx_watts[lane]) || is_dark(module, lane) || light <= usual)
			continue;
		levels->nanowatts[lane] =
			(unsigned int)(usual ? usual + (light - usual) / 16 : light);
		levels->lanes = MAX(levels->lanes, lane + 1);
	}
}

static struct quantity format_reading(enum sensor sensor, double value)
{
	struct quantity quantity;

	if (sensor == SENSOR_VOLTS || sensor == SENSOR_BIAS)
		return units_approximate(value, sensor == SENSOR_VOLTS ? "V" : "A");
	if (sensor == SENSOR_CELSIUS)
		snprintf(quantity.text, sizeof(quantity.text), "%.1f C", value);
	else
		snprintf(quantity.text, sizeof(quantity.text), "%.1f dBm", 10 * log10(value * 1e3));
	return quantity;
}

static void describe_darkness(struct text *cause, unsigned int lanes)
{
	const char *lead = lanes & (lanes - 1) ? "no light on lanes " : "no light on lane ";

	for (unsigned int lane = 0; lane < MAX_LANES; lane++) {
		if (lanes >> lane & 1) {
			text_addf(cause, "%s%u", lead, lane);
			lead = ", ";
		}
	}
}

static void describe(struct text *cause, const struct review *review)
{
	const struct complaint *worst = &review->worst;

	text_clear(cause);
	if (worst->symptom == DARK) {
		describe_darkness(cause, review->dark_lanes);
		return;
	}
	text_add(cause, sensors[worst->sensor].name);
	if (worst->sensor >= SENSOR_BIAS)
		text_addf(cause, " on lane %u", worst->lane);
	text_addf(cause, " at %s, ", format_reading(worst->sensor, worst->value).text);
	if (worst->symptom == FALLEN)
		text_add(cause, "usually ");
	else
		text_addf(cause, "where the module %s at ",
			  worst->symptom == ALARM ? "alarms" : "warns");
	text_add(cause, format_reading(worst->sensor, worst->limit).text);
	if (review->complaints > 1)
		text_addf(cause, " (the worst of %u readings)", review->complaints);
}

static void add_bad(struct module_health *health, const struct review *review, uint64_t now)
{
	const struct complaint *worst = &review->worst;
	struct finding *finding = &health->finding;

	if (!health->bad && !(finding->open && finding->last))
		finding->began = now;
	health->good = 0;
	finding->open |= ++health->bad >= READINGS_TO_AGREE;
	finding->last = now;
	finding->value = worst->value;
	finding->usual = worst->symptom == FALLEN || worst->symptom == DARK ? worst->limit : NAN;
	finding->blame = BLAME_LINK;
	describe(&health->cause, review);
	finding->cause = health->cause.data;
}

void module_health_update(struct module_health *health, const struct module *module,
			  const struct port *port, uint64_t now)
{
	struct review review = { .module = module, .open = health->finding.open };
	struct light_levels *levels = &health->levels;

	if (strcmp(levels->serial, module->serial) != 0) {
		*levels = (struct light_levels){ 0 };
		text_copy(levels->serial, sizeof(levels->serial), module->serial);
	} else if (levels->lanes && isnan(module->rx_watts[0])) {
		return; /* it is not ready */
	}
	if (port->up)
		learn(levels, module);
	check_thresholds(&review, SENSOR_CELSIUS, 0, module->celsius);
	check_thresholds(&review, SENSOR_VOLTS, 0, module->volts);
	for (unsigned int lane = 0; lane < levels->lanes; lane++)
		if (levels->nanowatts[lane] &&
		    !(is_dark(module, lane) && has_its_lanes(module, port)))
			check_lane(&review, lane, levels->nanowatts[lane] * NANO);
	if (review.complaints) {
		add_bad(health, &review, now);
		return;
	}
	health->bad = 0;
	if (++health->good >= READINGS_TO_AGREE)
		health->finding.open = false;
}

void module_health_accept(struct module_health *health)
{
	health->finding.open = false;
	health->bad = 0;
	health->levels = (struct light_levels){ 0 };
}
