#include "results/history.h"
#include "results/latest.h"
#include "tests/unit/unit.h"

static void assert_same_json(json_object *made, const char *expected)
{
	auto_json json_object *own = json_from_own(json_text(made)),
			      *other = json_from_own(expected);

	if (!json_object_equal(own, other))
		fail_msg("%s is not %s", json_text(own), json_text(other));
	json_unref(&made);
}

TEST(a_trial_is_written_as_it_was_read_also_from_a_copy)
{
	const char *text =
		"{'started': '2026-01-02T03:04:05.678Z', 'seconds': 0.5, 'status': 'suspect',"
		"'flags': ['contended'], 'notes': ['Old.', 'New.'], 'causes': {'contended': "
		"['New.']},"
		"'wire': 'crossed', 'limited_by': 'wire', 'sent_messages': 18446744073709551615,"
		"'received_messages': 0, 'sent_bytes': 0, 'received_bytes': 0, 'strays': 0,"
		"'reordered_messages': 0, 'duplicate_messages': 0, 'lost_messages': 0,"
		"'corrupt_messages': 0, 'drops': {'qdisc': 3},"
		"'ports': [{'role': 'rx', 'device': 'eth0', 'counters': {'crc_errors': 1}}],"
		"'resolved': {'batch': 8, 'poll': 'mixed'}, 'cpus': [{'cpu': 0, 'role': 'tx', "
		"'poll': 'spin'}],"
		"'measures': {'loss_ratio': 0.25}, 'discarded': {'status': 'failed', 'error': 'x',"
		"'flags': [], 'notes': [], 'wire': 'unknown', 'limited_by': 'unknown'}}";
	auto_json json_object *given = json_from_own(text);
	auto_struct(trial) copy = { 0 };
	struct trial read;

	from_json(trial, given, &read);
	struct_copy(trial, &copy, &read);
	trial_free(&read);
	assert_same_json(to_json(trial, &copy), text);
}

struct inner {
	char *name;
	int64_t number;
};

struct outer {
	struct inner empty, merged;
	LIST_OF(struct inner) keyed;
	struct pairs pairs;
	char *raw;
	double nothing, last;
};

static SHAPE(inner, FIELD(inner, name), FIELD(inner, number));
static SHAPE(outer, FIELD_STRUCT(outer, empty, inner), FIELD_STRUCT(outer, merged, inner, MERGED),
	     FIELD_LIST(outer, keyed, inner, KEYED), FIELD(outer, pairs),
	     FIELD_RAW(outer, raw, MERGED), FIELD(outer, nothing, OR_NULL), FIELD(outer, last));

static void assert_written(const struct outer *outer, const char *expected)
{
	auto_json json_object *tree = to_json(outer, outer);
	auto_text struct text text = { 0 };

	text_add(&text, "[");
	text_add_json(&text, outer, outer);
	assert_string_equal(text.data + 1, expected);
	assert_string_equal(json_text(tree), expected);
}

TEST(text_is_written_as_json_c_prints_the_objects)
{
	struct inner items[] = { { "a\"b", INT64_MIN }, { NULL, 1 }, { "c", 0 } };
	struct outer outer = { .nothing = NAN, .last = NAN };

	assert_written(&outer, "{\"nothing\":null}");
	outer = (struct outer){ .merged.name = "\\/\n\x01\x7f\u00e9",
				.keyed = { ARRAY_SIZE(items), items },
				.pairs = { 1, &(struct pair){ "\t", "" } },
				.nothing = -0.0,
				.last = -0.0000123456789012345 };
	assert_written(&outer,
		       "{\"name\":\"\\\\/\\n\\u0001\x7f\u00e9\","
		       "\"keyed\":{\"a\\\"b\":{\"number\":-9223372036854775808},\"c\":{}},"
		       "\"pairs\":{\"\\t\":\"\"},\"nothing\":0,\"last\":-1.23456789012e-05}");
}

TEST(members_that_are_merged_from_elsewhere_repeat_no_key)
{
	struct outer outer = { .merged = { "own", 1 },
			       .raw = "{\"last\": 1, \"number\": [2]}",
			       .nothing = NAN,
			       .last = 2.5 };

	assert_written(&outer, "{\"name\":\"own\",\"number\":[2],\"last\":2.5,\"nothing\":null}");
}

TEST(members_of_the_wrong_type_read_as_unknown_and_never_as_good)
{
	auto_json json_object *given = json_from_own(
		"{'path': null, 'settings': 5, 'status': 1, 'verdict': 'fine', 'comparison': [],"
		"'measures': {'throughput_bps': {'value': '9'}}, 'trials': [7, {'measures': []}]}");
	auto_struct(cell) cell = { 0 };

	from_json(cell, given, &cell);
	assert_string_equal(cell.identity.key.path, "");
	assert_int_equal(cell.outcome.verdict, VERDICT_NOT_JUDGED);
	assert_true(isnan(cell_statistics(&cell, MEASURE_THROUGHPUT)->value));
	cell_summarise(&cell);
	assert_int_equal(cell.status, STATUS_FAILED);
}

TEST(a_regression_of_release_89a8047_keeps_its_limit_unless_an_unnamed_request_set_it)
{
	static const struct {
		const char *more;
		bool stands;
	} cases[] = {
		{ "'limit': 950}}}}", true },
		{ "'limit': 950, 'under_minimum': true}}}, 'name': 'n'}", true },
		{ "'limit': 950, 'under_minimum': true}}}}", false },
	};
	struct cell_result result = { .outcome.verdict = VERDICT_OK };

	measured_set(&result.sample.values, MEASURE_THROUGHPUT, 900);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		auto_struct(history)
			history = { .regression = must_calloc(1, sizeof(struct regression)) };
		auto_json json_object *stored = NULL;
		auto_text struct text text = { 0 };

		text_addf(&text,
			  "{'verdict': 'regressed', 'comparison': {'measures': {'throughput_bps': "
			  "{'verdict': 'regressed', %s",
			  cases[i].more);
		stored = json_from_own(text.data);
		from_json(regression, stored, history.regression);
		regression_infer_terms(history.regression);
		history_take(&history, &(struct sweep_source){ .id = "id", .name = "" }, &result);
		assert_int_equal(history.regression != NULL, cases[i].stands);
	}
}

static void add_latest(struct latest_list *all, const char *name, size_t count)
{
	for (uint64_t time = all->count; count--;)
		*list_append(all) = (struct latest){ .name = must_strdup(name), .time = time };
}

static size_t count_kept(const struct latest_list *all, const char *name)
{
	size_t count = 0;

	list_for_each(latest, all)
		count += latest->fate == LATEST_KEPT && !strcmp(latest->name, name);
	return count;
}

TEST(the_largest_names_give_way_in_the_metrics_and_then_the_oldest)
{
	struct sweep_source source = { .name = "new" };
	struct latest_list all = { 0 };

	add_latest(&all, "large", 900);
	add_latest(&all, "middle", 300);
	add_latest(&all, "small", 20);
	latest_decide(&all, &source, 1, false);
	assert_int_equal(count_kept(&all, "small"), 20);
	assert_int_equal(count_kept(&all, "middle"), 240);
	assert_int_equal(count_kept(&all, "large"), 240);
	latest_list_free(&all);

	for (uint64_t i = 0; i < MAX_LATEST; i++)
		add_latest(&all, units_format(UNIT_COUNT, i).text, 1);
	add_latest(&all, "new", 20);
	latest_decide(&all, &source, 1, false);
	assert_int_equal(count_kept(&all, "new"), 20);
	assert_int_equal(count_kept(&all, "19") + 2 * count_kept(&all, "20"), 2);
	latest_list_free(&all);
}
