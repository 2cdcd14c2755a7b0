/* The formats of `tag` that show entities where they lie in the text: text, conll, html and redact.
 */
#include "base/file.h"
#include "cli/tag_explain.h"
#include "data/redact.h"
#include "data/write.h"
#include "report/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The entities and any others, left to right, as spans that count bytes. On failure there are none.
 */
static struct span_list spans_in_bytes(struct tagged text, struct shown_list others,
                                       struct arena *arena, struct error *err)
{
    const struct shown_list own = tagged_shown(text)->entities;
    struct span_list spans = { .items = arena_alloc(arena, own.count + others.count,
                                                    sizeof *spans.items, err) };
    for (size_t a = 0, b = 0; spans.items && spans.count < own.count + others.count;
         spans.count++) {
        const bool takes_own =
            b == others.count ||
            (a < own.count && own.items[a].entity.start <= others.items[b].entity.start);
        const struct shown_entity *shown = takes_own ? &own.items[a++] : &others.items[b++];
        spans.items[spans.count] = (struct span){ shown->entity.start, shown->entity.end,
                                                  shown->type, (float)shown->entity.score };
    }
    return spans;
}

/* The text with each of those spans as one word, which the spans then count. */
static struct sentence word_for_each(struct span_list *spans, struct tagged text,
                                     struct arena *arena, struct error *err)
{
    struct sentence sentence = text.document->sentence;
    struct word *words = arena_alloc(arena, spans->count, sizeof *words, err);
    for (size_t i = 0; words && i < spans->count; i++) {
        struct span *span = &spans->items[i];
        words[i] = (struct word){ span->first, span->end };
        span->first = i;
        span->end = i + 1;
    }
    sentence.words = words;
    sentence.n_words = spans->count;
    return sentence;
}

/* The file's name if it starts with this text and must be shown; else NULL. */
static const char *new_file(struct output *output, struct tagged text)
{
    const char *last = output->file;
    output->file = text.document->sentence.file;
    return output->input->names_files && output->file != last ? output->file : NULL;
}

/* Saved text is often corrected and then given as examples. */
static void watch_reading_back(struct output *output, const struct sentence *sentence,
                               const struct span_list *spans, const struct names *types,
                               struct error *err)
{
    char *line = NULL;
    FILE *copy = open_memstream(&line, &(size_t){ 0 });
    if (copy)
        terminal_entities(copy, sentence, spans, types, false);
    if (copy && fclose(copy) == 0 && line)
        census_add_written(&output->census, line, err);
    else
        error_out_of_memory(err);
    free(line);

    struct error loss = { 0 };
    for (size_t i = 0; i < spans->count; i++)
        marked_can_hold_type(types->items[spans->items[i].type], &loss);
    if (terminal_would_escape(sentence->text))
        error_set(&loss, ERROR_INPUT, "a control character is written as \\xNN");
    if (loss.failed && !output->has_warned)
        terminal_note("warning: %s:%zu: %s, so the output will not read back as examples; "
                      "--format jsonl keeps everything",
                      sentence->file, sentence->line, loss.message);
    output->has_warned |= loss.failed;
}

static bool write_text(struct output *output, struct tagged text, struct arena *arena,
                       struct error *err)
{
    const char *const *notes = text.result->explained ? explain_in_notes(text, arena, err) : NULL;
    const char *file = new_file(output, text);
    struct span_list spans = spans_in_bytes(text, (struct shown_list){ 0 }, arena, err);
    spans_drop_overlaps(&spans);
    const struct sentence sentence = word_for_each(&spans, text, arena, err);
    if (err->failed)
        return false;
    if (file && output->input->files.count > 1) {
        fputs("==> ", stdout);
        terminal_write(stdout, file, strlen(file));
        puts(" <==");
    }
    if (!output->quiet && !output->is_terminal && !notes)
        watch_reading_back(output, &sentence, &spans, &text.result->types, err);
    terminal_entities(stdout, &sentence, &spans, &text.result->types, output->colour);
    return !notes || explain_in_text(stdout, text, notes, arena, err);
}

bool write_as_example(FILE *out, struct tagged text, bool is_terminal, struct error *err)
{
    struct arena arena = { 0 };
    struct span_list spans = spans_in_bytes(text, (struct shown_list){ 0 }, &arena, err);
    const struct sentence sentence = word_for_each(&spans, text, &arena, err);
    if (!err->failed && is_terminal)
        terminal_entities(out, &sentence, &spans, &text.result->types, !getenv("NO_COLOR"));
    else if (!err->failed)
        write_marked(out, &sentence, spans.items, spans.count, &text.result->types);
    arena_free(&arena);
    return !err->failed;
}

static void end_text(struct output *output, struct error *err)
{
    if (!err->failed && !census_reads_as_marked(&output->census))
        terminal_note("warning: " LOOKS_UNMARKED);
    census_free(&output->census);
}

const struct format text_format = { .write = write_text, .end = end_text, .explains = true };

/* A rule's entity may lie inside a word, and then tags all of it. */
static bool write_columns(struct output *output, struct tagged text, struct arena *arena,
                          struct error *err)
{
    (void)output;
    const struct word_list *words = &tagged_shown(text)->words;
    struct span_list spans = spans_in_bytes(text, (struct shown_list){ 0 }, arena, err);
    size_t kept = 0;
    for (size_t i = 0, first = 0; i < spans.count; i++) {
        const struct span bytes = spans.items[i];
        while (first < words->count && words->items[first].end <= bytes.first)
            first++;
        size_t end = first;
        while (end < words->count && words->items[end].start < bytes.end)
            end++;
        if (first < end)
            spans.items[kept++] = (struct span){ first, end, bytes.type, bytes.score };
    }
    spans.count = kept;
    spans_drop_overlaps(&spans);
    const struct sentence sentence = { text.document->sentence.text, words->items,
                                       .n_words = words->count };
    if (!err->failed)
        write_conll(stdout, &sentence, spans.items, spans.count, &text.result->types);
    return !err->failed;
}

const struct format conll_format = { .write = write_columns };

static bool begin_page(struct output *output, struct error *err)
{
    const struct text_list *files = &output->input->files;
    const bool has_one_name = files->count == 1 && strcmp(files->items[0], "-") != 0;
    return tag_page_begin(&output->page, stdout, has_one_name ? files->items[0] : NULL,
                          output->types, err);
}

static bool write_on_page(struct output *output, struct tagged text, struct arena *arena,
                          struct error *err)
{
    const char *const *notes = text.result->explained ? explain_in_notes(text, arena, err) : NULL;
    const char *remark =
        text.document->error ? text.document->error : explain_dropped(text, arena, err);
    const char *file = new_file(output, text);
    struct span_list spans = spans_in_bytes(text, (struct shown_list){ 0 }, arena, err);
    const struct sentence sentence = word_for_each(&spans, text, arena, err);
    if (err->failed)
        return false;
    if (file && output->input->files.count > 1)
        tag_page_file(&output->page, file);
    tag_page_sentence(&output->page, &sentence, &spans, notes, remark);
    return true;
}

static void end_page(struct output *output, struct error *err)
{
    if (!err->failed)
        tag_page_end(&output->page);
    tag_page_free(&output->page);
}

const struct format html_format = { begin_page, write_on_page, end_page, .explains = true,
                                    .shows_errors = true };

static bool begin_redacting(struct output *output, struct error *err)
{
    const char *encoding = output->input->settings.encoding;
    iconv_t converter = encoding ? iconv_open(encoding, "UTF-8") : NULL;
    if ((intptr_t)converter == -1)
        return error_set(err, ERROR_SETTING,
                         "the encoding '%s' is not known; give one such as cp1252 or UTF-16",
                         encoding);
    output->converter = converter;
    return true;
}

static bool write_encoded(const struct output *output, char *text, size_t length, struct error *err)
{
    while (output->converter && length > 0) {
        char bytes[1 << 14], *end = bytes;
        size_t room = sizeof bytes;
        if (iconv(output->converter, &text, &length, &end, &room) == SIZE_MAX && errno != E2BIG)
            return error_set(err, ERROR_INPUT,
                             "a type's name cannot be written in %s; rename the type",
                             output->input->settings.encoding);
        fwrite(bytes, 1, (size_t)(end - bytes), stdout);
    }
    return fwrite(text, 1, length, stdout) == length || file_write_error("stdout", err);
}

static bool write_redacted(struct output *output, struct tagged text, struct arena *arena,
                           struct error *err)
{
    const struct span_list spans =
        text.document->is_filler ? (struct span_list){ 0 }
                                 : spans_in_bytes(text, tagged_shown(text)->overruled, arena, err);
    struct char_list copy = { 0 };
    if (!err->failed && redact(&copy, text.document, &spans, output->types, err))
        write_encoded(output, copy.items, copy.count, err);
    free(copy.items);
    return !err->failed;
}

static void end_redacting(struct output *output, struct error *err)
{
    (void)err;
    if (!output->converter)
        return;
    /* Some encodings hold a letter back, in case an accent follows. */
    char bytes[16], *end = bytes;
    iconv(output->converter, NULL, NULL, &end, &(size_t){ sizeof bytes });
    fwrite(bytes, 1, (size_t)(end - bytes), stdout);
    iconv_close(output->converter);
}

const struct format redact_format = { begin_redacting, write_redacted, end_redacting,
                                      .takes_fillers = true };
