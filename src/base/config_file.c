#include "base/config_file.h"

#include "base/lines.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static char *trim(char *text, size_t end)
{
    size_t start = 0;
    text_trim(text, &start, &end);
    text[end] = '\0';
    return text + start;
}

/* What is inside quotes, or else what comes before a comment. */
static char *unquote(char *value)
{
    char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (close && strchr("#;", close[1 + strspn(close + 1, " \t")])) {
        *close = '\0';
        return value + 1;
    }
    size_t end = 0;
    while (value[end] &&
           !(strchr("#;", value[end]) && (end == 0 || isblank((unsigned char)value[end - 1]))))
        end++;
    return trim(value, end);
}

static bool read_line(char *line, config_handler *handle, void *context, struct error *err)
{
    if (strchr("#;", *line) || (*line == '[' && strchr(line, ']'))) /* or it is empty */
        return true;
    const size_t sign = strcspn(line, "=:");
    if (sign == 0 || !line[sign])
        return error_set(err, ERROR_SETTING,
                         "not a setting; write `key = value`, `[section]` or `# comment`");
    const char *value = unquote(trim(line + sign + 1, strlen(line + sign + 1)));
    const char *key = trim(line, sign);
    return handle(context, key, value, err) || error_prefix(err, "%.60s", key);
}

bool config_file_read(const char *path, config_handler *handle, void *context, struct error *err)
{
    struct lines lines;
    if (lines_open(&lines, path, NULL, err))
        while (!err->failed && lines_next(&lines, err))
            if (!read_line(trim(lines.text, lines.length), handle, context, err))
                error_prefix(err, "%s:%zu", lines.name, lines.number);
    lines_close(&lines);
    return !err->failed;
}

void config_file_write_text(FILE *out, const char *key, const char *value)
{
    const char *quote = !strpbrk(value, " #;'\"") ? "" : strchr(value, '"') ? "'" : "\"";
    fprintf(out, "%s = %s%s%s\n", key, quote, value, quote);
}
