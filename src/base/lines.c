#include "base/lines.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GZIP_DAMAGED "%s:%zu: the gzip data is cut short or damaged; get the file again"

bool lines_open(struct lines *lines, const char *path, const char *encoding, struct error *err)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    *lines = (struct lines){ .name = is_stdin ? "stdin" : path,
                             .encoding = encoding,
                             .limit = LINE_LIMIT,
                             .encoding_flag = "encoding" };
    lines->descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    struct stat status;
    if (lines->descriptor < 0 || fstat(lines->descriptor, &status) != 0 ||
        (S_ISREG(status.st_mode) && !(lines->file = gzdopen(lines->descriptor, "rb"))))
        return error_set(err, ERROR_FILE, "%s: cannot open (%s); check the path", lines->name,
                         strerror(errno));
    if (!encoding)
        return true;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_set(err, ERROR_SETTING,
                         "--encoding: '%s' is not known; give a name from `iconv %s`, such as "
                         "cp1252 or UTF-16",
                         encoding, "--list");
    lines->converter = converter;
    return true;
}

/* 0 at the end of the file, or on failure. */
static size_t read_bytes(struct lines *lines, char *bytes, size_t room, struct error *err)
{
    const ssize_t count = lines->file ? gzread(lines->file, bytes, (unsigned)room)
                                      : read(lines->descriptor, bytes, room);
    int status = count < 0 ? Z_ERRNO : Z_OK;
    if (lines->file)
        gzerror(lines->file, &status);
    lines->is_cut |= status == Z_BUF_ERROR; /* which zlib 1.3.2 forgets at the next read */
    if (count > 0)
        return (size_t)count;
    if (status == Z_ERRNO)
        error_set(err, ERROR_FILE, "%s: cannot read (%s); give a readable text file", lines->name,
                  strerror(errno));
    else if (status != Z_OK || lines->is_cut)
        error_set(err, ERROR_INPUT, GZIP_DAMAGED, lines->name, lines->number);
    return 0;
}

/* The same through iconv, into the buffer. What precedes a bad byte is delivered first, so that the
 * error names its line. */
static size_t read_converted(struct lines *lines, struct error *err)
{
    char *out = lines->buffer;
    size_t room = sizeof lines->buffer;
    for (;;) {
        char *in = lines->raw;
        const bool illegal =
            iconv(lines->converter, &in, &lines->n_raw, &out, &room) == SIZE_MAX && errno == EILSEQ;
        memmove(lines->raw, in, lines->n_raw);
        if (out > lines->buffer)
            return sizeof lines->buffer - room;
        const size_t count = illegal ? 0
                                     : read_bytes(lines, lines->raw + lines->n_raw,
                                                  sizeof lines->raw - lines->n_raw, err);
        if (count == 0)
            break;
        lines->n_raw += count;
    }
    if (lines->n_raw > 0)
        error_set(err, ERROR_INPUT, "%s:%zu: not %s text (0x%02X); give the file's own --%s",
                  lines->name, lines->number, lines->encoding, (unsigned char)lines->raw[0],
                  lines->encoding_flag);
    else /* Some encodings hold a letter back, in case an accent follows. */
        iconv(lines->converter, NULL, NULL, &out, &room);
    return sizeof lines->buffer - room;
}

/* Whether there is a byte at buffer[at], after reading more if need be. */
static bool fill(struct lines *lines, struct error *err)
{
    if (lines->at < lines->filled)
        return true;
    const size_t count = lines->converter
                             ? read_converted(lines, err)
                             : read_bytes(lines, lines->buffer, sizeof lines->buffer, err);
    if (count == 0)
        return false;
    if (lines->filled == 0)
        lines->cr_ends = memchr(lines->buffer, '\r', count) && !memchr(lines->buffer, '\n', count);
    lines->at = 0;
    lines->filled = count;
    return true;
}

static bool check_length(struct lines *lines, struct error *err)
{
    const struct char_list *line = &lines->line;
    if (line->count <= lines->limit ||
        (line->count == lines->limit + 1 && line->items[lines->limit] == '\r'))
        return true;
    const char opening = line->items[strspn(line->items, BYTE_ORDER_MARK " \t")];
    const bool json = lines->long_json && (opening == '{' || opening == '[');
    if (json && line->count <= JSON_LINE_LIMIT)
        return true;
    lines->is_bad = true;
    return error_set(err, ERROR_INPUT,
                     "%s:%zu: the line is longer than %zu %s; split it into lines", lines->name,
                     lines->number, json ? 1 : lines->limit >> 20, json ? "GiB" : "MiB");
}

/* Takes the buffer's bytes up to a line end, and that end. Returns how many came before it. */
static size_t take_piece(struct lines *lines, const char **end)
{
    const char *start = lines->buffer + lines->at;
    size_t length = lines->filled - lines->at;
    *end = memchr(start, lines->cr_ends ? '\r' : '\n', length);
    length = *end ? (size_t)(*end - start) : length;
    const char *feed = lines->cr_ends ? memchr(start, '\n', length) : NULL;
    if (feed)
        length = (size_t)((*end = feed) - start);
    lines->at += length + (*end != NULL);
    lines->unfinished = !*end;
    return length;
}

/* "\n", "\r" or "\r\n", for a line end that has just been taken. */
static const char *take_ending(struct lines *lines, char end, struct error *err)
{
    if (end == '\n')
        return "\n";
    const bool has_feed = fill(lines, err) && lines->buffer[lines->at] == '\n';
    lines->at += has_feed;
    return has_feed ? "\r\n" : "\r";
}

/* Gathers the bytes up to the next line end. */
static bool read_line(struct lines *lines, struct error *err)
{
    struct char_list *line = &lines->line;
    const char *ending = "";
    line->count = 0;
    for (const char *end = NULL; !end && fill(lines, err);) {
        const char *start = lines->buffer + lines->at;
        if (!char_list_append(line, start, take_piece(lines, &end), err))
            return false;
        if (end)
            ending = take_ending(lines, *end, err);
        if (!check_length(lines, err))
            return false;
    }
    const size_t stored = line->count;
    while (line->count > 0 && line->items[line->count - 1] == '\r')
        line->count--;
    return !err->failed &&
           char_list_append(&lines->ending, line->items + line->count, stored - line->count, err) &&
           char_list_append(&lines->ending, ending, strlen(ending), err) &&
           char_list_append(line, "", 0, err);
}

/* Passes over the rest of a line that was too long. */
static void finish_bad_line(struct lines *lines, struct error *err)
{
    while (lines->is_bad && lines->unfinished && fill(lines, err)) {
        const char *end;
        take_piece(lines, &end);
        if (end)
            take_ending(lines, *end, err);
    }
    lines->is_bad = false;
}

static bool refuse_bytes(const struct lines *lines, size_t valid, struct error *err)
{
    const char *line = lines->line.items;
    if (text_starts_with(line, "\x1f\x8b") && lines->file)
        return error_set(err, ERROR_INPUT, GZIP_DAMAGED, lines->name, lines->number);
    if (text_starts_with(line, "\x1f\x8b"))
        return error_set(err, ERROR_INPUT,
                         "%s: gzip data in a pipe; give the file's name, or pipe it through zcat",
                         lines->name);
    if (text_starts_with(line, "\x89HDF"))
        return error_set(
            err, ERROR_INPUT,
            "%s: an HDF5 file, not text; " BY_FRONT_END(
                "a bank goes to --bank, and a checkpoint to --model",
                "a bank goes to exner_tagger_load(), and a checkpoint to exner_model_open()"),
            lines->name);
    if (text_starts_with(line, "PK\3\4") || text_starts_with(line, "PAR1\x15"))
        return error_set(
            err, ERROR_INPUT, "%s: %s, not text; save its content as CSV or as text", lines->name,
            line[1] == 'K' ? "a zip archive, such as .xlsx or .docx" : "a Parquet file");
    const unsigned char *bad = (const unsigned char *)line + valid;
    if (!bad[0])
        return error_set(err, ERROR_INPUT,
                         "%s:%zu: a NUL character at byte %zu of the line; remove it, as `tr -d "
                         "'\\000'` does, or if the file is UTF-16 give that as its --%s",
                         lines->name, lines->number, valid + 1, lines->encoding_flag);
    return error_set(err, ERROR_INPUT,
                     "%s:%zu: not UTF-8 text (0x%02X at byte %zu of the line%s); save the file as "
                     "UTF-8, or give a data file's --%s, such as cp1252 or UTF-16",
                     lines->name, lines->number, bad[0], valid + 1,
                     bad[0] == 0xed && (bad[1] & 0xe0) == 0xa0
                         ? ", perhaps an emoji written as two surrogates, which you can retype"
                         : "",
                     lines->encoding_flag);
}

bool lines_next(struct lines *lines, struct error *err)
{
    static char nothing[] = "";
    finish_bad_line(lines, err);
    lines->number++;
    lines->text = nothing;
    lines->length = lines->ending.count = 0;
    lines->has_mark = false;
    if (!fill(lines, err) || !read_line(lines, err))
        return false;
    const struct char_list *line = &lines->line;
    lines->has_mark = lines->number == 1 && text_starts_with(line->items, BYTE_ORDER_MARK);
    lines->text = line->items + (lines->has_mark ? strlen(BYTE_ORDER_MARK) : 0);
    lines->length = line->count - (size_t)(lines->text - line->items);
    const size_t valid = text_valid_length(line->items, line->count);
    lines->is_bad = valid < line->count;
    return !lines->is_bad || refuse_bytes(lines, valid, err);
}

bool lines_append(struct char_list *stored, const struct lines *lines, struct error *err)
{
    return char_list_append(stored, BYTE_ORDER_MARK, lines->has_mark ? strlen(BYTE_ORDER_MARK) : 0,
                            err) &&
           char_list_append(stored, lines->text, lines->length, err) &&
           (lines->ending.count == 0 ||
            char_list_append(stored, lines->ending.items, lines->ending.count, err));
}

bool lines_ready(const struct lines *lines)
{
    struct pollfd input = { .fd = lines->descriptor, .events = POLLIN };
    return lines->file || memchr(lines->buffer + lines->at, '\n', lines->filled - lines->at) ||
           poll(&input, 1, 0) > 0;
}

size_t lines_position(const struct lines *lines)
{
    if (!lines->file)
        return 0;
    const size_t unread =
        lines->converter || !gzdirect(lines->file) ? 0 : lines->filled - lines->at;
    return (size_t)(gzdirect(lines->file) ? gztell(lines->file) : gzoffset(lines->file)) - unread;
}

void lines_close(struct lines *lines)
{
    if (lines->file)
        gzclose(lines->file);
    else if (lines->descriptor >= 0)
        close(lines->descriptor);
    if (lines->converter)
        iconv_close(lines->converter);
    free(lines->line.items);
    free(lines->ending.items);
}
