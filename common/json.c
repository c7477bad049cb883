#include "common/json.h"

#include <ctype.h>
#include <json-c/json_visit.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

void json_unref(json_object **object)
{
	json_object_put(*object);
	*object = NULL;
}

json_object *json_new_object(void)
{
	return must(json_object_new_object());
}

json_object *json_new_array(void)
{
	return must(json_object_new_array());
}

json_object *json_put(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, value) < 0)
		must(NULL);
	return value;
}

json_object *json_append(json_object *array, json_object *value)
{
	if (json_object_array_add(array, value) < 0)
		must(NULL);
	return value;
}

void json_put_u64(json_object *object, const char *key, uint64_t value)
{
	json_put(object, key, json_object_new_uint64(value));
}

void json_put_int(json_object *object, const char *key, int64_t value)
{
	json_put(object, key, json_object_new_int64(value));
}

void json_put_bool(json_object *object, const char *key, bool value)
{
	json_put(object, key, json_object_new_boolean(value));
}

void json_put_string(json_object *object, const char *key, const char *value)
{
	if (value && *value)
		json_put(object, key, json_object_new_string(value));
}

/* json-c's seventeen digits would only print rounding noise. */
#define FORMAT "%.12g"
#define DIGITS 12

/* A value is about @digits / @scale, which is 10 to the power of @decimals. */
struct decimal {
	double digits, scale;
	int decimals;
};

/* Far faster than printf(), and the same if the scale is exact and the value is not near a tie. */
static bool round_by_arithmetic(double value, struct decimal *decimal)
{
	double scale = 1;
	int decimals = 0;

	for (; fabs(value) * scale < 1e11 && scale < 1e22; decimals++)
		scale *= 10;
	*decimal = (struct decimal){ rint(value * scale), scale, decimals };
	return scale < 1e22 && fabs(decimal->digits) < 1e12 &&
	       fabs(decimal->digits - value * scale) < 0.49;
}

static bool is_whole(double value)
{
	return fabs(value) < 1e12 && value == rint(value);
}

double json_round(double value)
{
	struct decimal decimal;

	if (is_whole(value))
		return value;
	return round_by_arithmetic(value, &decimal) ? decimal.digits / decimal.scale
						    : strtod(json_spell(value).text, NULL);
}

/* Returns the end. */
static char *spell_fixed(char *to, uint64_t digits, int decimals)
{
	char backwards[2 * DIGITS];
	int count = 0;

	for (; decimals && digits % 10 == 0; decimals--)
		digits /= 10;
	for (; digits || count <= decimals; digits /= 10)
		backwards[count++] = (char)('0' + digits % 10);
	while (count) {
		if (count == decimals)
			*to++ = '.';
		*to++ = backwards[--count];
	}
	return to;
}

struct number_text json_spell(double value)
{
	struct decimal decimal = { .digits = value };
	struct number_text spelt = { "-" };
	char *to = spelt.text + (value < 0);
	int exponent;

	if (!is_whole(value) && !round_by_arithmetic(value, &decimal)) {
		snprintf(spelt.text, sizeof(spelt.text), FORMAT, value);
		return spelt;
	}
	exponent = DIGITS - 1 - decimal.decimals;
	to = spell_fixed(to, (uint64_t)fabs(decimal.digits),
			 exponent < -4 ? DIGITS - 1 : decimal.decimals);
	if (exponent < -4)
		spell_fixed(stpcpy(to, exponent > -10 ? "e-0" : "e-"), (uint64_t)-exponent, 0);
	return spelt;
}

json_object *json_new_double(double value)
{
	if (!isfinite(value))
		return NULL;
	return is_whole(value)
		       ? json_object_new_int64((int64_t)value)
		       : json_object_new_double_s(json_round(value), json_spell(value).text);
}

void json_put_double(json_object *object, const char *key, double value)
{
	if (isfinite(value))
		json_put(object, key, json_new_double(value));
}

double json_number(json_object *value)
{
	return json_object_is_type(value, json_type_double) ||
			       json_object_is_type(value, json_type_int)
		       ? json_object_get_double(value)
		       : NAN;
}

json_object *json_get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static json_object *get_typed(json_object *object, const char *key, json_type type)
{
	json_object *value = json_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_get_string(json_object *object, const char *key)
{
	json_object *value = get_typed(object, key, json_type_string);

	return value ? json_object_get_string(value) : "";
}

uint64_t json_get_u64(json_object *object, const char *key)
{
	return json_object_get_uint64(get_typed(object, key, json_type_int));
}

double json_get_double(json_object *object, const char *key)
{
	return json_number(json_get(object, key));
}

bool json_get_bool(json_object *object, const char *key)
{
	return json_object_get_boolean(get_typed(object, key, json_type_boolean));
}

size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_at(json_object *array, size_t index)
{
	return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

const char *json_scalar(json_object *value)
{
	return value ? json_object_get_string(value) : "";
}

static json_object *no_members;

static void make_no_members(void)
{
	no_members = json_new_object();
}

json_object *json_members(json_object *object)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (json_object_is_type(object, json_type_object))
		return object;
	pthread_once(&once, make_no_members);
	return no_members;
}

void json_copy(json_object *target, json_object *source, const char *key)
{
	if (json_get(source, key))
		json_put(target, key, json_object_get(json_get(source, key)));
}

void json_copy_all(json_object *target, json_object *source)
{
	json_for_each(source, key, value)
		json_put(target, key, json_object_get(value));
}

json_object *json_clone(json_object *source)
{
	json_object *copy = NULL;

	if (source && json_object_deep_copy(source, &copy, NULL) < 0)
		must(NULL);
	return copy;
}

json_object *json_provide(json_object *object, const char *key, json_object *(*make)(void))
{
	return json_get(object, key) ? json_get(object, key) : json_put(object, key, make());
}

static const char *skip_digits(const char *at)
{
	return isdigit((uint8_t)*at) ? at + strspn(at, "0123456789") : NULL;
}

/* Where the number ends by RFC 8259; NULL if there is none at @at. */
static const char *skip_number(const char *at)
{
	at += *at == '-';
	at = *at == '0' ? at + 1 : skip_digits(at);
	if (at && *at == '.')
		at = skip_digits(at + 1);
	if (at && (*at == 'e' || *at == 'E'))
		at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
	return at;
}

/* json-c prints a number as it was read, be that "1." or NaN. */
static int mend_number(json_object *value, int flags, json_object *parent, const char *key,
		       size_t *index, void *unused)
{
	const char *spelt;
	json_object *word;

	if (!json_object_is_type(value, json_type_double) || !parent)
		return JSON_C_VISIT_RETURN_CONTINUE;
	if (isfinite(json_object_get_double(value))) {
		spelt = json_object_get_userdata(value);
		if (spelt && skip_number(spelt) != spelt + strlen(spelt))
			json_object_set_double(value, json_object_get_double(value));
		return JSON_C_VISIT_RETURN_CONTINUE;
	}
	word = must(json_object_new_string(json_object_get_string(value)));
	if (key)
		json_put(parent, key, word);
	else
		json_object_array_put_idx(parent, *index, word);
	return JSON_C_VISIT_RETURN_SKIP;
}

json_object *json_mend_numbers(json_object *parsed)
{
	json_c_visit(parsed, 0, mend_number, NULL);
	return parsed;
}

struct reading {
	json_object *parsed;
	enum json_tokener_error outcome;
	size_t end;
};

static struct reading read_with(int flags, const char *text, size_t length)
{
	json_tokener *tokener = must(json_tokener_new());
	struct reading reading;

	json_tokener_set_flags(tokener, flags | JSON_TOKENER_VALIDATE_UTF8);
	reading.parsed = json_tokener_parse_ex(tokener, text, (int)length);
	reading.outcome = json_tokener_get_error(tokener);
	reading.end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	return reading;
}

/* The same syntax in ASCII, and with no integer beyond 64 bits. */
static void simplify(const char *text, size_t length, struct text *simple)
{
	for (size_t i = 0, digits = 0; i < length; i++) {
		digits = isdigit((uint8_t)text[i]) ? digits + 1 : 0;
		if (digits <= 18)
			text_add_bytes(simple, isascii(text[i]) ? &text[i] : "x", 1);
	}
}

/*
 * In its strict mode json-c refuses huge integers from 0.17, and 0.18 all that is not ASCII. That
 * mode then judges a text without either, and the other mode reads the values.
 */
static struct reading read_json(const char *text, size_t length)
{
	struct reading reading = read_with(JSON_TOKENER_STRICT, text, length);
	auto_text struct text simple = { 0 };

	if (reading.outcome != json_tokener_error_parse_number &&
	    reading.outcome != json_tokener_error_parse_utf8_string)
		return reading;
	simplify(text, length, &simple);
	reading = read_with(JSON_TOKENER_STRICT, text_string(&simple), simple.length);
	json_unref(&reading.parsed);
	return reading.outcome == json_tokener_success ? read_with(0, text, length) : reading;
}

int json_parse(const char *text, size_t length, json_object **object, struct error *error)
{
	struct reading reading = read_json(text, length);
	auto_json json_object *parsed = reading.parsed;
	enum json_tokener_error outcome = reading.outcome;
	size_t end = reading.end;

	if (outcome == json_tokener_continue)
		return error_set(error, EINVAL, "not a whole JSON object: it ends too early");
	if (outcome != json_tokener_success)
		return error_set(error, EINVAL, "not valid JSON: %s at byte %zu",
				 json_tokener_error_desc(outcome), end);
	if (end < length)
		return error_set(error, EINVAL, "not valid JSON: more follows at byte %zu", end);
	if (!json_object_is_type(parsed, json_type_object))
		return error_set(error, EINVAL, "not a JSON object");
	*object = json_object_get(json_mend_numbers(parsed));
	return 0;
}

static bool is_word(const char *at, size_t length, const char *word)
{
	return length == strlen(word) && !strncmp(at, word, length);
}

/* These two move *@at past a token that json-c has taken. */
static int check_bare_token(const char **at, struct error *error)
{
	const char *token = *at;
	size_t length = strcspn(token, "{}[],:\" \t\r\n");

	if (*token == '\'')
		return error_set(error, EINVAL, "a single quote");
	if (skip_number(token) != token + length && !is_word(token, length, "true") &&
	    !is_word(token, length, "false") && !is_word(token, length, "null"))
		return error_set(error, EINVAL, "'%.*s'", (int)MIN(length, 40), token);
	*at += length;
	return 0;
}

static int check_string(const char **at, struct error *error)
{
	bool has_nul = false;

	for (++*at; **at != '"'; ++*at) {
		if ((uint8_t) * *at < ' ')
			return error_set(error, EINVAL, "a control character that is not escaped");
		has_nul |= !strncmp(*at, "\\u0000", strlen("\\u0000"));
		*at += **at == '\\';
	}
	++*at;
	/* json-c would cut the name short there, and so make it another. */
	if (has_nul && (*at)[strspn(*at, " \t\r\n")] == ':')
		return error_set(error, EINVAL, "a name with a NUL character");
	return 0;
}

/* Even in its strict mode, json-c takes NaN, Infinity, 'name', 1., -01 and raw line breaks. */
static int check_tokens(const char *text, struct error *error)
{
	for (const char *at = text; *(at += strspn(at, "{}[],: \t\r\n"));) {
		if ((*at == '"' ? check_string : check_bare_token)(&at, error) < 0) {
			struct error found = *error;

			return error_set(error, EINVAL, "not valid JSON: %s at byte %td",
					 found.message, at - text);
		}
	}
	return 0;
}

int json_parse_strictly(const char *text, size_t length, json_object **object, struct error *error)
{
	auto_json json_object *parsed = NULL;

	if (json_parse(text, length, &parsed, error) < 0 || check_tokens(text, error) < 0)
		return -EINVAL;
	*object = json_object_get(parsed);
	return 0;
}

json_object *json_from_own(const char *text)
{
	return must(json_tokener_parse(text));
}

const char *json_text(json_object *object)
{
	int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return must((void *)json_object_to_json_string_ext(object, flags));
}
