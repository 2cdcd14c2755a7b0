/* Tells a file's format, calls its reader, and words what came of it. */
#include "data/read.h"

#include "base/file.h"
#include "base/text.h"
#include "data/census.h"
#include "data/reader.h"

const char *const input_format_names[] = {
    "auto",        "marked", "conll",       "tag-first", "io",      "spaced",   "ontonotes",
    "atis",        "pair",   "jsonl",       "spacy",     "prodigy", "doccano",  "label-studio",
    "huggingface", "gliner", "token-spans", "snips",     "fsner",   "episodes", NULL,
};
const char *const offset_unit_names[] = { "auto", "code-points", "utf-16", "bytes", "words", NULL };
const char *const offset_end_names[] = { "auto", "exclusive", "inclusive", NULL };

#define FIELD(name) offsetof(struct read_settings, name)

/* clang-format off */
const struct option_spec read_options[] = {
    { "encoding", OPTION_TEXT, FIELD(encoding),
      .help = "of the data files, if not UTF-8: cp1252, UTF-16...", .placeholder = "NAME" },
    { "input-format", OPTION_CHOICE, FIELD(format), "auto",
      "of the labelled files, where their content leaves doubt", .choices = input_format_names },
    { "word-column", OPTION_COUNT, FIELD(word_column), "0",
      "which column of a labelled file has the words, from 1; 0: by content", .max = 1e6 },
    { "tag-column", OPTION_COUNT, FIELD(tag_column), "0",
      "which has the tags, from 1; 0: by content", .max = 1e6 },
    { "text-key", OPTION_TEXT, FIELD(text_key),
      .help = "of labelled JSON: the key of the text or the tokens", .placeholder = "KEY" },
    { "spans-key", OPTION_TEXT, FIELD(spans_key),
      .help = "of labelled JSON: the key of the entities or the tags", .placeholder = "KEY" },
    { "offset-unit", OPTION_CHOICE, FIELD(offset_unit), "auto",
      "what its offsets count; auto: what its format counts", .choices = offset_unit_names },
    { "offset-end", OPTION_CHOICE, FIELD(offset_end), "auto",
      "whether an end lies just past its entity, or in it", .choices = offset_end_names },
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
    [NOTE_MERGED] = "records merged into an earlier one with the same _input_hash",
    [NOTE_BINARY] = "yes-or-no answers, which leave other entities unmarked and so need --labels mention",
    [NOTE_NO_SPANS_KEY] = "records without the --spans-key, read as having no entity",
    [NOTE_KEY_UNUSED] = "of --text-key and --spans-key, those that no record has, and so were not used",
    [NOTE_UNIT_UNSURE] = "entities after an emoji, read in doccano's UTF-16 units unless --offset-unit is given",
    [NOTE_END_UNSURE] = "entities read as ending before the token of their end, unless --offset-end is given",
    [NOTE_GUESSED_KEY] = "records read from a list that only looks like entities, unless --spans-key names it",
    [NOTE_UNBROKEN] = "words read as one sentence, since no blank line parts them",
    [NOTE_NESTED] = "nested tags in a second column, left out unless --tag-column names it",
    [NOTE_JOINED_TOKEN] = "rows such as 2-3 skipped, since other rows have their words",
    [NOTE_POSITION_DIGITS] = "characters with a number after them, as in the Weibo corpus, which stays in the text until you remove it",
    [NOTE_QUOTED_TYPE] = "types in quotation marks, which count as part of the name until you remove them",
    [NOTE_LINK_TYPE] = "types that look like the target of a Markdown link, which needs \\[ and \\] to be plain text",
    [NOTE_DRAWN_AGAIN] = "sentences left out because an earlier episode has them",
    [NOTE_SEVERAL_ANNOTATIONS] = "tasks with several annotations, read as the ground truth or else the last",
};
/* clang-format on */

/* Sets the format of a file that is not JSON. */
static bool tell_format(struct reader *reader, struct error *err)
{
    struct census census = { 0 };
    for (size_t i = 0; i < reader->file.lines.count && !err->failed; i++)
        census_add(&census, reader->file.lines.items[i], err);
    census_free(&census);
    if (err->failed)
        return false;
    if (reader->flags & READ_WORDS_ONLY) {
        reader->format = census.first_row == INPUT_ONTONOTES ? INPUT_ONTONOTES : INPUT_CONLL;
        return true;
    }
    reader->format = census_format(&census);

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
                         "tags and no words; give the words of the pair, as seq.in beside "
                         "seq.out or as NAME.words beside NAME.ner");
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
        char record[32] = "", place[64] = "";
        if (first.record > 0)
            snprintf(record, sizeof record, ", record %zu", first.record);
        if (first.line > 0)
            snprintf(place, sizeof place, " (first at line %zu%s)", first.line, record);
        if (reader->notes[i].count > 0)
            used += (size_t)snprintf(message + used, sizeof message - used, "%s %s: %zu%s",
                                     used > bare ? ";" : "", note_texts[i], reader->notes[i].count,
                                     place);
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
    const bool json =
        reader->format_given
            ? reader->format >= INPUT_JSONL
            : reader->tag_names || (!(reader->flags & READ_WORDS_ONLY) && json_opens(content));
    if (!json && !text_file_split(&reader->file, err))
        return false;
    if (!(json ? json_file_read(reader, err) : read_lines(reader, err)))
        return name_the_place(reader->place, err);
    if (json && reader->format != INPUT_EPISODES &&
        !reader_check_bare_tags(reader, n_before, INPUT_HUGGING_FACE, err))
        return error_prefix(err, "%s", reader->file.name);
    if (reader->corpus->count > reader->part_start && !reader_end_part(reader, err))
        return false;
    warn_of_notes(reader);
    return reader->corpus->count > n_before ||
           error_set(err, ERROR_INPUT, "%s: no sentence to read; give a file with labelled text",
                     reader->file.name);
}

static enum input_format read_path(struct reader *reader, const char *path, struct error *err)
{
    const struct read_settings *settings = reader->settings;
    reader->format =
        reader->flags & READ_WORDS_ONLY ? INPUT_AUTO : (enum input_format)settings->format;
    reader->format_given = reader->format != INPUT_AUTO;
    reader->part_start = reader->corpus->count;
    const bool ok =
        text_file_load(&reader->file, path, settings->encoding, err) && read_file(reader, err);
    reader_free(reader);
    return ok ? reader->format : INPUT_AUTO;
}

enum input_format corpus_read_format(struct corpus *corpus, struct names *types, const char *path,
                                     const struct read_settings *settings, unsigned flags,
                                     struct error *err)
{
    return read_path(&(struct reader){ settings, flags, .corpus = corpus, .types = types }, path,
                     err);
}

enum input_format corpus_read_parts(struct corpus *corpus, struct size_list *ends,
                                    struct names *types, const char *path,
                                    const struct read_settings *settings, struct error *err)
{
    return read_path(
        &(struct reader){ settings, .corpus = corpus, .types = types, .part_ends = ends }, path,
        err);
}

bool corpus_read(struct corpus *corpus, struct names *types, const char *path,
                 const struct read_settings *settings, unsigned flags, struct error *err)
{
    return corpus_read_format(corpus, types, path, settings, flags, err) != INPUT_AUTO;
}

bool corpus_read_records(struct corpus *corpus, struct names *types, const char *name,
                         const char *json, const char *const *tag_names,
                         const struct read_settings *settings, struct error *err)
{
    static const char *const no_names[] = { NULL };
    struct reader reader = { settings,
                             .format = (enum input_format)settings->format,
                             .format_given = settings->format != INPUT_AUTO,
                             .file.name = name,
                             .corpus = corpus,
                             .types = types,
                             .tag_names = tag_names ? tag_names : no_names };
    const size_t length = strlen(json), valid = text_valid_length(json, length);
    if (reader.format_given && reader.format < INPUT_JSONL)
        error_set(err, ERROR_SETTING, "--input-format=%s is no format of records; leave it out",
                  input_format_names[reader.format]);
    else if (valid < length)
        error_set(err, ERROR_INPUT, "%s: not UTF-8 at byte %zu; convert it first", name, valid);
    else if (char_list_append(&reader.file.content, json, length, err) &&
             char_list_append(&reader.file.content, "\n", 1, err))
        read_file(&reader, err);
    reader_free(&reader);
    return !err->failed;
}

bool corpus_list_files(struct text_list *paths, const char *path, struct arena *arena,
                       struct error *err)
{
    char other[PATH_MAX];
    return list_push(paths, path, err) &&
           (pair_names(other, path, 0) || label_map_path(other, path, err)) &&
           list_push(paths, arena_format(arena, err, "%s", other), err) && !err->failed;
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
