/* The page filters and sorts with no script. Each entity is written twice: in its text, and as a
 * row that only the sorted views show, and that CSS orders by its score. The controls hold the
 * counts, so they are written last, and CSS lifts them to the top. */
#include "report/tag_page.h"

#include "base/text.h"
#include "report/html.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXT_BYTES ((size_t)50) /* of a row, on each side of its entity */

/* clang-format off */
static const char style[] =
    "main { display: flex; flex-direction: column }\n"
    "form { order: -20000; margin-bottom: .75rem }\n"
    "fieldset { min-width: 0; margin: 0; padding: .15rem 0; border: 0; line-height: 2.1;"
    " font-size: .875rem }\n"
    "legend { float: left; width: 3rem; padding: 0; color: var(--faint) }\n"
    "label { display: inline-block; margin-right: .75rem; cursor: pointer }\n"
    ".line, .hit { grid-template-columns: minmax(2rem, auto) minmax(0, 1fr); column-gap: .75rem;"
    " align-items: baseline; padding: .2rem 0; border-top: 1px solid var(--rule) }\n"
    ".line { display: grid }\n"
    ".line::before { content: attr(data-line); color: var(--faint); font-size: .75rem;"
    " line-height: 2rem; text-align: right }\n"
    ".line details, .line > .note { grid-column: 2; font-size: .875rem }\n"
    ".line summary { color: var(--faint); line-height: 1.9 }\n"
    ".note { margin: 0 0 .5rem 1rem; white-space: pre-wrap; unicode-bidi: plaintext }\n"
    ".hit { display: none; line-height: 2; font-variant-numeric: tabular-nums }\n"
    ".hit b { font-weight: normal }\n"
    "main:has(#in-order:not(:checked)) > :is(.line, h2) { display: none }\n"
    "main:has(#in-order:not(:checked)) > .hit { display: grid; order: var(--score) }\n"
    "main:has(#highest:checked) > .hit { order: calc(-1 * var(--score)) }\n";
/* clang-format on */

bool tag_page_begin(struct tag_page *page, FILE *out, const char *input, const struct names *types,
                    struct error *err)
{
    *page =
        (struct tag_page){ out, types, .counts = calloc(types->count + 1, sizeof *page->counts) };
    if (!page->counts)
        return error_out_of_memory(err);
    html_begin_head(out, "Entities", input);
    fputs(style, out);
    for (size_t type = 0; type < types->count; type++)
        fprintf(out,
                "main:has(#t%zu:checked) :is(.line:not([data-types~='%zu']), "
                ":is(.hit, details):not([data-type='%zu']), mark:not([data-type='%zu']) .label)"
                " { display: none !important }\n"
                "main:has(#t%zu:checked) mark:not([data-type='%zu'])"
                " { padding: 0; border: 0; background: none }\n",
                type, type, type, type, type, type);
    html_begin_body(out, "Entities", input);
    fputs("<p class=\"faint\">Each entity is shown with its type, and a score from 0 to "
          "1.</p>\n<main>\n",
          out);
    return true;
}

void tag_page_file(struct tag_page *page, const char *file)
{
    page->file = file;
    fputs("<h2>", page->out);
    html_name(page->out, file);
    fputs("</h2>\n", page->out);
}

static struct word bytes_of(const struct sentence *sentence, struct span span)
{
    return (struct word){ sentence->words[span.first].start, sentence->words[span.end - 1].end };
}

static void write_note(FILE *out, const char *note)
{
    fputs("<p class=\"note\">", out);
    html_text(out, note, strlen(note));
    fputs("</p>", out);
}

/* Folded away under the sentence, where a keyboard, a touch and a search all reach them. */
static void write_notes(const struct tag_page *page, const struct sentence *sentence,
                        const struct span_list *spans, const char *const *notes)
{
    FILE *out = page->out;
    for (size_t i = 0; i < spans->count; i++) {
        if (!notes[i])
            continue;
        const struct word entity = bytes_of(sentence, spans->items[i]);
        fprintf(out, "<details data-type=\"%zu\"><summary><bdi>", spans->items[i].type);
        html_text(out, sentence->text + entity.start, entity.end - entity.start);
        fputs("</bdi> ", out);
        html_type(out, page->types, spans->items[i].type);
        fputs("</summary>", out);
        write_note(out, notes[i]);
        fputs("</details>", out);
    }
}

static void write_row(const struct tag_page *page, const struct sentence *sentence,
                      struct span span)
{
    FILE *out = page->out;
    const char *text = sentence->text;
    const struct word entity = bytes_of(sentence, span);
    const size_t first =
        text_round_down(text, entity.start - min_size(entity.start, CONTEXT_BYTES));
    const size_t end =
        text_round_down(text, entity.end + strnlen(text + entity.end, CONTEXT_BYTES));
    fprintf(out,
            "<div class=\"hit\" data-type=\"%zu\" style=\"--score:%.0f\"><span>%.2f</span><span "
            "dir=\"auto\">%s",
            span.type, 10000 * (double)span.score, (double)span.score, first > 0 ? "…" : "");
    html_text(out, text + first, entity.start - first);
    fprintf(out, "<b class=\"type c%zu\">", span.type % N_COLOURS);
    html_text(out, text + entity.start, entity.end - entity.start);
    fputs("<span class=\"label\" dir=\"ltr\">", out);
    html_name(out, page->types->items[span.type]);
    fputs("</span></b>", out);
    html_text(out, text + entity.end, end - entity.end);
    fprintf(out, "%s <span class=\"faint\" dir=\"ltr\">", text[end] ? "…" : "");
    if (page->file)
        html_name(out, page->file);
    fprintf(out, "%s%zu</span></span></div>\n", page->file ? ":" : "line ", sentence->line);
}

/* Counts the entities, and lists each of their types once. */
static void write_types(struct tag_page *page, const struct span_list *spans)
{
    page->n_texts++;
    for (size_t i = 0; i < spans->count; i++) {
        struct type_count *count = &page->counts[spans->items[i].type];
        if (count->last_text < page->n_texts)
            fprintf(page->out, "%s%zu", i > 0 ? " " : "", spans->items[i].type);
        *count = (struct type_count){ count->entities + 1, page->n_texts };
    }
}

void tag_page_sentence(struct tag_page *page, const struct sentence *sentence,
                       const struct span_list *spans, const char *const *notes, const char *remark)
{
    FILE *out = page->out;
    struct highlighter line = { out, sentence, page->types, 0 };
    fputs("<div class=\"line\" data-types=\"", out);
    write_types(page, spans);
    fprintf(out, "\" data-line=\"%zu\"><p class=\"text\" dir=\"auto\">", sentence->line);
    for (size_t i = 0; i < spans->count; i++) {
        char score[16];
        snprintf(score, sizeof score, "%.2f", (double)spans->items[i].score);
        highlight_span(&line, spans->items[i], score, false);
    }
    highlight_end(&line);
    fputs("</p>", out);
    if (notes)
        write_notes(page, sentence, spans, notes);
    if (remark)
        write_note(out, remark);
    fputs("</div>\n", out);
    for (size_t i = 0; i < spans->count; i++)
        write_row(page, sentence, spans->items[i]);
}

void tag_page_end(struct tag_page *page)
{
    FILE *out = page->out;
    size_t total = 0;
    for (size_t type = 0; type < page->types->count; type++)
        total += page->counts[type].entities;
    fprintf(out,
            "<form>\n<fieldset><legend>Show</legend>\n"
            "<label><input type=\"radio\" name=\"type\" checked/> all types %zu</label>\n",
            total);
    for (size_t type = 0; type < page->types->count; type++) {
        fprintf(out, "<label><input type=\"radio\" name=\"type\" id=\"t%zu\"/> ", type);
        html_type(out, page->types, type);
        fprintf(out, " %zu</label>\n", page->counts[type].entities);
    }
    fputs(
        "</fieldset>\n<fieldset><legend>Sort</legend>\n"
        "<label><input type=\"radio\" name=\"sort\" id=\"in-order\" checked/> as in the "
        "text</label>\n"
        "<label><input type=\"radio\" name=\"sort\" id=\"highest\"/> highest score first</label>\n"
        "<label><input type=\"radio\" name=\"sort\" id=\"lowest\"/> lowest score first</label>\n"
        "</fieldset>\n</form>\n</main>\n",
        out);
    html_end(out);
}

void tag_page_free(struct tag_page *page)
{
    free(page->counts);
}
