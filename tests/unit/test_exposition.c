#include "exporters/exposition.h"
#include "exporters/guard.h"
#include "exporters/reply.h"
#include "tests/unit/unit.h"

TEST(label_values_stay_text)
{
	struct exposition out = { 0 };
	auto_text struct text result = { 0 };

	exposition_label(&out, "source", "a\"} 1\nb\\");
	expose_time(&out, METRIC_SAMPLE_AGE, 2 * SECOND + 5);
	expose_real(&out, METRIC_CPU_BUSY, NAN);
	exposition_finish(&out, false, &result);
	assert_contains(result.data, "seconds{source=\"a\\\"} 1\\nb\\\\\"} 2.000000005\n");
	assert_null(strstr(result.data, "busy"));
}

TEST(a_bucket_includes_its_edge)
{
	static struct histogram histogram;
	struct coarse_histogram coarse;
	struct exposition out = { 0 };
	auto_text struct text result = { 0 };

	histogram_add(&histogram, 25 * MICROSECOND);
	histogram_add(&histogram, 25 * MICROSECOND + 1);
	histogram_add(&histogram, HOUR);
	coarse = histogram_coarsen(&histogram);
	expose_histogram(&out, METRIC_PATH_RTT, &coarse);
	exposition_finish(&out, true, &result);
	assert_contains(result.data, "{le=\"2.5e-05\"} 1\n");
	assert_contains(result.data, "{le=\"0.25\"} 2\n");
	assert_contains(result.data, "{le=\"+Inf\"} 3\n");
	assert_contains(result.data, "_count 3\n# EOF\n");
}

TEST(preferences_are_read_from_accept_headers)
{
	const char *accept = "application/x;version=1;q=0.75, text/plain; q=0.5,gzip;q=0,br";

	assert_near(http_preference(accept, "application/x"), 0.75, 0);
	assert_near(http_preference(accept, "text/plain"), 0.5, 0);
	assert_near(http_preference(accept, "gzip"), 0, 0);
	assert_near(http_preference(accept, "br"), 1, 0);
}

TEST(loopback_is_known_in_both_families)
{
	static const struct {
		const char *client;
		bool allowed;
	} cases[] = {
		{ "127.0.0.9", true }, { "::1", true },      { "::ffff:127.0.0.1", true },
		{ "10.0.0.1", false }, { "fd00::1", false }, { "::ffff:10.0.0.127", false },
	};
	union address client;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		address_parse(cases[i].client, &client, NULL, &error);
		assert_int_equal(!guard_check(&(struct credentials){ .client = &client,
								     .host = "[::1]:9797" },
					      &(struct secrets){ 0 }, false, &error),
				 cases[i].allowed);
	}
}
