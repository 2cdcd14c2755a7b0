/* A pack is a tagger's examples and settings as JSON, for another process. It has their ids and no
 * encodings, so it is small, and equal taggers give equal packs. docs/models.md has the format. */
#pragma once

#include "engine/tagger.h"

#define PACK_VERSION 1

/* A pack as it was read. Start from { 0 }. */
struct pack {
    struct bank bank; /* its header and its examples */
    uint64_t *ids, last_id;
};

/* `settings` are from bank_note_settings(). The caller frees the text. On failure: NULL. */
char *pack_write(struct tagger *tagger, const json_t *settings, struct error *err);
/* Call bank_free() on its bank whatever this returns. */
bool pack_read(struct pack *pack, const char *text, struct error *err);
/* Gives its examples to a new tagger, which no other thread has yet. */
bool pack_fill(struct tagger *tagger, const struct pack *pack, struct error *err);
