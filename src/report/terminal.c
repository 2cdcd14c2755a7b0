#include "report/terminal.h"

#include "base/progress.h"
#include "base/text.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static bool is_control(int32_t code)
{
    return (code < ' ' && code != '\t') || (code >= 0x7f && code < 0xa0);
}

bool terminal_would_escape(const char *text)
{
    for (size_t at = 0, length = strlen(text); at < length;) {
        const int32_t code = text_next(text, length, &at);
        if (is_control(code) && code != '\r' && code != '\n')
            return true;
    }
    return false;
}

/* In runs, since stderr has no buffer, and commands that share it would mix their letters. */
void terminal_write(FILE *out, const char *text, size_t length)
{
    size_t done = 0;
    for (size_t at = 0; at < length;) {
        const size_t start = at;
        const int32_t code = text_next(text, length, &at);
        if (!is_control(code))
            continue;
        fprintf(out, "%.*s\\x%02X", (int)(start - done), text + done,
                code < 0 ? (unsigned char)text[start] : (unsigned)code);
        done = at;
    }
    if (done < length)
        fwrite(text + done, 1, length - done, out);
}

static void write_escaped(FILE *out, const char *text, size_t start, size_t end)
{
    while (start < end) {
        size_t plain = 0;
        while (start + plain < end && !strchr("[]\\\r\n", text[start + plain]))
            plain++;
        terminal_write(out, text + start, plain);
        if ((start += plain) == end)
            break;
        const char special = text[start++];
        if (special != '\r' && special != '\n')
            fprintf(out, "\\%c", special);
        else if (special == '\n' || text[start] != '\n')
            fputc(' ', out);
    }
}

void terminal_entities(FILE *out, const struct sentence *sentence, const struct span_list *spans,
                       const struct names *types, bool colour)
{
    size_t done = 0;
    for (size_t i = 0; i < spans->count; i++) {
        const struct span span = spans->items[i];
        const size_t start = sentence->words[span.first].start;
        const char *type = types->items[span.type];
        write_escaped(out, sentence->text, done, start);
        done = sentence->words[span.end - 1].end;
        if (colour)
            fprintf(out, "\033[1;%zum", 31 + span.type % 6);
        fputc('[', out);
        write_escaped(out, sentence->text, start, done);
        fputs(colour ? "]\033[22m(" : "](", out);
        terminal_write(out, type, strlen(type));
        fputs(colour ? ")\033[0m" : ")", out);
    }
    write_escaped(out, sentence->text, done, strlen(sentence->text));
    fputc('\n', out);
}

/* There is one stderr, so there is one status line. */
static bool status_showing;
static double status_time;

void terminal_clear_status(void)
{
    if (status_showing)
        fputs("\r\033[K", stderr);
    status_showing = false;
}

static void write_line(const char *format, va_list args, const char *end)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, args);
    terminal_clear_status();
    terminal_write(stderr, line, strlen(line));
    fputs(end, stderr);
}

void terminal_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(format, args, "\n");
    va_end(args);
}

void terminal_status(const char *format, ...)
{
    const bool live = isatty(STDERR_FILENO);
    const double now = clock_seconds();
    if (status_time == 0)
        status_time = now;
    if (now - status_time < (live ? 0.1 : 10))
        return;
    va_list args;
    va_start(args, format);
    write_line(format, args, live ? "" : "\n");
    va_end(args);
    status_showing = live;
    status_time = now;
}

bool terminal_progress(void *context, const char *task, double done, double total)
{
    (void)context;
    static const char bar[] = "########################";
    const int width = (int)strlen(bar);
    if (done >= total)
        terminal_clear_status();
    else if (isatty(STDERR_FILENO))
        terminal_status("%s: [%-*.*s] %.0f%%", task, width, (int)(width * done / total), bar,
                        100 * done / total);
    else
        terminal_status("%s: %.0f%%", task, 100 * done / total);
    return true;
}

const char *format_duration(char text[32], double seconds)
{
    const int whole = (int)(seconds + 0.5);
    if (whole < 60)
        snprintf(text, 32, "%ds", whole);
    else if (whole < 3600)
        snprintf(text, 32, "%dm%02ds", whole / 60, whole % 60);
    else
        snprintf(text, 32, "%dh%02dm", whole / 3600, whole / 60 % 60);
    return text;
}
