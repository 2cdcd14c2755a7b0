/* SentencePiece's precompiled normaliser: a map from characters to what replaces them. */
#pragma once

#include "text/aligned.h"

struct charsmap {
    const uint32_t *trie; /* a double array, whose leaves are places in `replacements` */
    size_t n_units;
    const char *replacements; /* each ends with a NUL */
    size_t n_bytes;
};

/* From base64 of the trie's size in bytes, the trie and the replacements. */
bool charsmap_decode(struct charsmap *map, const char *base64, struct arena *arena,
                     struct error *err);
/* Appends `from`, normalised. */
bool charsmap_apply(struct aligned *to, const struct aligned *from, const struct charsmap *map,
                    struct error *err);
