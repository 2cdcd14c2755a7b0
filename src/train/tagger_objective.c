/* Objectives `tagger` and `gemnet`: the CRF's loss on the head's scores, per word. */
#include "base/random.h"
#include "data/tags.h"
#include "gemnet/crf.h"
#include "gemnet/head_pass.h"
#include "train/objective.h"

struct tagger_state {
    struct head_pass pass;
    struct range *host_pieces, *pieces; /* each word's rows in the batch */
    uint32_t *host_tags, *tags;
    float *forbidden, *moves; /* 0 or -infinity; and that plus the head's moves */
    float *forward, *arrival;
};

static size_t count_moves(const struct head *head)
{
    return (head->n_tags + 1) * (head->n_tags + 1);
}

static bool init(struct objective *objective, struct error *err)
{
    struct arena *arena = objective->arena;
    struct device_arena *memory = objective->memory;
    const struct head *head = &objective->supervision->head;
    const size_t n = objective->limits.words;
    struct tagger_state *s = objective->state = arena_alloc(arena, 1, sizeof *s, err);
    float *forbidden = arena_alloc(arena, count_moves(head), sizeof *forbidden, err);
    if (!s || !forbidden)
        return false;
    if (!head->lacks_crf)
        crf_forbid(forbidden, head->n_tags);
    s->forbidden = device_copy(memory, forbidden, count_moves(head), sizeof *forbidden, err);
    s->moves = device_floats(memory, count_moves(head), err);
    s->host_pieces = arena_alloc(arena, n, sizeof *s->pieces, err);
    s->pieces = device_alloc(memory, n, sizeof *s->pieces, err);
    s->host_tags = arena_alloc(arena, n, sizeof *s->tags, err);
    s->tags = device_alloc(memory, n, sizeof *s->tags, err);
    s->forward = device_floats(memory, n * head->n_tags, err);
    s->arrival = device_floats(memory, n * head->n_tags, err);
    return head_pass_init(&s->pass, head, n, true, arena, memory, err);
}

/* Some sentences lose all their matches, and the rest lose a few, so that the model does not come
 * to lean on a gazetteer that may be thinner in use. */
static void mark_matches(struct head_pass *pass, struct range words,
                         const struct span_list *matches, const struct train_settings *settings,
                         struct rng *rng)
{
    const bool dropped = rng_uniform(rng) < settings->drop_sentences;
    for (size_t i = 0; i < matches->count && !dropped; i++)
        if (rng_uniform(rng) >= settings->drop_matches)
            head_pass_mark(pass, words, matches->items[i]);
}

/* The encoder soon knows the training names by heart, as it will not know new ones. With some words
 * hidden, context and matches still have work to do. */
static void hide_words(struct objective *objective, const struct range *pieces, size_t n_words,
                       struct rng *rng)
{
    const uint32_t mask = objective->model->tokenizer.special.mask;
    for (size_t word = 0; word < n_words; word++)
        if (rng_uniform(rng) < objective->settings->drop_words)
            for (size_t row = pieces[word].first; row < pieces[word].end; row++)
                objective->pass->batch.ids[row] = mask;
}

static void prepare(struct objective *objective, const struct episode *episode)
{
    struct tagger_state *s = objective->state;
    const struct supervision *supervision = objective->supervision;
    struct rng rng = rng_stream(objective->key, RNG_MATCHES, 0);
    s->pass.dropout =
        (struct dropout){ .key = rng_next(&rng), .rate = objective->pass->hidden_dropout };
    head_pass_clear(&s->pass);
    for (size_t i = 0; i < episode->n_queries; i++) {
        const size_t index = episode->queries[i];
        const struct sentence *sentence = &episode->source->corpus.items[index];
        const struct range *pieces = episode->source->tokens.items[index].words;
        const struct range words = { 0, (uint32_t)sentence->n_words };
        const uint32_t row = objective_add_sentence(objective, episode, i);
        const size_t first = head_pass_add(&s->pass, words);
        for (size_t word = 0; word < sentence->n_words; word++) {
            s->host_pieces[first + word] =
                (struct range){ row + pieces[word].first, row + pieces[word].end };
            s->host_tags[first + word] = TAG_OUTSIDE;
        }
        for (size_t m = 0; m < sentence->n_spans; m++) {
            struct span span = sentence->spans[m];
            span.type = supervision->labels[span.type];
            tags_mark(s->host_tags + first, span);
            if (objective->settings->io)
                s->host_tags[first + span.first] = tag_inside(span.type);
        }
        mark_matches(&s->pass, words, &supervision->matches[index], objective->settings, &rng);
    }
    hide_words(objective, s->host_pieces, s->pass.n_words, &rng);
    for (size_t word = 0; word < s->pass.n_words; word++)
        s->host_pieces[word] = head_pieces(s->pass.head, s->host_pieces[word]);
    const struct device *dev = objective->dev;
    dev->upload(dev, s->pieces, s->host_pieces, s->pass.n_words * sizeof *s->pieces);
    dev->upload(dev, s->tags, s->host_tags, s->pass.n_words * sizeof *s->tags);
    head_pass_upload(&s->pass);
}

static void run(struct objective *objective, const float *hidden)
{
    struct tagger_state *s = objective->state;
    struct head_pass *pass = &s->pass;
    const struct device *dev = objective->dev;
    const struct head *head = pass->head;
    const size_t n = pass->n_words;
    const struct crf crf = {
        .n_sentences = pass->n_sentences,
        .n_words = n,
        .n_tags = head->n_tags,
        .sentences = pass->sentences,
        .tags = s->tags,
        .moves = { s->moves, head->moves.grad },
        .forward = s->forward,
        .arrival = s->arrival,
        .weight = objective->share / (float)n,
    };
    /* With moves of zero, its loss is each word's own cross-entropy. */
    dev->scale(dev, s->moves, head->moves.value, head->lacks_crf ? 0 : 1, count_moves(head));
    dev->add(dev, s->moves, s->forbidden, 1, count_moves(head));

    dev->pool_forward(dev, pass->experts, hidden, s->pieces, n, head->dim);
    head_forward(pass);
    dev->crf_loss(dev, objective->losses, pass->scores, &crf);
    if (head->lacks_crf)
        dev->zero(dev, head->moves.grad, count_moves(head) * sizeof(float));
    objective->n_losses = pass->n_sentences;
    head_backward(pass);
    dev->pool_backward(dev, objective->pass->gradient, pass->d_experts, s->pieces, n, head->dim);
}

const struct objective_ops tagger_objective = { .init = init, .prepare = prepare, .run = run };
