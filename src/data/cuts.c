#include "data/cuts.h"

#include "base/json.h"
#include "data/abbreviations.h"
#include "data/addresses.h"
#include "data/seams.h"
#include "data/words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A scorer can join what was cut, but cannot divide what was not. So one cut outweighs this many
 * seams that stayed whole. */
#define CUT_WEIGHT 8
#define STOP_SIGN "..."
#define MOST_PATTERNS 50000 /* that spell letters: so many always fit in a checkpoint's header */

/* The ways to describe a seam, from the most exact: in London-based they are London|-|based,
 * <Aa>|-|based, London|-|<a> and <Aa>|-|<a>. */
enum view { VIEW_WORD, VIEW_ENDING, VIEW_BEGINNING, VIEW_KINDS, N_VIEWS };

/* Checkpoints hold these. */
static const char *const kind_signs[N_PART_KINDS] = {
    [PART_NONE] = "<>",          [PART_DIGITS] = "<0>",
    [PART_LOWER] = "<a>",        [PART_CAPITALISED] = "<Aa>",
    [PART_CAPITALS] = "<AA>",    [PART_INITIAL] = "<A>",
    [PART_HANGUL] = "<hangul>",  [PART_UNSPACED] = "<unspaced>",
    [PART_CASELESS] = "<other>", [PART_PARTICLE] = "<particle>",
};

struct pattern {
    char text[256];
    size_t length; /* past the text's size if that is too small */
};

static void spell(struct pattern *pattern, const char *bytes, size_t length)
{
    if (length <= sizeof pattern->text && pattern->length <= sizeof pattern->text - length)
        memcpy(pattern->text + pattern->length, bytes, length);
    pattern->length += length;
}

static void spell_part(struct pattern *pattern, const char *text, struct part part, bool in_full)
{
    if (in_full)
        spell(pattern, text + part.start, part.end - part.start);
    else
        spell(pattern, kind_signs[part.kind], strlen(kind_signs[part.kind]));
}

static void describe(struct pattern *pattern, const char *text, const struct seam *seam,
                     enum view view)
{
    struct part left = seam->left, right = seam->right;
    if (view == VIEW_WORD) {
        left.start = seam->word.start;
        right.end = seam->word.end;
    }
    pattern->length = 0;
    spell(pattern, "=", view == VIEW_WORD);
    spell_part(pattern, text, left, view == VIEW_WORD || view == VIEW_BEGINNING);
    spell(pattern, seam->is_inner ? "+" : "|", seam->start == left.end);
    spell(pattern, &seam->joiner, seam->joiner != '\0');
    spell(pattern, "|", seam->joiner && seam->end == right.start);
    spell_part(pattern, text, right, view == VIEW_WORD || view == VIEW_ENDING);
}

static void describe_stop(struct pattern *pattern, const char *text, struct word word,
                          struct word stop)
{
    pattern->length = 0;
    spell(pattern, text + word.start, word.end - word.start);
    spell(pattern, text + stop.start, stop.end - stop.start);
    spell(pattern, STOP_SIGN, strlen(STOP_SIGN));
}

static size_t find(const struct cuts *cuts, const struct pattern *pattern)
{
    return pattern->length > sizeof pattern->text
               ? NOT_FOUND
               : names_find(&cuts->patterns, pattern->text, pattern->length);
}

static struct verdicts look_up(const struct cuts *cuts, const struct pattern *pattern)
{
    const size_t number = find(cuts, pattern);
    return number == NOT_FOUND ? (struct verdicts){ 0 } : cuts->verdicts.items[number];
}

/* Moves from one word, or from { 0 }, to the next by the word rule. An address is one word, and an
 * abbreviation takes its full stop, so that their signs are seams. */
static bool next_joined_word(struct word *word, const char *text, size_t length)
{
    struct word next;
    if (!next_word_or_address(word, text, length))
        return false;
    if (word_owns_stop(text, *word, length) && word_next(&next, text, word->end, length))
        word->end = next.end;
    return true;
}

/* One example being counted. Patterns that spell letters are kept only once they have been cut, so
 * all examples are read for their cuts before any is read for what it leaves whole. */
struct lesson {
    struct cuts *cuts;
    const struct sentence *example;
    struct verdicts weight;
    size_t next_span; /* the first that does not end before the seam in hand */
    struct error *err;
};

static bool has_room(const struct cuts *cuts)
{
    return cuts->patterns.count < MOST_PATTERNS;
}

static void count(struct lesson *lesson, const struct pattern *pattern, struct verdicts added,
                  bool may_add)
{
    struct cuts *cuts = lesson->cuts;
    size_t number = find(cuts, pattern);
    if (number == NOT_FOUND && may_add && (added.cut > 0 || added.whole > 0) &&
        pattern->length <= sizeof pattern->text &&
        list_push(&cuts->verdicts, (struct verdicts){ 0 }, lesson->err))
        number = names_append(&cuts->patterns, pattern->text, pattern->length, lesson->err);
    if (number >= cuts->verdicts.count) /* as NOT_FOUND is */
        return;
    cuts->verdicts.items[number].cut += added.cut;
    cuts->verdicts.items[number].whole += added.whole;
}

/* What a raw example says: a mark's edge is a cut, and a seam inside a mark is whole. */
static struct verdicts judge_by_marks(struct lesson *lesson, const struct seam *seam)
{
    const struct sentence *example = lesson->example;
    for (; lesson->next_span < example->n_spans; lesson->next_span++) {
        const struct word mark = span_bytes(example->words, example->spans[lesson->next_span]);
        if (mark.end < seam->start)
            continue;
        if (mark.start > seam->end || mark.start == seam->word.end)
            break;
        if (mark.start >= seam->start || (mark.end <= seam->end && mark.end < seam->word.end))
            return (struct verdicts){ .cut = lesson->weight.cut };
        return (struct verdicts){ .whole =
                                      seam->lean == LEAN_CUT_FIRMLY ? 0 : lesson->weight.whole };
    }
    return (struct verdicts){ 0 };
}

/* Whether a word that stays whole at such a seam is worth remembering by its letters. */
static bool is_often_cut(const struct cuts *cuts, const char *text, const struct seam *seam)
{
    struct pattern pattern;
    describe(&pattern, text, seam, VIEW_KINDS);
    return (seam->lean == LEAN_CUT_FIRMLY && seam->joiner) || look_up(cuts, &pattern).cut > 0;
}

static void learn_word(struct lesson *lesson, struct word word)
{
    const struct sentence *example = lesson->example;
    struct seam_walk walk = { example->text, word, .wants_inner = example->is_raw };
    struct pattern pattern;
    for (struct seam seam; seam_next(&walk, &seam);) {
        const struct verdicts said = example->is_raw
                                         ? judge_by_marks(lesson, &seam)
                                         : (struct verdicts){ .whole = lesson->weight.whole };
        const bool is_exception = said.whole && is_often_cut(lesson->cuts, example->text, &seam);
        lesson->cuts->has_inner |= seam.is_inner && said.cut > 0;
        for (enum view view = 0; (said.cut || said.whole) && view < N_VIEWS; view++) {
            describe(&pattern, example->text, &seam, view);
            const bool is_telling = said.cut || (view == VIEW_WORD && is_exception);
            count(lesson, &pattern, said,
                  view == VIEW_KINDS ? !seam.is_inner : is_telling && has_room(lesson->cuts));
        }
    }
}

/* A corpus that gives 's or 'da a tag of its own cuts them off the word before. */
static void learn_clitic(struct lesson *lesson, struct word host, struct word clitic)
{
    const char *text = lesson->example->text;
    const struct word letters = { clitic.start + 1, clitic.end };
    if (text[clitic.start] != '\'' || word_first_kind(text, letters) == PART_NONE)
        return;
    const struct seam seam = {
        .left = { host.start, host.end, word_first_kind(text, host) },
        .right = { letters.start, letters.end, word_first_kind(text, letters) },
        .start = host.end,
        .end = host.end,
        .joiner = '\'',
    };
    struct pattern pattern;
    describe(&pattern, text, &seam, VIEW_ENDING);
    count(lesson, &pattern, (struct verdicts){ .cut = lesson->weight.cut }, has_room(lesson->cuts));
}

/* As in [Yahoo! Answers] or [Sta. Rosa]. */
static void learn_stops(struct lesson *lesson, struct word mark)
{
    const char *text = lesson->example->text;
    struct pattern pattern;
    struct word word = { mark.start, mark.start }, next;
    for (; word_next(&next, text, word.end, mark.end) && next.end < mark.end; word = next) {
        if (!word_is_stop(text, next))
            continue;
        describe_stop(&pattern, text, word, next);
        count(lesson, &pattern, (struct verdicts){ .whole = lesson->weight.whole },
              has_room(lesson->cuts));
    }
}

static bool learn_example(struct cuts *cuts, const struct sentence *example, struct verdicts weight,
                          struct error *err)
{
    struct lesson lesson = { cuts, example, weight, .err = err };
    const size_t length = strlen(example->text);
    for (struct word word = { 0 }; !err->failed && next_joined_word(&word, example->text, length);)
        learn_word(&lesson, word);
    for (size_t s = 0; s < example->n_spans; s++)
        learn_stops(&lesson, span_bytes(example->words, example->spans[s]));
    for (size_t i = 1; !example->is_raw && i < example->n_words; i++)
        learn_clitic(&lesson, example->words[i - 1], example->words[i]);
    return !err->failed;
}

bool cuts_learn(struct cuts *cuts, const struct sentence *examples, size_t count, struct error *err)
{
    for (size_t i = 0; i < count && !err->failed; i++)
        learn_example(cuts, &examples[i], (struct verdicts){ .cut = 1 }, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        learn_example(cuts, &examples[i], (struct verdicts){ .whole = 1 }, err);
    return !err->failed;
}

bool cuts_weigh(struct cuts *cuts, const struct sentence *example, long weight, struct error *err)
{
    return learn_example(cuts, example, (struct verdicts){ weight, weight }, err);
}

bool cuts_mark_spans_stop(const struct cuts *cuts, const char *text, struct word word,
                          struct word stop)
{
    struct pattern pattern;
    describe_stop(&pattern, text, word, stop);
    return look_up(cuts, &pattern).whole > 0;
}

json_t *cuts_json(const struct cuts *cuts)
{
    json_t *json = json_object();
    for (size_t i = 0; i < cuts->patterns.count; i++)
        json_put(&json, cuts->patterns.items[i],
                 json_pack("[II]", (json_int_t)cuts->verdicts.items[i].cut,
                           (json_int_t)cuts->verdicts.items[i].whole));
    return json;
}

/* A config.json's numbers are all read as reals. */
static bool is_count(double number)
{
    return number >= 0 && number <= INT_MAX && number == (int)number;
}

bool cuts_from_json(struct cuts *cuts, json_t *json, struct error *err)
{
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *pattern = json_object_iter_key(at);
        double cut, whole;
        if (json_unpack(json_object_iter_value(at), "[FF!]", &cut, &whole) != 0 || !is_count(cut) ||
            !is_count(whole) ||
            !list_push(&cuts->verdicts, ((struct verdicts){ (long)cut, (long)whole }), err) ||
            names_append(&cuts->patterns, pattern, strlen(pattern), err) == NOT_FOUND)
            return false;
        cuts->has_inner |= strchr(pattern, '+') != NULL;
    }
    return json_is_object(json);
}

void cuts_free(struct cuts *cuts)
{
    names_free(&cuts->patterns);
    free(cuts->verdicts.items);
    *cuts = (struct cuts){ 0 };
}

/* A cut between two like letters gives the encoder a word that it has never seen, so it takes more:
 * as many cuts as not, and two of them if only one ASCII letter points to it. */
static bool favours_cut(struct verdicts verdicts, const struct seam *seam, enum view view)
{
    if (!seam->is_inner)
        return verdicts.cut > 0 && verdicts.cut * CUT_WEIGHT >= verdicts.whole;
    const struct part spelt = view == VIEW_ENDING ? seam->right : seam->left;
    return verdicts.cut > (spelt.end - spelt.start == 1) && verdicts.cut >= verdicts.whole;
}

/* Vienna in Vienna-Prague, but not Jean in Jean-Pierre if that is listed too. */
static bool borders_name(struct cutter cutter, const char *text, const struct seam *seam,
                         struct error *err)
{
    const struct word left = { seam->left.start, seam->left.end };
    const struct word right = { seam->right.start, seam->right.end };
    return cutter.is_name && seam->joiner && strchr("-/:", seam->joiner) &&
           ((seam->left.kind != PART_DIGITS && left.end - left.start > 2 &&
             cutter.is_name(cutter.names, text, left, err)) ||
            (seam->right.kind != PART_DIGITS && right.end - right.start > 2 &&
             cutter.is_name(cutter.names, text, right, err))) &&
           seam->word.end - seam->word.start <= LONGEST_WORD &&
           !cutter.is_name(cutter.names, text, seam->word, err);
}

static bool is_cut(struct cutter cutter, const char *text, const struct seam *seam,
                   struct error *err)
{
    struct verdicts verdicts = { 0 };
    struct pattern pattern;
    for (enum view view = 0; cutter.cuts->patterns.count > 0 && view < N_VIEWS; view++) {
        describe(&pattern, text, seam, view);
        verdicts = look_up(cutter.cuts, &pattern);
        if (view == VIEW_WORD && (verdicts.cut > 0 || verdicts.whole > 0))
            return verdicts.cut > 0;
        if (favours_cut(verdicts, seam, view))
            return true;
    }
    if (seam->lean == LEAN_CUT_FIRMLY)
        return verdicts.whole <= (seam->joiner ? CUT_WEIGHT : 0);
    return verdicts.whole == 0 && (seam->lean == LEAN_CUT || borders_name(cutter, text, seam, err));
}

/* In pieces, if it is too long: the memory that a passage takes then has a bound. */
static bool add_word(struct word_list *words, const char *text, size_t start, size_t end,
                     struct error *err)
{
    while (start < end) {
        size_t stop = min_size(start + LONGEST_WORD, end);
        while ((text[stop] & 0xc0) == 0x80)
            stop++;
        if (!list_push(words, ((struct word){ start, stop }), err))
            return false;
        start = stop;
    }
    return true;
}

static bool cut_word(struct cutter cutter, struct word_list *words, const char *text,
                     struct word word, struct error *err)
{
    struct seam_walk walk = { text, word, .wants_inner = cutter.cuts->has_inner };
    const bool is_address = address_end(text, word.start) > word.start;
    size_t done = word.start;
    for (struct seam seam; !err->failed && seam_next(&walk, &seam);) {
        if (is_address && seam.joiner && seam.lean == LEAN_CUT)
            seam.lean = LEAN_WHOLE;
        if (!is_cut(cutter, text, &seam, err))
            continue;
        if (add_word(words, text, done, seam.start, err) && seam.joiner != '~')
            add_word(words, text, seam.start, seam.end, err);
        done = seam.end;
    }
    return !err->failed && add_word(words, text, done, word.end, err);
}

bool cutter_split(struct cutter cutter, struct word_list *words, const char *text,
                  struct error *err)
{
    const size_t length = strlen(text);
    words->count = 0;
    for (struct word word = { 0 }; next_joined_word(&word, text, length);)
        if (!cut_word(cutter, words, text, word, err))
            return false;
    return true;
}

bool cutter_recut(struct cutter cutter, struct sentence *sentence, struct arena *arena,
                  struct error *err)
{
    struct word_list words = { 0 };
    const bool ok = !sentence->is_raw || (cutter_split(cutter, &words, sentence->text, err) &&
                                          sentence_take_words(sentence, &words, arena, err));
    free(words.items);
    return ok;
}

bool corpus_recut(struct corpus *corpus, struct error *err)
{
    struct cuts cuts = { 0 };
    cuts_learn(&cuts, corpus->items, corpus->count, err);
    for (size_t i = 0; i < corpus->count && !err->failed; i++)
        cutter_recut((struct cutter){ .cuts = &cuts }, &corpus->items[i], &corpus->arena, err);
    cuts_free(&cuts);
    return !err->failed;
}
