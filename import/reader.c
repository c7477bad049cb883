#include "import/reader.h"

#include <ctype.h>

#include "common/encoding.h"

#define MOST_SHAPES 100

/* Each costs a pass over the rest of the text. */
#define MOST_BROKEN_DOCUMENTS 8

void reader_begin_run(struct reader *reader, const char *tool, const char *title)
{
	uint64_t hash = title ? text_hash(title) | 1 : 1;

	/* Records that stand alone have no title but their tool; see reader_import_record(). */
	if (title != tool || reader->run.tool != tool || reader->columns.layout)
		copies_end_run(reader->import);
	if ((reader->launched && (!title || hash != reader->launched)) ||
	    !launch_may_run(&reader->launch, tool))
		reader->launch = reader->given;
	reader->launched = hash;
	reader->cut_off |= reader->awaits_end;
	reader->awaits_end = reader->nccl.named = reader->in_rccl_csv = false;
	columns_close(reader);
	reader->run = (struct row){ .tool = tool };
	if (launch_may_run(&reader->launch, tool))
		reader->run.options = reader->launch.arguments.options;
	row_set_count(&reader->run, TRAIT_RANKS, reader->launch.ranks);
	row_set_count(&reader->run, TRAIT_NODES, reader->launch.nodes);
	import_add_format(reader->import, tool);
}

void reader_import_record(struct reader *reader, const struct row *row)
{
	struct row *first = &reader->first_record;

	if (strcmp(first->trait[TRAIT_BENCHMARK], row->trait[TRAIT_BENCHMARK]) != 0 ||
	    (first->size == row->size && !memcmp(first->trait, row->trait, sizeof(row->trait)))) {
		copies_end_run(reader->import);
		*first = *row;
	}
	columns_import(reader, row);
}

void reader_name_table(struct reader *reader, struct row *row, const char *shape)
{
	size_t index = names_find(&reader->shapes, shape);

	if (index == reader->shapes.count && index < MOST_SHAPES)
		names_add(&reader->shapes, shape);
	row_set(row, TRAIT_BENCHMARK, row->tool);
	row_set_count(row, TRAIT_TABLE, index ? index + 1 : 0);
}

void reader_note_unreadable(struct reader *reader)
{
	if (!reader->unreadable++)
		reader->first_unreadable = reader->lines;
}

bool reader_dispatch(struct reader *reader, const struct line_handler *handlers, const char *line)
{
	for (; handlers->start; handlers++) {
		const char *rest = skip_phrase(line, handlers->start);

		if (rest) {
			handlers->read(reader, handlers->whole ? line : rest);
			return true;
		}
	}
	return false;
}

static void take_command(struct reader *reader, const char *line)
{
	size_t length = strlen(line);
	bool goes_on;

	while (length && is_blank(line[length - 1]))
		length--;
	goes_on = length && line[length - 1] == '\\' && reader->command.length < LONGEST_LINE;
	text_add_bytes(&reader->command, line, length - goes_on);
	text_add(&reader->command, " ");
	if (goes_on)
		return;
	reader->launch = launch_read(reader->command.data, &reader->import->arguments);
	/* A script that traces itself shows other commands too. */
	if (!*reader->launch.program && !reader->launch.ranks)
		reader->launch = reader->given;
	reader->launched = 0;
	text_clear(&reader->command);
}

/* What another command prints is no row, and a table without a title is not this run's. */
static void end_table(struct reader *reader)
{
	if (!reader->columns.rows)
		return;
	columns_close(reader);
	reader->run.tool = NULL;
}

static void read_line(struct reader *reader, char *line, bool terminated)
{
	static bool (*const formats[])(struct reader *, const char *) = {
		osu_read_line, nccl_read_line, rccl_read_line, nvshmem_read_line, perftest_read_line
	};
	const char *text, *start;

	line_tidy(line);
	text = skip_prefixes(line, ~0U, &reader->prefixes);
	start = skip_blanks(text);
	if (reader->command.length) {
		take_command(reader, start);
		return;
	}
	if (isdigit((uint8_t)*skip_blanks(start + (*start == '|'))) &&
	    columns_read_row(reader, text, terminated))
		return;
	reader->columns.interrupted = true;
	if (iperf3_read_line(reader, line))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i](reader, start))
			return;
	if (is_command(start)) {
		end_table(reader);
		reader->perftest.next.memory = NULL;
		reader->iperf3.quoting = reader->in_rccl_csv = false;
		take_command(reader, start);
	} else if (reader->columns.layout && strstr(start, " CANCELLED AT ")) {
		/* Slurm has ended the step. Only nccl-tests can show that it had finished. */
		reader->cut_off |= !reader->columns.layout->written_in_parts;
	}
}

/* Older releases of perftest do not quote their keys. */
static bool begins_document(const char *text)
{
	const char *first = text + 1 + strspn(text + (*text != '\0'), " \t\r\n");

	return *text == '{' && (*first == '"' || !strncmp(first, "test_info", strlen("test_info")));
}

/* Documents may be the elements of an array. */
static char *skip_to_element(const char *text)
{
	const char *next = skip_blanks(text + (*text != '\0'));

	return (char *)((*text == '[' || *text == ',') && *next == '{' ? next : text);
}

/* JSON cannot be read across them. Returns the new end of the text. */
static char *remove_prefixes(char *text, unsigned int prefixes)
{
	unsigned int ignored;
	char *to = text;

	for (const char *from = text; *from;) {
		size_t length;

		from = skip_prefixes(from, prefixes, &ignored);
		length = strcspn(from, "\n");
		length += from[length] != '\0';
		to = (char *)memmove(to, from, length) + length;
		from += length;
	}
	*to = '\0';
	return to;
}

/* Returns what follows it, or NULL if it is only a line of some log that was cut short. */
static char *read_document(struct reader *reader, char *text, const char *end)
{
	static bool (*const formats[])(struct reader *,
				       struct span) = { export_read_document, iperf3_read_document,
							nccl_read_document, rccl_read_document,
							perftest_read_document };
	struct span document;
	bool whole = span_of_value((struct span){ text, end }, &document), taken = false;

	for (size_t i = 0; i < ARRAY_SIZE(formats) && !taken; i++)
		taken = formats[i](reader, document);
	if (!whole && !taken && reader->broken_documents++ < MOST_BROKEN_DOCUMENTS)
		return NULL;
	/* What is broken may have swallowed results that follow it. */
	reader->cut_off |= !whole;
	for (const char *at = text; (at = memchr(at, '\n', (size_t)(document.end - at))); at++)
		reader->lines++;
	return (char *)document.end;
}

/* The labels of an export may hold what would be taken for a word processor's doing. */
static int prepare(struct text *content, char **start, struct error *error)
{
	text_add(content, "");
	*start = content->data + (strncmp(content->data, "\ufeff", 3) != 0 ? 0 : 3);
	if (begins_document(*start) && strlen(content->data) == content->length)
		return 0;
	if (encoding_normalise(content, error) < 0)
		return -EINVAL;
	*start = content->data;
	return 0;
}

int reader_read(struct reader *reader, struct text *content, const char *command,
		struct error *error)
{
	bool prefixed = true;
	char *line, *end, *stop = NULL;

	if (prepare(content, &line, error) < 0)
		return -EINVAL;
	reader->launch = reader->given =
		launch_read(command ? command : "", &reader->import->arguments);
	/* What we have just run is a new measurement, whatever it prints. */
	reader->import->execution = command ? copies_new_source(reader->import) : 0;
	for (end = content->data + content->length;
	     line < end && !*reader->import->excess.message;) {
		unsigned int prefixes;
		char *start, *rest;

		/* Thousands of documents may share a line. */
		stop = stop && stop >= line ? stop : strchrnul(line, '\n');
		start = memchr(line, '{', (size_t)(stop - line))
				? skip_to_element(skip_blanks(skip_prefixes(line, ~0U, &prefixes)))
				: stop;
		if (start < stop && *start == '{' && prefixes && prefixed &&
		    *skip_blanks(start + 1) == '\n') {
			end = remove_prefixes(line, prefixes);
			prefixed = false;
			stop = NULL;
		} else if (start < stop && begins_document(start) &&
			   (rest = read_document(reader, start, end))) {
			line = rest;
		} else {
			reader->lines++;
			*stop = '\0';
			read_line(reader, line, stop < end);
			line = stop + 1;
		}
	}
	iperf3_end_text(reader);
	copies_end_run(reader->import);
	reader->cut_off |= reader->awaits_end || columns_are_unfinished(&reader->columns);
	return 0;
}

void reader_free(struct reader *reader)
{
	columns_free(&reader->columns);
	text_free(&reader->command);
	names_free(&reader->shapes);
	nccl_free(&reader->nccl);
	free(reader->iperf3.texts);
}
