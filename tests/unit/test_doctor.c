/* The checks that need counters which no test device has. */
#include "cli/doctor.h"
#include "tests/unit/unit.h"

static unsigned int findings, remedies;
static struct text formats;

void report(struct doctor *doctor, enum level level, const char *format, ...)
{
	text_add(&formats, format);
	findings++;
}

void remedy(struct doctor *doctor, const char *format, ...)
{
	remedies++;
}

TEST(the_doctor_finds_missing_fec_errors_and_a_bad_lane)
{
	static struct inventory_port found = {
		.port = { .hardware = true, .speed = 100000000000, .fec = FEC_RS }
	};
	static struct doctor doctor = { .inventory.ports = { 1, &found } };

	check_fec(&doctor);
	assert_int_equal(findings, 0);
	found.port.fec = FEC_OFF;
	counters_set(&found.port.counters, PORT_CRC_ERRORS, 386);
	counters_set(&found.port.counters, PORT_LANE_CORRECTIONS + 3, 17000000);
	check_fec(&doctor);
	assert_int_equal(findings, 3);
	assert_int_equal(remedies, 3);
	assert_contains(formats.data, "without FEC");
	assert_contains(formats.data, "of all corrections");
	text_free(&formats);
}
