#include "import/options.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static_assert(OPTION_COUNT <= 64, "each option is a bit of a word");

#define OPTION_NAME(id, name) #name,

static const char *const names[OPTION_COUNT] = { TOOL_OPTIONS(OPTION_NAME) };

const char *option_name(enum tool_option option)
{
	return names[option];
}

void setting_word(char *word, size_t size, const char *value)
{
	size_t length = strnlen(value, size - 1);

	for (size_t i = 0; i < length; i++)
		word[i] = (char)((uint8_t)value[i] <= ' ' || (uint8_t)value[i] > '~' ? '_'
										     : value[i]);
	memset(word + length, 0, size - length);
}

static void store(struct tool_options *options, enum tool_option option, const char *value,
		  uint64_t *bits)
{
	uint64_t bit = UINT64_C(1) << option;

	options->given &= ~bit;
	options->observed &= ~bit;
	options->usual &= ~bit;
	*bits |= *value ? bit : 0;
	setting_word(options->value[option], OPTION_SIZE, value);
}

void option_set(struct tool_options *options, enum tool_option option, const char *value,
		const char *standard)
{
	if (*value)
		store(options, option, strcmp(value, standard) != 0 ? value : "", &options->given);
}

void option_set_count(struct tool_options *options, enum tool_option option, uint64_t count,
		      uint64_t standard)
{
	char value[24];

	snprintf(value, sizeof(value), "%.0ju", (uintmax_t)count);
	option_set(options, option, value, count == standard ? value : "");
}

void option_set_flag(struct tool_options *options, enum tool_option option, bool on)
{
	option_set(options, option, on ? "yes" : "", "");
}

void option_observe(struct tool_options *options, enum tool_option option, const char *value,
		    const char *usual)
{
	if (!*value)
		return;
	store(options, option, value, &options->observed);
	if (!strcmp(value, usual))
		options->usual |= UINT64_C(1) << option;
}

void option_observe_count(struct tool_options *options, enum tool_option option, uint64_t count,
			  uint64_t usual)
{
	char value[24];

	snprintf(value, sizeof(value), "%ju", (uintmax_t)count);
	option_observe(options, option, value, count == usual ? value : "");
}

void setting_put(struct identity *identity, const char *name, const char *value, bool may_be_number)
{
	bool is_word = !may_be_number || value[strspn(value, "0123456789")];
	auto_text struct text number = { 0 };

	if (!*value)
		return;
	if (!is_word)
		text_add_u64(&number, text_count(value));
	identity_set(identity, name, is_word ? value : number.data, is_word);
}

void options_put(const struct tool_options *options, uint64_t bits, struct identity *identity)
{
	for (enum tool_option option = 0; option < OPTION_COUNT; option++)
		if (option_is_in(bits, option))
			setting_put(identity, names[option], options->value[option], true);
}
