#include "engine/example_file.h"

#include "base/lines.h"
#include "base/text.h"
#include "data/documents.h"
#include "engine/example_line.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TO_JSONL "`exner convert FILE --to jsonl` writes a file that can be edited"

static bool is_blank(const char *bytes, size_t size)
{
    const size_t mark = text_starts_with(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return mark + strspn(bytes + mark, " \t\r\n") == size;
}

bool example_file_is_blank(const char *path)
{
    struct arena arena = { 0 };
    size_t size;
    const char *bytes = file_read(path, &size, &arena, &(struct error){ 0 });
    const bool blank = bytes ? is_blank(bytes, size) : !path_exists(path);
    arena_free(&arena);
    return blank;
}

/* Reads what is, or is to become, the file. A blank one has the format that its name suggests. */
static bool read_contents(struct file_contents *contents, const struct example_file *file,
                          const char *path, struct error *err)
{
    struct dataset *examples = &contents->listing.examples;
    struct arena *arena = &examples->corpus.arena;
    if (!(contents->bytes = file_read(path, &contents->size, arena, err)))
        return false;
    if (!is_blank(contents->bytes, contents->size))
        contents->format = corpus_read_format(&examples->corpus, &examples->types, path,
                                              &file->reading, READ_PLAIN_TOO, err);
    else if (file->reading.format != INPUT_AUTO)
        contents->format = (enum input_format)file->reading.format;
    else
        contents->format =
            records_by_name(file->path) == RECORDS_JSONL ? INPUT_JSONL : INPUT_MARKED;
    for (size_t i = 0; i < examples->corpus.count; i++)
        examples->corpus.items[i].file = file->path;
    contents->listing.ids = arena_alloc(arena, examples->corpus.count, sizeof(uint64_t), err);
    return !err->failed;
}

/* Gives each sentence the id of an old one with its text, or else a new id. */
static bool match_ids(struct listing *fresh, struct example_file *file, struct error *err)
{
    const struct listing *old = &file->now.listing;
    const struct corpus *before = &old->examples.corpus, *after = &fresh->examples.corpus;
    struct names texts = { 0 };
    bool *taken = arena_alloc(&texts.arena, before->count, sizeof *taken, err);
    for (size_t i = 0; i < before->count && !err->failed; i++)
        names_append(&texts, before->items[i].text, strlen(before->items[i].text), err);
    for (size_t i = 0, next = 0; i < after->count && !err->failed; i++) {
        const char *text = after->items[i].text;
        const bool is_next = next < before->count && strcmp(before->items[next].text, text) == 0;
        const size_t match = is_next ? next : names_find(&texts, text, strlen(text));
        if (match == NOT_FOUND || taken[match]) {
            fresh->ids[i] = file->next_id++;
            continue;
        }
        fresh->ids[i] = old->ids[match];
        taken[match] = true;
        next = match + 1;
    }
    names_free(&texts);
    return !err->failed;
}

/* Makes `fresh` the present contents; or, if err has failed, gives the tagger those back. */
static bool settle(struct example_file *file, struct file_contents *fresh, bool tagger_has_it,
                   const struct error *err)
{
    if (err->failed && tagger_has_it)
        tagger_assign(file->tagger, &file->now.listing, file->first_id, &(struct error){ 0 });
    dataset_free(&(err->failed ? fresh : &file->now)->listing.examples);
    if (!err->failed)
        file->now = *fresh;
    return !err->failed;
}

/* The bytes are compared, since an edit may keep both the size and the time. */
bool example_file_refresh(struct example_file *file, struct error *err)
{
    struct file_contents fresh = { 0 };
    struct arena arena = { 0 };
    size_t size;
    file_version_take(&fresh.version, file->path);
    const char *bytes = file_read(file->path, &size, &arena, err);
    const bool is_same =
        bytes && file->now.bytes && size == file->now.size && !memcmp(bytes, file->now.bytes, size);
    arena_free(&arena);
    if (is_same)
        file->now.version = fresh.version;
    if (is_same || err->failed)
        return is_same;
    const bool is_read =
        read_contents(&fresh, file, file->path, err) && match_ids(&fresh.listing, file, err);
    if (is_read)
        tagger_assign(file->tagger, &fresh.listing, file->first_id, err);
    return settle(file, &fresh, is_read, err);
}

bool example_file_open(struct example_file *file, struct error *err)
{
    file->next_id = file->first_id;
    file->reading.warn = NULL;
    if (!path_exists(file->path)) {
        const int made = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (made < 0)
            return file_write_error(file->path, err);
        close(made);
    }
    char folder[PATH_MAX];
    if (realpath(file->path, folder)) {
        char *slash = strrchr(folder, '/');
        *slash = '\0';
        outfile_remove_leftovers(folder, (const char *const[]){ slash + 1, NULL });
    }
    return example_file_refresh(file, err);
}

void example_file_close(struct example_file *file)
{
    dataset_free(&file->now.listing.examples);
    for (size_t i = 0; i < file->past.count; i++)
        dataset_free(&file->past.items[i].one);
    free(file->past.items);
}

/* Bytes [start, end) are that line with its end, and without the file's byte-order mark. */
static struct word find_line(const struct file_contents *contents, size_t number)
{
    const char *bytes = contents->bytes;
    struct word line = { 0,
                         text_starts_with(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0 };
    for (size_t i = 0; i < number; i++) {
        line.start = line.end;
        line.end += strcspn(bytes + line.end, "\n");
        line.end += bytes[line.end] == '\n';
    }
    return line;
}

bool example_file_check_editable(const struct example_file *file, struct error *err)
{
    const struct file_contents *now = &file->now;
    const struct corpus *corpus = &now->listing.examples.corpus;
    bool has_lines = strchr(now->bytes, '\n') || !strchr(now->bytes, '\r');
    const char *start = now->bytes + find_line(now, 0).end;
    if (now->format == INPUT_JSONL && start[strspn(start, " \t\r\n")] == '[')
        has_lines = false; /* an array, which a record after it would spoil for other programs */
    for (size_t i = 1; i < corpus->count; i++)
        has_lines = has_lines && corpus->items[i].line > corpus->items[i - 1].line;
    if (access(file->path, W_OK) != 0)
        return file_write_error(file->path, err);
    const char *encoding = file->reading.encoding;
    return (has_lines && (now->format == INPUT_MARKED || now->format == INPUT_JSONL) &&
            (!encoding || strcasecmp(encoding, "UTF-8") == 0) &&
            text_valid_length(now->bytes, now->size) == now->size) ||
           error_set(
               err, ERROR_FILE,
               "%s: only plain UTF-8 with a marked sentence or one of exner's JSON records on "
               "each line can be changed; " TO_JSONL,
               file->path);
}

size_t example_file_find(const struct example_file *file, uint64_t id)
{
    const struct listing *listing = &file->now.listing;
    for (size_t i = 0; i < listing->examples.corpus.count; i++)
        if (listing->ids[i] == id)
            return i;
    return NOT_FOUND;
}

static bool refuse_id(const struct example_file *file, uint64_t id, struct error *err)
{
    if (id > 0 && id < file->first_id)
        return error_set(err, ERROR_FILE,
                         "example %" PRIu64 " is not in %s, which alone can be changed", id,
                         file->path);
    return error_set(err, ERROR_NOT_FOUND,
                     "no example has the id %" PRIu64 "; list the examples again", id);
}

/* A sentence, as it compares whatever its spacing and its words. */
struct squeezed {
    struct char_list letters;
    struct span_list spans;
};

static bool say_the_same(const struct dataset *a, size_t in_a, const struct dataset *b, size_t in_b,
                         bool marks_count, struct error *err)
{
    struct squeezed x = { 0 }, y = { 0 };
    bool same = sentence_squeeze(&x.letters, &x.spans, &a->corpus.items[in_a], err) &&
                sentence_squeeze(&y.letters, &y.spans, &b->corpus.items[in_b], err) &&
                strcmp(x.letters.items, y.letters.items) == 0 &&
                (!marks_count || spans_are_equal(&x.spans, &a->types, &y.spans, &b->types));
    free(x.letters.items), free(x.spans.items), free(y.letters.items), free(y.spans.items);
    return same;
}

size_t example_file_find_text(const struct example_file *file, const struct dataset *one,
                              struct error *err)
{
    const struct dataset *all = &file->now.listing.examples;
    for (size_t i = 0; i < all->corpus.count && !err->failed; i++)
        if (say_the_same(all, i, one, 0, false, err))
            return i;
    return NOT_FOUND;
}

/* What a change does at one place among the examples. */
struct edit {
    uint64_t id;
    size_t place;
    bool takes_out;            /* the one that is there */
    const struct dataset *one; /* to put there; or NULL */
    const char *line;          /* of that, with no end; NULL if it is yet to be written */
};

/* The line that the edit takes out, or an empty stretch where it puts one in. */
static struct word find_edited(const struct file_contents *now, struct edit edit)
{
    const struct corpus *corpus = &now->listing.examples.corpus;
    if (edit.place == corpus->count)
        return (struct word){ now->size, now->size };
    const struct word line = find_line(now, corpus->items[edit.place].line);
    return (struct word){ line.start, edit.takes_out ? line.end : line.start };
}

/* With no end. On failure: NULL. */
static const char *copy_edited(const struct file_contents *now, struct edit edit,
                               struct arena *arena, struct error *err)
{
    struct word line = find_edited(now, edit);
    while (line.end > line.start && strchr("\r\n", now->bytes[line.end - 1]))
        line.end--;
    return arena_string(arena, now->bytes + line.start, line.end - line.start, err);
}

static void write_changed(FILE *out, const struct example_file *file, struct edit edit,
                          struct error *err)
{
    const struct file_contents *now = &file->now;
    const struct word line = find_edited(now, edit);
    const char *ending = strstr(now->bytes, "\r\n") ? "\r\n" : "\n";
    struct arena arena = { 0 };
    const char *old = copy_edited(now, edit, &arena, err);
    fwrite(now->bytes, 1, line.start, out);
    if (line.start > find_line(now, 0).end && now->bytes[line.start - 1] != '\n')
        fputs(ending, out);
    if (edit.line)
        fputs(edit.line, out);
    else if (edit.one && old && !example_line_write(out, now->format, edit.one, old, err))
        error_prefix(err, "%s", file->path);
    fputs(edit.one ? ending : "", out);
    fwrite(now->bytes + line.end, 1, now->size - line.end, out);
    fflush(out);
    arena_free(&arena);
}

/* Whether the new file has the old examples with just that change. It gives them their ids. */
static bool is_as_meant(struct listing *fresh, const struct listing *old, struct edit edit)
{
    const struct dataset *before = &old->examples, *after = &fresh->examples;
    const size_t n_in = edit.one != NULL, n_out = edit.takes_out;
    bool same = after->corpus.count == before->corpus.count + n_in - n_out;
    for (size_t i = 0; same && i < after->corpus.count; i++) {
        const size_t was = i < edit.place ? i : i + n_out - n_in;
        const bool is_new = edit.one && i == edit.place;
        fresh->ids[i] = is_new ? edit.id : old->ids[was];
        same = is_new ? say_the_same(after, i, edit.one, 0, true, &(struct error){ 0 })
                      : sentences_are_equal(&after->corpus.items[i], &after->types,
                                            &before->corpus.items[was], &before->types);
    }
    return same;
}

static bool read_back(struct file_contents *fresh, const struct example_file *file,
                      const struct outfile *out, struct error *err)
{
    struct error reading = { 0 };
    if (ferror(out->stream))
        return file_write_error(file->path, err);
    if (read_contents(fresh, file, out->temporary, &reading) || reading.kind == ERROR_INPUT)
        return !reading.failed;
    return error_merge(err, &reading);
}

static bool change(struct example_file *file, struct edit edit, struct error *err)
{
    struct outfile out;
    if (!example_file_check_editable(file, err) || !outfile_begin(&out, file->path, err))
        return false;
    struct file_contents fresh = { .version = file->now.version };
    out.read_as = &fresh.version;
    write_changed(out.stream, file, edit, err);
    if (!err->failed && !(read_back(&fresh, file, &out, err) &&
                          is_as_meant(&fresh.listing, &file->now.listing, edit)))
        error_set(err, ERROR_INPUT,
                  "%s would not read back as it should after this change, so it is left as it "
                  "was; " TO_JSONL,
                  file->path);
    const size_t n_types = fresh.listing.examples.types.count;
    if (n_types > MOST_EDITED_TYPES && n_types > file->now.listing.examples.types.count)
        error_set(err, ERROR_INPUT, "%s would have more than %zu types; use fewer", file->path,
                  MOST_EDITED_TYPES);
    const bool is_meant = !err->failed;
    if (is_meant)
        tagger_assign(file->tagger, &fresh.listing, file->first_id, err);
    outfile_finish(&out, err);
    return settle(file, &fresh, is_meant, err);
}

static void forget(struct example_file *file, size_t i)
{
    struct past_example *past = &file->past.items[i];
    dataset_free(&past->one);
    memmove(past, past + 1, (--file->past.count - i) * sizeof *past);
}

/* Replaces or removes an example, and remembers it. */
static bool change_old(struct example_file *file, uint64_t id, const struct dataset *one,
                       struct error *err)
{
    const struct edit edit = { id, example_file_find(file, id), .takes_out = true, .one = one };
    if (edit.place == NOT_FOUND)
        return refuse_id(file, id, err);
    const struct dataset *all = &file->now.listing.examples;
    struct past_example past = { id, .place = edit.place };
    if (!list_reserve(&file->past, file->past.count + 1, err) ||
        !dataset_add(&past.one, &all->corpus.items[edit.place], &all->types, err) ||
        !(past.line = copy_edited(&file->now, edit, &past.one.corpus.arena, err)) ||
        !change(file, edit, err)) {
        dataset_free(&past.one);
        return false;
    }
    file->past.items[file->past.count++] = past;
    if (file->past.count > MOST_UNDONE)
        forget(file, 0);
    return true;
}

bool example_file_put(struct example_file *file, uint64_t *id, const struct dataset *one,
                      struct error *err)
{
    if (*id)
        return change_old(file, *id, one, err);
    const size_t end = file->now.listing.examples.corpus.count;
    if (change(file, (struct edit){ file->next_id, end, .one = one }, err))
        *id = file->next_id++;
    return !err->failed;
}

bool example_file_remove(struct example_file *file, uint64_t id, struct error *err)
{
    return change_old(file, id, NULL, err);
}

bool example_file_undo(struct example_file *file, uint64_t id, struct error *err)
{
    size_t n = file->past.count;
    while (n > 0 && file->past.items[n - 1].id != id)
        n--;
    if (n == 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "none of the last %zu changes is of example %" PRIu64 "; edit it instead",
                         MOST_UNDONE, id);
    const struct past_example *past = &file->past.items[n - 1];
    const size_t place = example_file_find(file, id), end = file->now.listing.examples.corpus.count;
    const struct edit edit = { id, place == NOT_FOUND ? min_size(past->place, end) : place,
                               place != NOT_FOUND, &past->one, past->line };
    if (change(file, edit, err))
        forget(file, n - 1);
    return !err->failed;
}
