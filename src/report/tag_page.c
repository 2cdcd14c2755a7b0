#include "report/tag_page.h"

#include "report/html.h"

#include <string.h>

void tag_page_begin(FILE *out, const char *input, const struct names *types)
{
    html_begin(out, "Entities", input);
    fputs("<p class=\"faint\">Each entity is followed by its type, and a score from 0 to 1.</p>\n"
          "<p class=\"legend\">\n",
          out);
    for (size_t type = 0; type < types->count; type++) {
        html_type(out, types, type);
        fputc('\n', out);
    }
    fputs("</p>\n", out);
}

/* Folded away under the sentence, where a keyboard, a touch and a search all reach them. */
static void write_notes(FILE *out, const struct sentence *sentence, const struct span_list *spans,
                        const struct names *types, const char *const *notes)
{
    for (size_t i = 0; i < spans->count; i++) {
        if (!notes[i])
            continue;
        const struct span span = spans->items[i];
        const size_t start = sentence->words[span.first].start;
        fputs("<details><summary><bdi>", out);
        html_text(out, sentence->text + start, sentence->words[span.end - 1].end - start);
        fputs("</bdi> ", out);
        html_type(out, types, span.type);
        fputs("</summary><p class=\"note\">", out);
        html_text(out, notes[i], strlen(notes[i]));
        fputs("</p></details>", out);
    }
}

void tag_page_sentence(FILE *out, const struct sentence *sentence, const struct span_list *spans,
                       const struct names *types, const char *const *notes)
{
    struct highlighter line = { out, sentence, types, 0 };
    fprintf(out, "<div class=\"line\" data-line=\"%zu\"><p class=\"text\" dir=\"auto\">",
            sentence->line);
    for (size_t i = 0; i < spans->count; i++) {
        char score[16];
        snprintf(score, sizeof score, "%.2f", (double)spans->items[i].score);
        highlight_span(&line, spans->items[i], score, false);
    }
    highlight_end(&line);
    fputs("</p>", out);
    if (notes)
        write_notes(out, sentence, spans, types, notes);
    fputs("</div>\n", out);
}

void tag_page_end(FILE *out)
{
    html_end(out);
}
