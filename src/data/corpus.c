#include "data/corpus.h"

#include "base/random.h"
#include "base/text.h"
#include "data/words.h"

#include <stdlib.h>
#include <string.h>

/* How many words end at or before a byte. */
static size_t count_ended(const struct word *words, size_t n_words, size_t byte)
{
    size_t low = 0;
    for (size_t high = n_words; low < high;) {
        const size_t middle = (low + high) / 2;
        if (words[middle].end <= byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span span_move(struct span span, const struct word *from, const struct word *to,
                      size_t n_words)
{
    const struct word bytes = span_bytes(from, span);
    span.first = count_ended(to, n_words, bytes.start);
    span.end = count_ended(to, n_words, bytes.end);
    span.end += span.end < n_words && to[span.end].start < bytes.end;
    return span;
}

/* Appends to kept [count] what lies of the words within these bytes, and returns the new count. */
static size_t clip_words(struct word *kept, size_t count, const struct word_list *words,
                         size_t start, size_t end)
{
    for (size_t i = count_ended(words->items, words->count, start);
         start < end && i < words->count && words->items[i].start < end; i++)
        kept[count++] = (struct word){ max_size(words->items[i].start, start),
                                       min_size(words->items[i].end, end) };
    return count;
}

bool sentence_take_words(struct sentence *sentence, const struct word_list *words,
                         struct arena *arena, struct error *err)
{
    const size_t n_spans = sentence->n_spans;
    struct word *kept = arena_alloc(arena, words->count + 3 * n_spans, sizeof *kept, err);
    struct span *spans = arena_copy(arena, sentence->spans, n_spans, sizeof *spans, err);
    if (!kept || !spans)
        return false;
    size_t count = 0, done = 0;
    for (size_t s = 0; s < n_spans; s++) {
        const struct word mark = span_bytes(sentence->words, spans[s]);
        spans[s].first = clip_words(kept, count, words, done, mark.start);
        count = clip_words(kept, spans[s].first, words, mark.start, done = mark.end);
        count += count == spans[s].first; /* a mark inside an escape sequence has no word yet */
        kept[spans[s].first].start = mark.start;
        kept[count - 1].end = mark.end;
        spans[s].end = count;
    }
    sentence->n_words = clip_words(kept, count, words, done, SIZE_MAX);
    sentence->words = kept;
    sentence->spans = spans;
    return true;
}

bool sentence_squeeze(struct char_list *letters, struct span_list *spans,
                      const struct sentence *sentence, struct error *err)
{
    letters->count = spans->count = 0;
    if (!list_reserve(letters, strlen(sentence->text) + 1, err) ||
        !list_reserve(spans, sentence->n_spans, err))
        return false;
    for (size_t i = 0, start = 0; i < sentence->n_words; i++) {
        const struct span *next =
            spans->count < sentence->n_spans ? &sentence->spans[spans->count] : NULL;
        if (next && next->first == i)
            start = letters->count;
        const struct word word = sentence->words[i];
        for (size_t at = word.start, after = at; at < word.end; at = after) {
            const bool is_blank = character_is_blank(text_next(sentence->text, word.end, &after));
            while (!is_blank && at < after)
                letters->items[letters->count++] = sentence->text[at++];
        }
        if (next && next->end == i + 1)
            spans->items[spans->count++] =
                (struct span){ start, letters->count, next->type, next->score };
    }
    letters->items[letters->count] = '\0';
    return true;
}

bool sentence_is_sound(const struct sentence *sentence, size_t n_types)
{
    const size_t length = strlen(sentence->text);
    bool ok = text_valid_length(sentence->text, length) == length;
    for (size_t i = 0, from = 0; ok && i < sentence->n_words; from = sentence->words[i++].end) {
        const struct word word = sentence->words[i];
        const size_t size = word.end - word.start;
        ok = from <= word.start && word.start < word.end && word.end <= length &&
             text_valid_length(sentence->text + word.start, size) == size;
    }
    for (size_t i = 0, from = 0; ok && i < sentence->n_spans; from = sentence->spans[i++].end) {
        const struct span span = sentence->spans[i];
        ok = from <= span.first && span.first < span.end && span.end <= sentence->n_words &&
             span.type < n_types;
    }
    return ok;
}

bool spans_are_equal(const struct span_list *a, const struct names *a_types,
                     const struct span_list *b, const struct names *b_types)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const struct span x = a->items[i], y = b->items[i];
        same = x.first == y.first && x.end == y.end &&
               strcmp(a_types->items[x.type], b_types->items[y.type]) == 0;
    }
    return same;
}

bool sentences_are_equal(const struct sentence *a, const struct names *a_types,
                         const struct sentence *b, const struct names *b_types)
{
    return a->is_raw == b->is_raw && a->n_words == b->n_words && strcmp(a->text, b->text) == 0 &&
           memcmp(a->words, b->words, a->n_words * sizeof *a->words) == 0 &&
           spans_are_equal(&(struct span_list){ (struct span *)a->spans, a->n_spans, 0 }, a_types,
                           &(struct span_list){ (struct span *)b->spans, b->n_spans, 0 }, b_types);
}

bool corpus_add(struct corpus *corpus, const struct sentence *sentence, struct error *err)
{
    struct arena *arena = &corpus->arena;
    struct sentence copy = *sentence;
    copy.text = arena_string(arena, sentence->text, strlen(sentence->text), err);
    copy.words = arena_copy(arena, sentence->words, copy.n_words, sizeof *copy.words, err);
    copy.spans = arena_copy(arena, sentence->spans, copy.n_spans, sizeof *copy.spans, err);
    return !err->failed && list_push(corpus, copy, err);
}

size_t corpus_count_spans(const struct corpus *corpus)
{
    size_t count = 0;
    for (size_t i = 0; i < corpus->count; i++)
        count += corpus->items[i].n_spans;
    return count;
}

bool corpus_drop_duplicates(struct corpus *corpus, struct error *err)
{
    struct names seen = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < corpus->count; i++) {
        const char *text = corpus->items[i].text;
        if (names_intern(&seen, text, strlen(text), err) == kept)
            corpus->items[kept++] = corpus->items[i];
    }
    corpus->count = kept;
    names_free(&seen);
    return !err->failed;
}

static uint64_t hash_marked(uint64_t hash, const struct sentence *sentence,
                            const struct names *types)
{
    for (const struct word *w = sentence->words; w < sentence->words + sentence->n_words; w++)
        hash = hash_bytes(hash, sentence->text + w->start, w->end - w->start);
    for (const struct span *s = sentence->spans; s < sentence->spans + sentence->n_spans; s++) {
        const uint64_t edges[] = { s->first, s->end };
        hash = hash_bytes(hash, edges, sizeof edges);
        hash = hash_bytes(hash, types->items[s->type], strlen(types->items[s->type]));
    }
    return hash_bytes(hash, "\n", 1);
}

uint64_t corpus_file_digest(const struct corpus *corpus, size_t first, size_t *end,
                            const struct names *types)
{
    const struct sentence *sentences = corpus->items;
    uint64_t hash = 0;
    for (*end = first; *end < corpus->count && sentences[*end].file == sentences[first].file;
         ++*end)
        hash = hash_marked(hash, &sentences[*end], types);
    return hash;
}

uint64_t corpus_hash(uint64_t hash, const struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        const struct sentence *sentence = &corpus->items[i];
        hash = hash_bytes(hash, sentence->text, strlen(sentence->text));
        for (size_t s = 0; s < sentence->n_spans; s++) {
            const struct span *span = &sentence->spans[s];
            const uint64_t fields[] = { span->first, span->end, span->type };
            hash = hash_bytes(hash, fields, sizeof fields);
        }
    }
    return hash;
}

uint64_t corpus_exact_hash(uint64_t hash, const struct corpus *corpus)
{
    for (const struct sentence *s = corpus->items; s < corpus->items + corpus->count; s++) {
        const uint64_t sizes[] = { s->n_words, s->n_spans, s->is_raw };
        hash = hash_bytes(hash_bytes(hash, sizes, sizeof sizes), s->words,
                          s->n_words * sizeof *s->words);
    }
    return corpus_hash(hash, corpus);
}

void corpus_free(struct corpus *corpus)
{
    free(corpus->items);
    arena_free(&corpus->arena);
    *corpus = (struct corpus){ 0 };
}

bool spans_retype(struct span *spans, size_t count, const struct names *from, struct names *to,
                  struct error *err)
{
    for (size_t i = 0; i < count && !err->failed; i++) {
        const char *name = from->items[spans[i].type];
        spans[i].type = names_intern(to, name, strlen(name), err);
    }
    return !err->failed;
}

bool dataset_add(struct dataset *dataset, const struct sentence *sentence,
                 const struct names *types, struct error *err)
{
    struct corpus *corpus = &dataset->corpus;
    struct sentence copy = *sentence;
    const char *last = corpus->count > 0 ? corpus->items[corpus->count - 1].file : NULL;
    if (copy.file)
        copy.file = last && strcmp(last, copy.file) == 0
                        ? last
                        : arena_string(&corpus->arena, copy.file, strlen(copy.file), err);
    return corpus_add(corpus, &copy, err) &&
           spans_retype((struct span *)corpus->items[corpus->count - 1].spans, copy.n_spans, types,
                        &dataset->types, err);
}

bool dataset_append(struct dataset *dataset, const struct dataset *other, struct error *err)
{
    const size_t before = dataset->corpus.count;
    names_copy(&dataset->types, &other->types, err);
    for (size_t i = 0; i < other->corpus.count && !err->failed; i++)
        dataset_add(dataset, &other->corpus.items[i], &other->types, err);
    if (err->failed)
        dataset->corpus.count = before;
    return !err->failed;
}

void dataset_free(struct dataset *dataset)
{
    corpus_free(&dataset->corpus);
    names_free(&dataset->types);
}

bool mention_index_build(struct mention_index *index, const struct corpus *corpus, size_t n_types,
                         struct arena *arena, struct error *err)
{
    index->n_types = n_types;
    index->items = arena_alloc(arena, corpus_count_spans(corpus), sizeof *index->items, err);
    index->starts = arena_alloc(arena, n_types + 2, sizeof *index->starts, err);
    if (err->failed)
        return false;
    /* A counting sort. Counts go two places up, so that filling leaves each start in its place. */
    for (size_t i = 0; i < corpus->count; i++)
        for (size_t s = 0; s < corpus->items[i].n_spans; s++)
            index->starts[corpus->items[i].spans[s].type + 2]++;
    for (size_t type = 0; type < n_types; type++)
        index->starts[type + 2] += index->starts[type + 1];
    for (size_t i = 0; i < corpus->count; i++)
        for (size_t s = 0; s < corpus->items[i].n_spans; s++)
            index->items[index->starts[corpus->items[i].spans[s].type + 1]++] =
                (struct mention){ i, s };
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->type > b->type) - (a->type < b->type);
}

static int compare_scores(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return compare_places(left, right);
}

void spans_sort(struct span_list *spans)
{
    if (spans->count > 1)
        qsort(spans->items, spans->count, sizeof *spans->items, compare_places);
}

/* Appends to `kept` the spans of a group that stand. It may lie at or before the group. */
static size_t keep_best(struct span *kept, struct span *group, size_t count)
{
    qsort(group, count, sizeof *group, compare_scores);
    size_t n_kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t other = 0;
        while (other < n_kept && !spans_overlap(kept[other], group[i]))
            other++;
        if (other == n_kept)
            kept[n_kept++] = group[i];
    }
    return n_kept;
}

/* Only spans in one run of overlaps affect each other, so a long line costs no more per span. */
void spans_drop_overlaps(struct span_list *spans)
{
    spans_sort(spans);
    size_t kept = 0;
    for (size_t first = 0, end; first < spans->count; first = end) {
        size_t reach = spans->items[first].end;
        for (end = first + 1; end < spans->count && spans->items[end].first < reach; end++)
            reach = max_size(reach, spans->items[end].end);
        kept += keep_best(spans->items + kept, spans->items + first, end - first);
    }
    spans->count = kept;
    spans_sort(spans);
}
