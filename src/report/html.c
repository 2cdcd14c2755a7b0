#include "report/html.h"

#include "base/text.h"
#include "base/version.h"

#include <string.h>

const char *const html_colours[N_COLOURS] = {
    "#2f7ed8", "#e0700f", "#12a06b", "#d6559f", "#b09400",
    "#8a63e6", "#10a0b8", "#e03c3c", "#96704e", "#7d8894",
};

/* clang-format off */
static const char style[] =
    ":root { color-scheme: light dark; --paper: #fff; --ink: #1c2026; --faint: #5c6570;"
    " --rule: #dde1e6 }\n"
    "@media (prefers-color-scheme: dark) {"
    " :root { --paper: #16181d; --ink: #e4e7eb; --faint: #a0a8b3; --rule: #343a44 } }\n"
    "body { max-width: 60rem; margin: 0 auto; padding: 1rem; background: var(--paper);"
    " color: var(--ink); font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.5rem; margin: .5rem 0 }\n"
    "h1 bdi { font-weight: normal }\n"
    "h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }\n"
    "h3 { font-size: 1rem; margin: 1.25rem 0 .25rem }\n"
    "summary { cursor: pointer }\n"
    "footer { margin-top: 2rem }\n"
    ".faint, dt, footer, thead { color: var(--faint); font-size: .875rem }\n"
    "dl { display: grid; grid-template-columns: fit-content(45%) minmax(0, 1fr); gap: .15rem 1rem;"
    " align-items: baseline }\n"
    "dd { margin: 0; white-space: pre-wrap }\n"

    ".text { margin: 0; line-height: 2; white-space: pre-wrap }\n"
    ".text:empty::before { content: ' ' }\n"
    "mark, .type { padding: .1em .25em; border-radius: .25em; color: inherit;"
    " background: var(--tint); border-bottom: 2px solid var(--colour) }\n"
    "mark.wrong { outline: 1.5px dashed var(--ink) }\n"
    ".label { padding: 0 .2em; margin: 0 .3em; font-size: .72em; user-select: none }\n"
    ".label bdi, .wrong .label { font-weight: bold }\n"
    ".mistake { margin: 0; padding: .5rem 0; border-top: 1px solid var(--rule) }\n"

    ".plots { display: grid; gap: 1.5rem;"
    " grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)) }\n"
    "svg { width: 100%; height: auto }\n"
    ".scroll { overflow-x: auto }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .2rem .5rem; border-bottom: 1px solid var(--rule); font-weight: normal;"
    " text-align: right; white-space: nowrap }\n"
    "tr > :first-child { text-align: left; position: sticky; left: 0; background: var(--paper) }\n"
    "th .type { display: block; width: max-content; max-width: min(22rem, 34vw); padding: 0 .25em;"
    " white-space: normal }\n"
    ".bar { min-width: 3.5rem;"
    " background: linear-gradient(to right, #2f7ed844 var(--share), #0000 0) content-box }\n"
    ".row { padding: .4rem 0; border-top: 1px solid var(--rule) }\n"
    "@media (max-width: 30rem) { table { font-size: .875rem } th, td { padding: .2rem .3rem }"
    " thead th { white-space: normal; overflow-wrap: normal }"
    " .mistake, td .faint { display: block } }\n";
/* clang-format on */

/* Line and paragraph separators, embeddings, overrides and isolates, which would reach past their
 * element; and the two code points that XML forbids. */
static bool is_disruptive(int32_t code)
{
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0xfffe || code == 0xffff;
}

void html_text(FILE *out, const char *text, size_t length)
{
    static const char *const references[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
    };
    for (size_t at = 0; at < length;) {
        const size_t start = at;
        const int32_t code = text_next(text, length, &at);
        if ((code < ' ' && code != '\t' && code != '\n') || (code >= 0x7f && code < 0xa0))
            fprintf(out, "\\x%02X", code < 0 ? (unsigned char)text[start] : (unsigned)code);
        else if (is_disruptive(code))
            fprintf(out, "\\u%04X", (unsigned)code);
        else if ((size_t)code < COUNT(references) && references[code])
            fputs(references[code], out);
        else
            fwrite(text + start, 1, at - start, out);
    }
}

void html_name(FILE *out, const char *text)
{
    fputs("<bdi>", out);
    html_text(out, text, strlen(text));
    fputs("</bdi>", out);
}

void html_begin_head(FILE *out, const char *title, const char *subject)
{
    const char *glue = subject ? ": " : "";
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>%s%s",
            title, glue);
    html_text(out, subject, subject ? strlen(subject) : 0);
    fprintf(out, "</title>\n<style>\n%s", style);
    for (size_t i = 0; i < N_COLOURS; i++)
        fprintf(out, ".c%zu { --colour: %s; --tint: %s40 }\n", i, html_colours[i], html_colours[i]);
}

void html_begin_body(FILE *out, const char *title, const char *subject)
{
    fprintf(out, "</style>\n</head>\n<body>\n<h1>%s%s", title, subject ? ": " : "");
    if (subject)
        html_name(out, subject);
    fputs("</h1>\n", out);
}

void html_begin(FILE *out, const char *title, const char *subject)
{
    html_begin_head(out, title, subject);
    html_begin_body(out, title, subject);
}

void html_end(FILE *out)
{
    fputs("<footer>exner " EXNER_VERSION "</footer>\n</body>\n</html>\n", out);
}

void html_setting(FILE *out, const char *name, const char *value)
{
    fputs("<dt>", out);
    html_name(out, name);
    fputs("</dt><dd>", out);
    html_name(out, value);
    fputs("</dd>\n", out);
}

void html_type(FILE *out, const struct names *types, size_t type)
{
    fprintf(out, "<span class=\"type c%zu\">", type % N_COLOURS);
    html_name(out, types->items[type]);
    fputs("</span>", out);
}

static void write_up_to(struct highlighter *line, size_t end)
{
    html_text(line->out, line->sentence->text + line->done, end - line->done);
    line->done = end;
}

/* The words stay in the sentence's flow, so mixed directions read as they would unmarked. Only the
 * label is set apart. */
void highlight_span(struct highlighter *line, struct span span, const char *remark, bool wrong)
{
    FILE *out = line->out;
    const struct word *words = line->sentence->words;
    if (words[span.first].start < line->done) {
        highlight_end(line);
        fputc('\n', out);
    }
    write_up_to(line, words[span.first].start);
    fprintf(out, "<mark data-type=\"%zu\" class=\"c%zu%s\">", span.type, span.type % N_COLOURS,
            wrong ? " wrong" : "");
    write_up_to(line, words[span.end - 1].end);
    fputs("<span class=\"label\" dir=\"ltr\">", out);
    html_name(out, line->types->items[span.type]);
    if (remark)
        fprintf(out, "%s&nbsp;%s", wrong ? ":" : "", remark);
    fputs("</span></mark>", out);
}

void highlight_end(struct highlighter *line)
{
    write_up_to(line, strlen(line->sentence->text));
    line->done = 0;
}
