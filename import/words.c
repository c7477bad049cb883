#include "import/words.h"

#include <ctype.h>

#include "common/text.h"

#define LONGEST_PREFIX 100

enum { TAGGED = 1, BRACKETED = 2, LABELLED = 4, TIMED = 8, QUOTED = 16, RANKED = 32, TASKED = 64 };

void words_split(struct words *words, const char *text)
{
	char *to = words->text;
	const char *end = words->text + sizeof(words->text) - 1;

	for (words->count = 0; words->count < MAX_WORDS && to < end; *to++ = '\0') {
		while (is_blank(*text) || *text == '|')
			text++;
		if (!*text)
			break;
		words->word[words->count++] = to;
		while (*text && !is_blank(*text) && *text != '|' && to < end)
			*to++ = *text++;
	}
}

const char *words_after(const struct words *words, const char *word)
{
	for (size_t i = 0; i < words->count; i++)
		if (!strcmp(words->word[i], word))
			return words_at(words, i + 1);
	return "";
}

/* tolower() calls into the locale, which tells over the lines of a long log. */
static int folded(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

const char *skip_phrase(const char *text, const char *start)
{
	for (; *(start = skip_blanks(start)); text++, start++) {
		text = skip_blanks(text);
		if (folded(*text) != folded(*start))
			return NULL;
	}
	return text;
}

static const char *skip_tag(const char *text)
{
	const char *open = memchr(text, '<', strnlen(text, LONGEST_PREFIX));
	size_t length = strlen("<stdout>:");

	return open && (!strncmp(open, "<stdout>:", length) || !strncmp(open, "<stderr>:", length))
		       ? open + length
		       : NULL;
}

static const char *skip_brackets(const char *text)
{
	size_t length = *text == '[' ? strcspn(text, "]\"{\n") : 0;

	if (!length || text[length] != ']' || length == 1)
		return NULL;
	return text + length + 1 + (text[length + 1] == ':');
}

/* In @pattern 0 is a digit, _ that or a blank, a is a letter, and T is itself or a blank. */
static const char *skip_pattern(const char *text, const char *pattern)
{
	for (; *pattern; pattern++, text++) {
		bool digit = isdigit((uint8_t)*text), blank = *text == ' ';

		if (!(*text == *pattern || (*pattern == 'a' && isalpha((uint8_t)*text)) ||
		      (digit && strchr("0_", *pattern)) || (blank && strchr("T_", *pattern))))
			return NULL;
	}
	return text;
}

static const char *skip_name(const char *text)
{
	while (isalnum((uint8_t)*text) || *text == '-' || *text == '.' || *text == '_')
		text++;
	return text;
}

static const char *skip_colon(const char *text)
{
	return *text == ':' && (!text[1] || isspace((uint8_t)text[1])) ? text + 1 : NULL;
}

/* The journal has " HOST PROGRAM[PID]:" after the time. */
static const char *skip_sender(const char *text)
{
	const char *end = skip_name(text + (*text == ' '));

	end = *end == ' ' ? skip_name(end + 1) : text;
	if (*end != '[')
		return text;
	end += 1 + strspn(end + 1, "0123456789");
	return *end == ']' && skip_colon(end + 1) ? end + 2 : text;
}

static const char *skip_time(const char *text)
{
	static const char *const patterns[] = { "0000-00-00T00:00:00", "aaa _0 00:00:00",
						"00:00:00" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		const char *rest = skip_pattern(text, patterns[i]);

		if (rest)
			return skip_sender(rest + strspn(rest, "0123456789.,:+-Z"));
	}
	return NULL;
}

/* From srun. */
static const char *skip_rank(const char *text)
{
	return isdigit((uint8_t)*text) ? skip_colon(text + strspn(text, "0123456789")) : NULL;
}

/* "node1:" from pdsh, "node1 0:" from PALS, or "bench-1 |" from Docker Compose. */
static const char *skip_label(const char *text)
{
	const char *end = skip_name(text), *number = end;

	if (end == text || *end != ' ')
		return end > text ? skip_colon(end) : NULL;
	if (!isalpha((uint8_t)*text))
		return NULL;
	while (isdigit((uint8_t)number[-1]))
		number--;
	if (number < end && strchr("-_", number[-1]) && *skip_blanks(end) == '|')
		return skip_blanks(end) + 1;
	return skip_rank(end + 1);
}

/* "(worker1, rank=0, pid=123)" from Ray and SkyPilot. */
static const char *skip_task(const char *text)
{
	size_t length = *text == '(' ? strcspn(text, ")\n") : 0;

	return length && text[length] == ')' && memmem(text, length, "pid=", strlen("pid="))
		       ? text + length + 1
		       : NULL;
}

static const char *skip_quote(const char *text)
{
	return *text == '>' ? text + 1 : NULL;
}

const char *skip_prefixes(const char *line, unsigned int allowed, unsigned int *kinds)
{
	static const struct {
		unsigned int kind;
		const char *(*skip)(const char *text);
	} prefixes[] = { { QUOTED, skip_quote }, { TIMED, skip_time },
			 { RANKED, skip_rank },  { LABELLED, skip_label },
			 { TASKED, skip_task },  { BRACKETED, skip_brackets },
			 { TAGGED, skip_tag } };

	*kinds = 0;
	/* Most lines are numbers alone. */
	if (!line[strspn(line, " .0123456789")])
		return line;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes);) {
		const char *rest =
			allowed & prefixes[i].kind ? prefixes[i].skip(skip_blanks(line)) : NULL;

		if (rest) {
			line = rest;
			*kinds |= prefixes[i].kind;
			allowed &= prefixes[i].kind == BRACKETED ? ~0U : ~prefixes[i].kind;
		}
		i = rest ? 0 : i + 1;
	}
	return line;
}

static const char *skip_litter(const char *text, bool first)
{
	const char *end = text + 2;

	if (*text == '[' && !first)
		end = text + 1 + strspn(text + 1, "0123456789,");
	else if (*text != '\033' || text[1] != '[')
		return NULL;
	if (*text == '[')
		return strncmp(end, "]<stdout>:", strlen("]<stdout>:")) != 0 ? NULL : skip_tag(end);
	end += strspn(end, "0123456789;?");
	return *end ? end + 1 : end;
}

void line_tidy(char *line)
{
	const char *tag = strstr(line, "<stdout>:");
	char *to = line;

	if (!strchr(line, '\033') && !(tag && strstr(tag + 1, "<stdout>:")))
		return;
	for (const char *from = line, *rest; *from; from = rest ? rest : from + 1) {
		rest = skip_litter(from, !tag || from < tag);
		if (!rest)
			*to++ = *from;
	}
	*to = '\0';
}
