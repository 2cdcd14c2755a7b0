/* Tells a file's format, calls its reader, and words what came of it. */
#include "data/read.h"

#include "base/file.h"
#include "data/reader.h"

const char *const input_format_names[] = {
    "auto",         "marked",      "conll", "tag-first", "io",      "ontonotes",
    "atis",         "pair",        "jsonl", "spacy",     "prodigy", "doccano",
    "label-studio", "huggingface", "snips", "fsner",     NULL,
};

#define FIELD(name) offsetof(struct read_settings, name)

/* clang-format off */
const struct option_spec read_options[] = {
    { "encoding", OPTION_TEXT, FIELD(encoding),
      .help = "of the data files, if not UTF-8: cp1252, UTF-16...", .placeholder = "NAME" },
    { "input-format", OPTION_CHOICE, FIELD(format), "auto",
      "of the labelled files, where their content leaves doubt", .choices = input_format_names },
    { 0 },
};

static const char *const note_texts[N_NOTES] = {
    [NOTE_INSIDE_WORD] = "entities that start or end inside a word, which was cut there",
    [NOTE_AFTER_EMOJI] = "entities that cut a word after an emoji, as offsets in UTF-16 units would",
    [NOTE_OVERLAP] = "entities dropped because they overlap one at least as long",
    [NOTE_EMPTY_MARK] = "entities dropped because they hold no word",
    [NOTE_EMPTY_WORD] = "blank tokens dropped",
    [NOTE_STRAY_INSIDE] = "entities that open with I-, as with IOB1 or another corpus's label.json",
    [NOTE_NOT_ACCEPTED] = "records skipped because their answer is not accept",
    [NOTE_NOT_ANNOTATED] = "tasks skipped because they have no annotation that was not cancelled",
    [NOTE_SEVERAL_ANNOTATIONS] = "tasks with several annotations, read as the ground truth or else the last",
};
/* clang-format on */

/* Whether a line has a tab, aligned columns, or a field that is a tag, as in "Ana,B-PER". */
static bool looks_like_columns(const char *line)
{
    if (strchr(line, '\t') || strstr(line, "   "))
        return true;
    for (size_t length; *line; line += length + (line[length] != '\0')) {
        length = strcspn(line, " ,;|/");
        if (tag_is_plain((struct field){ line, length }) &&
            (strchr("OBI", line[0]) || line[length] == '\0'))
            return true;
    }
    return false;
}

struct census {
    size_t n_marked, n_columns, n_plain;
    size_t n_tagged;             /* lines that start or end with a tag */
    size_t n_two, n_only_tags;   /* lines of two fields; lines of nothing but tags */
    enum input_format first_row; /* ATIS, OntoNotes, or else INPUT_AUTO */
};

/* Counts over the whole file, since a typed example may hold an "O" and a word may hold "](". */
static bool take_census(struct census *census, struct reader *reader, struct error *err)
{
    const struct field_list *fields = &reader->fields;
    for (size_t i = 0, n_rows = 0; i < reader->file.lines.count; i++) {
        const char *line = reader->file.lines.items[i];
        if (!fields_split(&reader->fields, line, " \t", err))
            return false;
        if (fields->count == 0)
            continue;
        if (line[0] != '#' && n_rows++ == 0)
            census->first_row = ontonotes_is_row(fields) ? INPUT_ONTONOTES
                                : atis_is_line(fields)   ? INPUT_ATIS
                                                         : INPUT_AUTO;
        size_t n_tags = 0;
        while (n_tags < fields->count && tag_is_plain(fields->items[n_tags]))
            n_tags++;
        const struct field last = fields->items[fields->count - 1];
        const bool ends_in_tag =
            fields->count > 1 && tag_is_plain(last) && !strstr(last.text, "](");
        census->n_only_tags += n_tags == fields->count;
        if (strstr(line, "](") && !(ends_in_tag && last.text[-1] == '\t')) {
            census->n_marked++;
        } else if (looks_like_columns(line)) {
            census->n_columns++;
            census->n_tagged += n_tags > 0 || ends_in_tag;
        } else if (line[0] != '#') { /* which may be a comment */
            census->n_plain++;
            census->n_two += fields->count == 2;
        }
    }
    return true;
}

/* Sets the format of a file that is not JSON. */
static bool tell_format(struct reader *reader, struct error *err)
{
    struct census census = { 0 };
    if (!take_census(&census, reader, err))
        return false;
    if (reader->flags & READ_WORDS_ONLY) {
        reader->format = census.first_row == INPUT_ONTONOTES ? INPUT_ONTONOTES : INPUT_CONLL;
        return true;
    }
    /* Two plain fields may be a word and a bare type. */
    const bool columns =
        (census.n_marked > 0 ? census.n_tagged : census.n_columns) > census.n_marked &&
        (census.n_columns >= census.n_plain || census.n_plain == census.n_two);
    reader->format = census.first_row ? census.first_row : columns ? INPUT_CONLL : INPUT_MARKED;

    char other[PATH_MAX];
    if (pair_names(other, reader->file.name, 0) &&
        (path_exists(other) || (reader->format == INPUT_MARKED && census.n_marked == 0)))
        reader->format = INPUT_PAIR;
    else if (pair_names(other, reader->file.name, 1) && path_exists(other))
        return error_set(err, ERROR_INPUT,
                         "these are the tags of a pair; give %s, which has its words", other);
    else if (census.n_only_tags > 1 &&
             census.n_only_tags >= census.n_marked + census.n_columns + census.n_plain)
        return error_set(err, ERROR_INPUT,
                         "tags and no words; for a pair, give seq.in or NAME.words; for "
                         "columns, give --input-format=conll or tag-first");
    return true;
}

static bool read_lines(struct reader *reader, struct error *err)
{
    if (!reader->format_given && !tell_format(reader, err))
        return false;
    const size_t n_spans = corpus_count_spans(reader->corpus);
    switch (reader->format) {
    case INPUT_ONTONOTES:
        return ontonotes_read(reader, err);
    case INPUT_ATIS:
        return atis_read(reader, err);
    case INPUT_PAIR:
        return pair_read(reader, err);
    case INPUT_MARKED:
        if (!marked_read(reader, err))
            return false;
        reader->place.line = 0;
        return reader->format_given || reader->flags & READ_PLAIN_TOO ||
               corpus_count_spans(reader->corpus) > n_spans ||
               error_set(err, ERROR_INPUT, "no entity is marked; " FORMATS);
    default:
        return conll_read(reader, err);
    }
}

static void warn_of_notes(const struct reader *reader)
{
    char message[PATH_MAX + 256 * N_NOTES];
    size_t used = (size_t)snprintf(message, PATH_MAX, "%.4000s:", reader->file.name);
    const size_t bare = used;
    for (size_t i = 0; i < N_NOTES; i++) {
        const struct place first = reader->notes[i].first;
        if (reader->notes[i].count > 0)
            used += (size_t)snprintf(message + used, sizeof message - used,
                                     "%s %s: %zu (first at line %zu, record %zu)",
                                     used > bare ? ";" : "", note_texts[i], reader->notes[i].count,
                                     first.line, first.record);
    }
    if (used > bare && reader->settings->warn)
        reader->settings->warn(reader->settings->context, message);
}

static bool name_the_place(struct place place, struct error *err)
{
    if (place.record > 0)
        error_prefix(err, "record %zu", place.record);
    return place.line > 0 ? error_prefix(err, "%s:%zu", place.file, place.line)
                          : error_prefix(err, "%s", place.file);
}

static bool read_file(struct reader *reader, struct error *err)
{
    const char *content = reader->file.content.items;
    const size_t n_before = reader->corpus->count;
    reader->place.file = reader->file.name;
    if (content[strspn(content, " \t\n")] == '\0')
        return error_set(err, ERROR_INPUT, "%s: the file is empty; " FORMATS, reader->file.name);
    const bool json = reader->format_given
                          ? reader->format >= INPUT_JSONL
                          : !(reader->flags & READ_WORDS_ONLY) && json_opens(content);
    if (!json && !text_file_split(&reader->file, err))
        return false;
    if (!(json ? json_file_read(reader, err) : read_lines(reader, err)))
        return name_the_place(reader->place, err);
    if (json && reader_doubts_bare_tags(reader, n_before))
        return error_set(err, ERROR_INPUT,
                         "%s: few O and no B- or I- here, so these may not be entity tags; if "
                         "they are, give --input-format=huggingface",
                         reader->file.name);
    warn_of_notes(reader);
    return reader->corpus->count > n_before ||
           error_set(err, ERROR_INPUT, "%s: no sentence to read; give a file with labelled text",
                     reader->file.name);
}

enum input_format corpus_read_format(struct corpus *corpus, struct names *types, const char *path,
                                     const struct read_settings *settings, unsigned flags,
                                     struct error *err)
{
    struct reader reader = {
        .settings = settings, .flags = flags, .corpus = corpus, .types = types
    };
    reader.format = flags & READ_WORDS_ONLY ? INPUT_AUTO : (enum input_format)settings->format;
    reader.format_given = reader.format != INPUT_AUTO;
    const bool ok =
        text_file_load(&reader.file, path, settings->encoding, err) && read_file(&reader, err);
    reader_free(&reader);
    return ok ? reader.format : INPUT_AUTO;
}

bool corpus_read(struct corpus *corpus, struct names *types, const char *path,
                 const struct read_settings *settings, unsigned flags, struct error *err)
{
    return corpus_read_format(corpus, types, path, settings, flags, err) != INPUT_AUTO;
}

bool corpus_list_files(struct text_list *paths, const char *path, struct arena *arena,
                       struct error *err)
{
    char other[PATH_MAX];
    return list_push(paths, path, err) &&
           (pair_names(other, path, 0) || label_map_path(other, path, err)) &&
           list_push(paths, arena_format(arena, err, "%s", other), err) && !err->failed;
}

bool corpus_has_tag_columns(const struct corpus *lines)
{
    size_t n_filled = 0, n_tagged = 0;
    for (size_t i = 0; i < lines->count; i++) {
        const char *text = lines->items[i].text, *last = text + strlen(text);
        const struct field first = { text, strcspn(text, " \t") };
        while (last > text && last[-1] != ' ' && last[-1] != '\t')
            last--;
        n_filled += text[strspn(text, " \t")] != '\0';
        n_tagged += last > text && (tag_is_plain(first) || tag_is_plain(field_of(last)));
    }
    return n_tagged > 2 && 2 * n_tagged > n_filled;
}

bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, const struct read_settings *settings, unsigned flags,
                          struct error *err)
{
    for (size_t i = 0; i < n_paths; i++)
        if (!corpus_read(corpus, types, paths[i], settings, flags, err))
            return false;
    if (corpus_count_spans(corpus) == 0 && !(flags & READ_NO_MARKS_TOO))
        return error_set(err, ERROR_INPUT, "%s: no entity is marked; " FORMATS, paths[0]);
    return true;
}
