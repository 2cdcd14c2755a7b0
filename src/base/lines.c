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

bool lines_open(struct lines *lines, const char *path, const char *encoding, struct error *err)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    *lines = (struct lines){ .name = is_stdin ? "stdin" : path, .encoding = encoding };
    lines->descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    struct stat status;
    if (lines->descriptor < 0 || fstat(lines->descriptor, &status) != 0 ||
        (S_ISREG(status.st_mode) && !(lines->file = gzdopen(lines->descriptor, "rb"))))
        return error_set(err, "%s: cannot open (%s); check the path", lines->name, strerror(errno));
    return true;
}

/* The next byte, not consumed; or EOF. */
static int peek(struct lines *lines, struct error *err)
{
    if (lines->at == lines->filled) {
        const ssize_t count = lines->file
                                  ? gzread(lines->file, lines->buffer, sizeof lines->buffer)
                                  : read(lines->descriptor, lines->buffer, sizeof lines->buffer);
        int status = count < 0 ? Z_ERRNO : Z_OK;
        if (count <= 0 && lines->file)
            gzerror(lines->file, &status);
        if (status == Z_ERRNO)
            error_set(err, "%s: cannot read (%s); give a readable text file", lines->name,
                      strerror(errno));
        else if (status != Z_OK)
            error_set(err, "%s:%zu: the gzip data is cut short or damaged; get the file again",
                      lines->name, lines->number);
        if (count <= 0)
            return EOF;
        if (lines->filled == 0)
            lines->cr_ends = memchr(lines->buffer, '\r', (size_t)count) &&
                             !memchr(lines->buffer, '\n', (size_t)count);
        lines->at = 0;
        lines->filled = (size_t)count;
    }
    return (unsigned char)lines->buffer[lines->at];
}

bool lines_next(struct lines *lines, struct error *err)
{
    lines->number++;
    if (peek(lines, err) == EOF)
        return false;
    struct char_list *line = &lines->line;
    line->count = 0;
    for (int byte; (byte = peek(lines, err)) != EOF;) {
        lines->at++;
        if (byte == '\n' || (byte == '\r' && lines->cr_ends && peek(lines, err) != '\n'))
            break;
        if (line->count == LINE_LIMIT)
            return error_set(err, "%s:%zu: the line is longer than 1 MiB; split it into lines",
                             lines->name, lines->number);
        if (!list_push(line, (char)byte, err))
            return false;
    }
    while (line->count > 0 && line->items[line->count - 1] == '\r')
        line->count--;
    if (err->failed || !char_list_append(line, "", 0, err))
        return false;

    if (text_starts_with(line->items, "\x1f\x8b"))
        return error_set(err,
                         "%s: gzip data in a pipe; give the file's name, or pipe it through zcat",
                         lines->name);
    if (text_starts_with(line->items, "\x89HDF"))
        return error_set(
            err, "%s: an HDF5 file, not text; a bank goes to --bank, and a checkpoint to --model",
            lines->name);
    const size_t valid = text_valid_length(line->items, line->count);
    if (valid < line->count)
        return error_set(err,
                         "%s:%zu: not UTF-8 text (0x%02X at byte %zu of the line); save the file "
                         "as UTF-8, or convert it with iconv",
                         lines->name, lines->number, (unsigned char)line->items[valid], valid + 1);
    const size_t mark = lines->number == 1 && text_starts_with(line->items, "\xef\xbb\xbf") ? 3 : 0;
    lines->text = line->items + mark;
    lines->length = line->count - mark;
    return true;
}

bool lines_ready(const struct lines *lines)
{
    struct pollfd input = { .fd = lines->descriptor, .events = POLLIN };
    return lines->file || memchr(lines->buffer + lines->at, '\n', lines->filled - lines->at) ||
           poll(&input, 1, 0) > 0;
}

void lines_close(struct lines *lines)
{
    if (lines->file)
        gzclose(lines->file);
    else if (lines->descriptor >= 0)
        close(lines->descriptor);
    free(lines->line.items);
}
