/* exner finds new kinds of entities in text from a few examples.
 *
 *     cc program.c $(pkg-config --cflags --libs exner)
 *
 * A model holds the weights, and serves any number of taggers. A tagger holds examples. Any
 * function may be called from any thread, on the same objects too, except that nothing may use an
 * object while it is freed. A calling thread needs 512 KiB of stack.
 *
 * Text is UTF-8, and offsets are half-open, in bytes. Arguments are copied. The library never
 * prints or exits: a function that fails returns NULL, 0 or false, says why in `error` unless that
 * is NULL, and changes nothing.
 *
 * Settings are "key=value" strings in an array that ends with NULL, or NULL for the defaults. They
 * mean what the flags of `exner tag` mean. */
#ifndef EXNER_H
#define EXNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct exner_model exner_model;
typedef struct exner_tagger exner_tagger;
typedef struct exner_result exner_result;

typedef struct exner_error {
    char message[1024]; /* one line: the place, the cause and the cure */
} exner_error;

const char *exner_version(void);

/* `name` is a checkpoint, a Hugging Face folder, a hub name, or NULL for the default model.
 * Settings: device, precision, threads, scorer, layer. Close it after its taggers. */
exner_model *exner_model_open(const char *name, const char *const *settings, exner_error *error);
void exner_model_close(exner_model *model);

/* It starts with no examples, and so finds nothing unless the model is a trained tagger.
 * Settings: labels, threshold, explain, top-k, temperature, exact-limit, centres, seed; and for the
 * files that it reads, encoding and input-format. */
exner_tagger *exner_tagger_new(exner_model *model, const char *const *settings, exner_error *error);
void exner_tagger_free(exner_tagger *tagger);

/* Examples ------------------------------------------------------------------------------------
 * Each is encoded once, by the next exner_tag(). A type exists while some example has it. */

typedef uint64_t exner_id; /* of an example: from 1, and never used again */

typedef struct exner_mark {
    size_t start, end;
    const char *label;
} exner_mark;

/* With no marks, it shows text that holds no entity. */
exner_id exner_add_example(exner_tagger *tagger, const char *text, const exner_mark *marks,
                           size_t n_marks, exner_error *error);
/* The same from a typed line: "I cannot play [Minecraft](game)". */
exner_id exner_add_marked(exner_tagger *tagger, const char *line, exner_error *error);

/* Every sentence of a labelled file, in any format that exner reads. Their ids follow the one that
 * is returned. `count` may be NULL. So may `warning`, which gets what was read by a rule and not as
 * written, or an empty message. */
exner_id exner_add_file(exner_tagger *tagger, const char *path, size_t *count, exner_error *warning,
                        exner_error *error);

bool exner_remove_example(exner_tagger *tagger, exner_id example, exner_error *error);
/* Takes every mark of that type off the examples, which stay. */
bool exner_remove_type(exner_tagger *tagger, const char *label, exner_error *error);

/* Replaces the gazetteer by these files of name<TAB>TYPE lines, or with n_paths = 0 by none. Scorer
 * `fit` and GEMNET models use one. */
bool exner_set_gazetteer(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                         exner_error *error);

/* Tagging -------------------------------------------------------------------------------------
 * A result owns all that it points to, and outlasts its tagger. Later versions may add fields to
 * the end of these structs. */

typedef struct exner_entity {
    size_t start, end;
    const char *label;
    double score; /* from 0 to 1; for a match, 0 if a longer one holds it and else 1 */
    double gate;  /* GEMNET: the encoder's weight on these words against the gazetteer's; else -1 */
} exner_entity;

/* One mark of one example that speaks for an entity. */
typedef struct exner_contribution {
    exner_id example;
    const char *file; /* NULL if it was added from memory */
    size_t line;
    const char *text;  /* the example's */
    size_t start, end; /* the mark's */
    double weight;     /* its share, from 0 to 1 */
} exner_contribution;

/* Many texts at once are faster than one at a time. Each may have up to 1 MiB. */
exner_result *exner_tag(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                        exner_error *error);
void exner_result_free(exner_result *result);

/* Each of these gives item i, or NULL past the last. A text's entities go left to right. */
const exner_entity *exner_entity_at(const exner_result *result, size_t text, size_t i);
/* Up to three, the largest first. There are none unless the tagger has explain=true. */
const exner_contribution *exner_contribution_at(const exner_entity *entity, size_t i);
/* The gazetteer's names in a text, which may overlap. These too need explain=true. */
const exner_entity *exner_match_at(const exner_result *result, size_t text, size_t i);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
