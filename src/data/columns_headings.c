/* The first row of a table that a spreadsheet or a data frame saved. */
#include "data/columns.h"

#include <ctype.h>

static const char *const headings[] = {
    [HEADS_WORDS] = " word words token tokens form text wort mot palabra parola ",
    [HEADS_TAGS] = (" tag tags label labels ner ne entity entities type class category bio iob typ "
                    "kategorie etiqueta "),
    [HEADS_SENTENCES] = " sentence sentences sent ",
};

static bool has_part(struct field cell, const char *list)
{
    char part[16];
    for (size_t i = 0, length = 0; i <= cell.length; i++) {
        if (i < cell.length && !strchr(" _.-", cell.text[i])) {
            if (length < sizeof part)
                part[length++] = (char)tolower((unsigned char)cell.text[i]);
        } else if (cell_is_listed((struct field){ part, length }, list)) {
            return true;
        } else {
            length = 0;
        }
    }
    return false;
}

bool cell_heads(struct field cell, enum heading what)
{
    return has_part(cell, headings[what]);
}

bool cells_are_headings(const struct field_list *cells)
{
    bool has_words = false, has_tags = false;
    for (size_t i = 0; i < cells->count; i++)
        if (!has_words && cell_heads(cells->items[i], HEADS_WORDS))
            has_words = true;
        else
            has_tags |= cell_heads(cells->items[i], HEADS_TAGS);
    return has_words && has_tags && !cells_have_tag(cells);
}

/* A type may well be called record_label, so here only a whole cell counts. pandas numbers columns
 * that have no name. */
bool cells_are_title(const struct field_list *cells, bool lacks_tabs)
{
    static const char *const names[] = { "tag", "tags", "label", "labels", "ner", "ner_tags" };
    const struct field last = cells->items[cells->count - 1];
    for (size_t i = 0; i < COUNT(names); i++)
        if (last.length == strlen(names[i]) && strncasecmp(last.text, names[i], last.length) == 0)
            return true;
    return lacks_tabs || (cells->count > 1 && cell_is_number(last) &&
                          cell_is_number(cells->items[cells->count - 2]));
}
