#include "report/mistakes.h"

#include "report/html.h"

const char *const verdict_names[N_VERDICTS] = { "correct", "wrong type", "wrong edges", "missed",
                                                "spurious" };

/* Judges a sentence's spans, left to right, against those of the other side. */
struct judge {
    const struct span *others;
    size_t n_others;
    enum verdict alone; /* for a span that overlaps none */
    size_t passed;      /* others that end before any span still to come */
};

static enum verdict judge_span(struct judge *judge, struct span span)
{
    while (judge->passed < judge->n_others && judge->others[judge->passed].end <= span.first)
        judge->passed++;
    enum verdict best = judge->alone;
    for (size_t i = judge->passed; i < judge->n_others && judge->others[i].first < span.end; i++) {
        const struct span other = judge->others[i];
        const bool same_edges = other.first == span.first && other.end == span.end;
        const enum verdict verdict = !same_edges               ? VERDICT_WRONG_EDGES
                                     : other.type != span.type ? VERDICT_WRONG_TYPE
                                                               : VERDICT_CORRECT;
        if (spans_overlap(span, other) && verdict < best)
            best = verdict;
    }
    return best;
}

/* Adds to counts [N_VERDICTS]. Returns whether the sentence has a mistake. */
static bool count_sentence(size_t *counts, const struct sentence *gold,
                           const struct span_list *found)
{
    struct judge of_gold = { found->items, found->count, VERDICT_MISSED, 0 };
    struct judge of_found = { gold->spans, gold->n_spans, VERDICT_SPURIOUS, 0 };
    const size_t before = counts[VERDICT_CORRECT];
    for (size_t i = 0; i < gold->n_spans; i++)
        counts[judge_span(&of_gold, gold->spans[i])]++;
    for (size_t i = 0; i < found->count; i++)
        counts[VERDICT_SPURIOUS] += judge_span(&of_found, found->items[i]) == VERDICT_SPURIOUS;
    return counts[VERDICT_CORRECT] - before < max_size(gold->n_spans, found->count);
}

static struct sentence copy_cut(struct sentence sentence, struct arena *arena, struct error *err)
{
    sentence.words = arena_copy(arena, sentence.words, sentence.n_words, sizeof(struct word), err);
    sentence.spans = arena_copy(arena, sentence.spans, sentence.n_spans, sizeof(struct span), err);
    return sentence;
}

bool mistakes_find(struct mistakes *mistakes, const struct corpus *test,
                   const struct span_list *found, struct arena *arena, struct error *err)
{
    *mistakes = (struct mistakes){ 0 };
    for (size_t i = 0; i < test->count; i++)
        mistakes->n_sentences += count_sentence(mistakes->counts, &test->items[i], &found[i]);

    const size_t wanted = min_size(mistakes->n_sentences, MISTAKE_SAMPLE);
    size_t unused[N_VERDICTS] = { 0 };
    for (size_t i = 0, seen = 0; mistakes->n_sampled < wanted && !err->failed; i++)
        if (count_sentence(unused, &test->items[i], &found[i]) &&
            seen++ == mistakes->n_sampled * mistakes->n_sentences / wanted)
            mistakes->sample[mistakes->n_sampled++] = (struct wrong_sentence){
                copy_cut(test->items[i], arena, err),
                arena_copy(arena, found[i].items, found[i].count, sizeof(struct span), err),
                found[i].count,
            };
    return !err->failed;
}

static void write_side(struct highlighter *line, const char *name, const struct span *spans,
                       size_t count, struct judge judge)
{
    fprintf(line->out, "<dt>%s</dt><dd class=\"text\" dir=\"auto\">", name);
    for (size_t i = 0; i < count; i++) {
        const enum verdict verdict = judge_span(&judge, spans[i]);
        const bool wrong = verdict != VERDICT_CORRECT;
        highlight_span(line, spans[i], wrong ? verdict_names[verdict] : NULL, wrong);
    }
    highlight_end(line);
    fputs("</dd>\n", line->out);
}

void mistakes_write(FILE *out, const struct mistakes *mistakes, const struct names *types)
{
    fprintf(out, "<p class=\"faint\">Sentences with a mistake: %zu.", mistakes->n_sentences);
    if (mistakes->n_sampled < mistakes->n_sentences)
        fprintf(out, " Here are %zu, evenly spaced; %zu left out.", mistakes->n_sampled,
                mistakes->n_sentences - mistakes->n_sampled);
    fputs("</p>\n", out);
    for (size_t i = 0; i < mistakes->n_sampled; i++) {
        const struct wrong_sentence *wrong = &mistakes->sample[i];
        const struct sentence *gold = &wrong->sentence;
        struct highlighter line = { out, gold, types, 0 };
        fputs("<dl class=\"mistake\">\n<dt>source</dt><dd class=\"faint\">", out);
        html_name(out, gold->file);
        fprintf(out, ":%zu</dd>\n", gold->line);
        write_side(&line, "gold", gold->spans, gold->n_spans,
                   (struct judge){ wrong->found, wrong->n_found, VERDICT_MISSED, 0 });
        write_side(&line, "predicted", wrong->found, wrong->n_found,
                   (struct judge){ gold->spans, gold->n_spans, VERDICT_SPURIOUS, 0 });
        fputs("</dl>\n", out);
    }
}
