#include "data/census.h"

#include "base/text.h"
#include "data/reader.h"

#include <stdlib.h>

/* Whether a line has a tab, aligned columns, or a field that is a tag, as in "Ana,B-PER". */
static bool looks_like_columns(const char *line)
{
    if (strchr(line, '\t') || strstr(line, "   "))
        return true;
    for (size_t length; *line; line += length + (line[length] != '\0')) {
        length = strcspn(line, " ,;|/\"");
        if (tag_is_plain((struct field){ line, length }) &&
            (strchr("OBI", line[0]) || line[length] == '\0'))
            return true;
    }
    return false;
}

static bool is_unmarked_tag(struct field field)
{
    return tag_is_plain(field) && !memmem(field.text, field.length, "](", 2);
}

static bool has_tag_after_tab(const struct field_list *fields)
{
    for (size_t i = 1; i < fields->count; i++) {
        const struct field field = fields->items[i];
        if (field.text[-1] == '\t' && is_unmarked_tag(field) && field.text[field.length] != ' ')
            return true;
    }
    return false;
}

bool census_add(struct census *census, const char *line, struct error *err)
{
    const struct field_list *fields = &census->fields;
    if (!line[strspn(line, ",; \t")] || !fields_split(&census->fields, line, " \t", err))
        return !err->failed;
    if (line[0] != '#' && census->n_rows++ == 0)
        census->first_row = ontonotes_is_row(fields) ? INPUT_ONTONOTES
                            : atis_is_line(fields)   ? INPUT_ATIS
                                                     : INPUT_AUTO;
    size_t n_tags = 0;
    while (n_tags < fields->count && tag_is_plain(fields->items[n_tags]))
        n_tags++;
    census->n_only_tags += n_tags == fields->count;
    const bool is_row = has_tag_after_tab(fields);
    if (strstr(line, "](") && !is_row) {
        census->n_marked++;
    } else if (looks_like_columns(line)) {
        census->n_columns++;
        census->n_tagged +=
            n_tags > 0 || is_row || is_unmarked_tag(fields->items[fields->count - 1]);
    } else if (line[0] != '#') { /* which may be a comment */
        census->n_plain++;
        const char *gap = strpbrk(line, ",;");
        census->n_two += fields->count == 2 || (gap && gap[1] != ' ' && !strpbrk(gap + 1, ",;"));
    }
    return true;
}

enum input_format census_format(const struct census *census)
{
    /* Two plain fields may be a word and a bare type. */
    const bool columns =
        (census->n_marked > 0 ? census->n_tagged : census->n_columns) > census->n_marked &&
        (census->n_columns >= census->n_plain || census->n_plain == census->n_two);
    return census->first_row ? census->first_row : columns ? INPUT_CONLL : INPUT_MARKED;
}

void census_free(struct census *census)
{
    free(census->fields.items);
    census->fields = (struct field_list){ 0 };
}

bool census_add_written(struct census *census, char *line, struct error *err)
{
    census->has_stray |= !census->has_opened && json_opens(line);
    size_t start = 0, end = strlen(line);
    text_trim(line, &start, &end);
    line[end] = '\0';
    line += start;
    census->has_opened |= *line && !json_may_follow(line);
    census->has_stray |= marked_find_stray(&census->fields, line, err) != STRAY_NONE;
    return census_add(census, line, err);
}

bool census_reads_as_marked(const struct census *census)
{
    return !census->has_stray && census_format(census) == INPUT_MARKED;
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
