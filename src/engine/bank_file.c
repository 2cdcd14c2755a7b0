/* Reading and writing a bank. */
#include "base/text.h"
#include "base/version.h"
#include "engine/bank.h"
#include "store/hdf5_io.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT "exner bank"
#define AGAIN "restore it, or remove it and save it again from its examples"

/* A record of the file, like struct saved_sentence. */
struct saved_span {
    uint32_t first, end, type;
};

/* The examples, end to end. */
struct lists {
    struct char_list text; /* each ends with NUL */
    struct LIST(struct range) words;
    struct LIST(struct saved_span) spans;
    struct LIST(uint8_t) raw; /* 1 for each that is; the first release wrote no such list */
    struct names files;
};

#define WRITE_LIST(name, type, list)                                                               \
    h5_write_list(file, name, type, (list).items, (list).count, sizeof *(list).items)
#define READ_LIST(name, type, list)                                                                \
    ((list).items =                                                                                \
         h5_read_list(file, name, type, &(list).count, sizeof *(list).items, &saved->arena, err))

#define APPEND(list, from, n)                                                                      \
    (list_reserve(list, (list)->count + (n), err) &&                                               \
     (memcpy((list)->items + (list)->count, from, (n) * sizeof *(list)->items),                    \
      (list)->count += (n)))

static void add_example(struct lists *lists, struct bank *saved, const struct sentence *sentence,
                        const struct tokens *tokens, struct error *err)
{
    const char *name = sentence->file ? sentence->file : ""; /* from memory */
    const size_t file = names_intern(&lists->files, name, strlen(name), err);
    const struct saved_sentence record = { (uint32_t)file, (uint32_t)sentence->line,
                                           (uint32_t)sentence->n_words, (uint32_t)sentence->n_spans,
                                           (uint32_t)tokens->n_ids };
    bool ok = list_push(&saved->sentences, record, err) &&
              list_push(&lists->raw, sentence->is_raw, err) &&
              APPEND(&saved->ids, tokens->ids, tokens->n_ids) &&
              APPEND(&lists->text, sentence->text, strlen(sentence->text) + 1);
    for (size_t i = 0; ok && i < sentence->n_words; i++) {
        const struct range word = { (uint32_t)sentence->words[i].start,
                                    (uint32_t)sentence->words[i].end };
        ok = list_push(&lists->words, word, err);
    }
    for (const struct span *span = sentence->spans;
         ok && span < sentence->spans + sentence->n_spans; span++) {
        const struct saved_span mark = { (uint32_t)span->first, (uint32_t)span->end,
                                         (uint32_t)span->type };
        ok = list_push(&lists->spans, mark, err);
    }
}

static void add_encodings(struct bank *saved, const struct support_set *supports, size_t dim,
                          struct error *err)
{
    bool all_states = true, all_markers = true;
    for (size_t i = 0; i < supports->count; i++) {
        all_states = all_states && supports->encodings[i].states[0];
        all_markers = all_markers && (supports->markers[i] || supports->sentences[i].n_spans == 0);
    }
    for (size_t i = 0; i < supports->count && !err->failed; i++) {
        const struct encoding *plain = &supports->encodings[i];
        bool ok =
            !all_states || APPEND(&saved->states, plain->states[0], plain->tokens.n_ids * dim);
        for (size_t s = 0; ok && all_markers && s < supports->sentences[i].n_spans; s++)
            ok = APPEND(&saved->markers,
                        supports_markers(supports, ((struct mention){ i, s }), 0, dim),
                        MARKER_PARTS * dim);
    }
}

static bool write_header(hid_t file, const struct bank_header *header)
{
    return h5_write_text(file, "format", FORMAT) &&
           h5_write_number(file, "format_version", H5T_NATIVE_INT, &(int){ BANK_VERSION }) &&
           h5_write_text(file, "exner_version", EXNER_VERSION) &&
           h5_write_text(file, "model", header->model) &&
           h5_write_text(file, "flags", header->settings) &&
           h5_write_text(file, "precision", header->precision) &&
           h5_write_number(file, "layer", H5T_NATIVE_ULONG, &header->layer) &&
           h5_write_number(file, "digest", H5T_NATIVE_UINT32, &header->digest);
}

bool bank_write(const char *path, struct file_version *read_as, const struct bank_header *header,
                const struct selection *examples, size_t dim, struct error *err)
{
    const struct support_set *supports = &examples->supports;
    struct lists lists = { 0 };
    struct bank saved = { 0 };
    for (size_t i = 0; i < supports->count && !err->failed; i++)
        add_example(&lists, &saved, &supports->sentences[i], &supports->encodings[i].tokens, err);
    add_encodings(&saved, supports, dim, err);

    struct outfile out;
    if (!err->failed && outfile_begin(&out, path, err)) {
        out.read_as = read_as;
        h5_enter();
        const hid_t file = h5_create(out.temporary), number = H5T_NATIVE_UINT32;
        const bool ok =
            write_header(file, header) && h5_write_strings(file, "types", &examples->types, err) &&
            h5_write_strings(file, "files", &lists.files, err) &&
            WRITE_LIST("sentences", number, saved.sentences) &&
            WRITE_LIST("text", H5T_NATIVE_UINT8, lists.text) &&
            WRITE_LIST("words", number, lists.words) && WRITE_LIST("spans", number, lists.spans) &&
            WRITE_LIST("raw", H5T_NATIVE_UINT8, lists.raw) &&
            WRITE_LIST("ids", number, saved.ids) &&
            WRITE_LIST("states", H5T_NATIVE_FLOAT, saved.states) &&
            WRITE_LIST("supports", H5T_NATIVE_FLOAT, saved.markers);
        if (H5Fclose(file) < 0 || !ok)
            error_set(err, ERROR_FILE, "%s: cannot write the bank; check the free space", path);
        h5_leave();
        outfile_finish(&out, err);
    }
    void *const owned[] = { lists.text.items,      lists.words.items, lists.spans.items,
                            saved.sentences.items, saved.ids.items,   saved.states.items,
                            saved.markers.items,   lists.raw.items };
    for (size_t i = 0; i < COUNT(owned); i++)
        free(owned[i]);
    names_free(&lists.files);
    return !err->failed;
}

static bool is_bank(hid_t file, struct error *err)
{
    struct arena arena = { 0 };
    const char *format = h5_read_text(file, "format", &arena, err);
    const bool matches = format && strcmp(format, FORMAT) == 0;
    arena_free(&arena);
    return matches;
}

bool bank_check_target(const char *path, struct error *err)
{
    if (!outfile_check(path, NULL, err) || path_size(path) == 0)
        return !err->failed;
    if (!outfile_is_replaced(path))
        return error_set(err, ERROR_FILE,
                         "%s: this is an open file that is not empty; give its own name", path);
    h5_enter();
    const hid_t file = h5_open(path);
    if (!is_bank(file, err))
        error_set(err, ERROR_FILE,
                  "%s: this is not an example bank, and saving would replace it; remove it, "
                  "or " BY_FRONT_END("give --save-bank another name", "give another path"),
                  path);
    H5Fclose(file);
    h5_leave();
    return !err->failed;
}

static bool read_header(hid_t file, struct bank_header *header, struct arena *arena,
                        struct error *err)
{
    return (header->model = h5_read_text(file, "model", arena, err)) &&
           (header->settings = h5_read_text(file, "flags", arena, err)) &&
           (header->precision = h5_read_text(file, "precision", arena, err)) &&
           h5_read_number(file, "layer", H5T_NATIVE_ULONG, &header->layer) &&
           h5_read_number(file, "digest", H5T_NATIVE_UINT32, &header->digest);
}

/* Moves one sentence from the front of the lists into the corpus. False if they do not hold one. */
static bool take_example(struct corpus *corpus, struct lists *rest, struct saved_sentence record,
                         size_t n_types, struct error *err)
{
    const char *text = rest->text.items;
    const size_t length = strnlen(text, rest->text.count);
    if (length == rest->text.count || record.n_words > rest->words.count ||
        record.n_spans > rest->spans.count || record.file >= rest->files.count)
        return false;
    struct arena *arena = &corpus->arena;
    struct word *words = arena_alloc(arena, record.n_words, sizeof *words, err);
    struct span *spans = arena_alloc(arena, record.n_spans, sizeof *spans, err);
    const char *file = rest->files.items[record.file];
    const struct sentence sentence = { arena_string(arena, text, length, err),
                                       words,
                                       spans,
                                       record.n_words,
                                       record.n_spans,
                                       *file ? arena_string(arena, file, strlen(file), err) : NULL,
                                       record.line,
                                       false };
    if (err->failed)
        return false;
    for (size_t i = 0; i < record.n_words; i++)
        words[i] = (struct word){ rest->words.items[i].first, rest->words.items[i].end };
    for (size_t i = 0; i < record.n_spans; i++) {
        const struct saved_span span = rest->spans.items[i];
        spans[i] = (struct span){ .first = span.first, .end = span.end, .type = span.type };
    }
    rest->text.items += length + 1, rest->text.count -= length + 1;
    rest->words.items += record.n_words, rest->words.count -= record.n_words;
    rest->spans.items += record.n_spans, rest->spans.count -= record.n_spans;
    return sentence_is_sound(&sentence, n_types) && list_push(corpus, sentence, err);
}

/* Formats with a tag for each word put a space between any two. */
static bool has_touching_words(const struct sentence *sentence)
{
    for (size_t i = 1; i < sentence->n_words; i++)
        if (sentence->words[i - 1].end == sentence->words[i].start)
            return true;
    return false;
}

static bool read_rawness(hid_t file, struct bank *saved, struct lists *lists, struct error *err)
{
    struct corpus *corpus = &saved->examples.corpus;
    const bool is_listed = H5Lexists(file, "raw", H5P_DEFAULT) != 0;
    if (is_listed &&
        (!READ_LIST("raw", H5T_NATIVE_UINT8, lists->raw) || lists->raw.count != corpus->count))
        return false;
    bool any_touch = false;
    for (size_t i = 0; i < corpus->count; i++)
        any_touch = any_touch || has_touching_words(&corpus->items[i]);
    for (size_t i = 0; i < corpus->count; i++)
        corpus->items[i].is_raw = is_listed ? lists->raw.items[i] : any_touch;
    return true;
}

static bool read_contents(hid_t file, struct bank *saved, struct error *err)
{
    struct corpus *corpus = &saved->examples.corpus;
    struct names *types = &saved->examples.types;
    const hid_t number = H5T_NATIVE_UINT32;
    struct lists lists = { 0 };
    bool ok = read_header(file, &saved->header, &corpus->arena, err) &&
              h5_read_strings(file, "types", types, err) &&
              h5_read_strings(file, "files", &lists.files, err) &&
              READ_LIST("sentences", number, saved->sentences) &&
              READ_LIST("text", H5T_NATIVE_UINT8, lists.text) &&
              READ_LIST("words", number, lists.words) && READ_LIST("spans", number, lists.spans) &&
              READ_LIST("ids", number, saved->ids) &&
              READ_LIST("states", H5T_NATIVE_FLOAT, saved->states) &&
              READ_LIST("supports", H5T_NATIVE_FLOAT, saved->markers);
    for (size_t i = 0; ok && i < types->count; i++)
        ok = text_valid_length(types->items[i], strlen(types->items[i])) == strlen(types->items[i]);
    size_t n_ids = 0;
    for (size_t i = 0; ok && i < saved->sentences.count; n_ids += saved->sentences.items[i++].n_ids)
        ok = take_example(corpus, &lists, saved->sentences.items[i], types->count, err);
    names_free(&lists.files);
    return ok && n_ids == saved->ids.count && lists.text.count == 0 && lists.words.count == 0 &&
           lists.spans.count == 0 && corpus->count > 0 && types->count > 0 &&
           read_rawness(file, saved, &lists, err);
}

bool bank_read(struct bank *bank, const char *path, struct error *err)
{
    if (access(path, R_OK) != 0)
        return error_set(err, ERROR_FILE, "%s: cannot be read; check the path and its rights",
                         path);
    file_version_take(&bank->version, path);
    h5_enter();
    const hid_t file = h5_open(path);
    int version = 0;
    if (file < 0 && H5Fis_hdf5(path) > 0)
        error_set(err, ERROR_MODEL, "%s: the bank is cut short or damaged; " AGAIN, path);
    else if (!is_bank(file, err) ||
             !h5_read_number(file, "format_version", H5T_NATIVE_INT, &version))
        error_set(err, ERROR_MODEL,
                  "%s: not an example bank, or a damaged one; " BY_FRONT_END(
                      "--bank takes what --save-bank wrote, and --examples takes text",
                      "give a file that was saved as a bank, and text to exner_add_file()"),
                  path);
    else if (version != BANK_VERSION)
        error_set(err, ERROR_MODEL, "%s: format version %d, but this exner reads %d; upgrade exner",
                  path, version, BANK_VERSION);
    else if (!read_contents(file, bank, err))
        error_set(err, ERROR_MODEL, "%s: the bank is damaged; " AGAIN, path);
    H5Fclose(file);
    h5_leave();
    return !err->failed;
}

void bank_free(struct bank *bank)
{
    dataset_free(&bank->examples);
    arena_free(&bank->arena);
}
