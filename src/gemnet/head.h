/* The weights of a trained head, which turns word vectors into tags. head_pass.h runs them. With
 * gazetteer types it is GEMNET, and with none the plain CRF of objective `tagger`. */
#pragma once

#include "data/cuts.h"
#include "gemnet/bilstm.h"
#include "store/checkpoint.h"

#define HEAD_LABEL_LIMIT 255 /* the CRF's work grows with their square */

/* How the two experts are joined. */
enum fusion { FUSION_GATE, FUSION_CONCAT };
extern const char *const fusion_names[]; /* ends with NULL */

/* What a match tells each of its words, beside its type. */
enum match_tags {
    MATCH_PLACES, /* whether it is the first, whether the last, and whether a longer match holds
                     this */
    MATCH_BIO,    /* only the first of those, as in the poster */
};
extern const char *const match_tags_names[];

/* What one output of a token classifier stands for. */
struct output_meaning {
    uint32_t tag;
    bool ends_entity; /* as E, L, S and U do */
};

/* Start from { 0 }, and fill in the first group. It must not move. */
struct head {
    struct names labels, gazetteer_types;
    size_t fusion, match_tags, dense_size;
    struct cuts cuts; /* that its training set teaches */
    bool first_piece; /* a word's vector is its first piece's, and not the mean of all */
    bool lacks_crf;   /* each word takes its best tag, whatever its neighbours' */
    /* A token classifier has outputs of its own, each of which stands for a tag. They give way to
     * the tags themselves when it is trained further. */
    bool own_outputs;
    struct output_meaning *meanings;
    size_t n_outputs;

    size_t dim, n_tags, n_bits;
    struct linear dense;
    struct bilstm lstm;
    struct linear gate, output;
    struct tensor moves; /* the CRF's, with none yet forbidden */
    struct params params;
    struct arena arena;
};

static inline bool head_has_gazetteer(const struct head *head)
{
    return head->gazetteer_types.count > 0;
}

static inline bool head_has_gate(const struct head *head)
{
    return head_has_gazetteer(head) && head->fusion == FUSION_GATE;
}

/* The pieces whose mean is a word's vector. */
static inline struct range head_pieces(const struct head *head, struct range word)
{
    return head->first_piece ? range_at(word.first) : word;
}

/* The bit that a match sets at one of its words. Bit 0 says that a word has no match. */
size_t head_match_bit(const struct head *head, struct span match, size_t word);

/* Fills the first group from a checkpoint that has a head. */
bool head_describe(struct head *head, const struct checkpoint *checkpoint, struct error *err);
/* The first group as a checkpoint holds it. It lives as long as the head. */
const char *head_description(struct head *head, struct error *err);

/* Allocates zeroed weights, for word vectors of this size. */
bool head_init(struct head *head, const struct device *dev, size_t dim, struct error *err);
/* Biases and moves stay zero. */
bool head_randomize(struct head *head, uint64_t seed, struct error *err);
/* Leaves it as { 0 }. */
void head_free(struct head *head);
