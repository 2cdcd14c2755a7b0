/* exner finds new kinds of entities in text from a few examples.
 *
 *     cc program.c $(pkg-config --cflags --libs exner)
 *
 * A model holds the weights, and serves any number of taggers. A tagger holds examples. Any
 * function may be called from any thread, on the same objects too, except that nothing may use an
 * object while it is freed, or a corpus while it is added to. A calling thread needs 512 KiB of
 * stack.
 *
 * Text is UTF-8, and offsets are half-open, in bytes. Arguments are copied. The library never
 * prints or exits: a function that fails returns NULL, 0 or false, says why in `error` unless that
 * is NULL, and changes nothing.
 *
 * Settings are "key=value" strings in an array that ends with NULL, or NULL for the defaults. They
 * mean what the commands' flags of the same names mean.
 *
 * A function named *_at gives item i, or NULL past the last. What it points to lives as long as its
 * owner. Later versions may add fields to the end of those structs. */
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
typedef struct exner_examples exner_examples;
typedef struct exner_corpus exner_corpus;
typedef struct exner_report exner_report;

typedef struct exner_error {
    char message[1024]; /* one line: the place, the cause and the cure */
} exner_error;

/* Later versions may add kinds. */
typedef enum exner_kind {
    EXNER_OK,              /* of a warning */
    EXNER_ERROR_SETTING,   /* a setting or an argument is wrong, or does not suit the model */
    EXNER_ERROR_INPUT,     /* a text, an example, a corpus or a gazetteer is not as it must be */
    EXNER_ERROR_FILE,      /* a file or a folder cannot be found, read or written */
    EXNER_ERROR_MODEL,     /* a model, a checkpoint or a bank is damaged, or of an unknown kind */
    EXNER_ERROR_NETWORK,   /* a download failed */
    EXNER_ERROR_DEVICE,    /* the GPU or the processor cannot do it */
    EXNER_ERROR_MEMORY,    /* memory ran out */
    EXNER_ERROR_NOT_FOUND, /* the tagger has no such example or type */
    EXNER_ERROR_NUMERIC,   /* training diverged, or a solve lost its precision */
    EXNER_ERROR_CANCELLED  /* by the progress function */
} exner_kind;

/* Of an error that a function has filled in. */
exner_kind exner_error_kind(const exner_error *error);

const char *exner_version(void);

typedef struct exner_progress {
    const char *task; /* for people to read; it is "training" after each step */
    double done, total;
    double loss;   /* of that step; else -1 */
    double dev_f1; /* if that step was validated; else -1 */
    /* NULL, unless this report is only a warning: of data that was not read as written, or of a
     * reason to expect poor results. The functions named *_watched give those, and with the setting
     * warn=true so do exner_evaluate() and exner_train(). The answer to one is ignored. */
    const char *warning;
} exner_progress;

/* Slow work calls it on the calling thread. It must not call exner, and returns false to cancel. It
 * may be NULL. */
typedef bool exner_progress_fn(void *context, const exner_progress *progress);

/* `name` is a checkpoint, a Hugging Face folder, a hub name with or without @revision, or NULL for
 * the model `general`; `multilingual` is its like for other languages. Settings: device, precision,
 * threads, scorer, layer. scorer=head tags with a token classifier's own head. With bank=PATH, the
 * model, the scorer and the layer are by default those that the bank was saved with. Close it after
 * its taggers. */
exner_model *exner_model_open(const char *name, const char *const *settings, exner_error *error);
/* The same, with word of a download. */
exner_model *exner_model_open_watched(const char *name, const char *const *settings,
                                      exner_progress_fn *progress, void *context,
                                      exner_error *error);
void exner_model_close(exner_model *model);
/* The name that opens it from any folder. It lives as long as the model. */
const char *exner_model_name(const exner_model *model);

/* It starts with no examples, and so finds nothing unless it has `types` or a trained head.
 * Settings: labels, threshold, types, no-names, no-tuning, explain, top-k, temperature, tau,
 * exact-limit, centres, seed; and for the files that it reads, those of exner_corpus_add_file().
 * threshold=TYPE=X is for one type, and may be repeated. Tagging fails until the tagger has had
 * that type. */
exner_tagger *exner_tagger_new(exner_model *model, const char *const *settings, exner_error *error);
void exner_tagger_free(exner_tagger *tagger);

/* Examples ------------------------------------------------------------------------------------
 * Each is encoded once. A type exists while some example has it. Any call that starts after a
 * change has returned sees it. On a CPU, tagging on other threads goes on while a change is
 * solved; docs/library.md says when that is. */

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

/* The same for every sentence of a corpus, which may then be freed. */
exner_id exner_add_corpus(exner_tagger *tagger, const exner_corpus *corpus, size_t *count,
                          exner_error *error);

/* Gives an example another text and other marks. It keeps its id and its place. */
bool exner_replace_example(exner_tagger *tagger, exner_id example, const char *text,
                           const exner_mark *marks, size_t n_marks, exner_error *error);
bool exner_remove_example(exner_tagger *tagger, exner_id example, exner_error *error);
/* Takes every mark of that type off the examples, which stay. */
bool exner_remove_type(exner_tagger *tagger, const char *label, exner_error *error);

typedef struct exner_example {
    exner_id id;
    const char *text;
    const exner_mark *marks; /* left to right */
    size_t n_marks;
    const char *file; /* NULL if it came from memory */
    size_t line;
} exner_example;

/* A copy of the examples as they are now, in the order of their ids. */
exner_examples *exner_list_examples(exner_tagger *tagger, exner_error *error);
const exner_example *exner_example_at(const exner_examples *examples, size_t i);
void exner_examples_free(exner_examples *examples);

/* Writes a bank: the examples, their encodings, the model's name and the scoring settings. It holds
 * no gazetteer, rules or ids. A file at `path` is replaced only if it is a bank. If the tagger was
 * loaded from it, and another has saved there since, this fails so that nothing is lost. */
bool exner_tagger_save(exner_tagger *tagger, const char *path, exner_error *error);
/* A new tagger with a bank's examples, numbered from 1, and its settings where none are given.
 * `warning` may be NULL. It says if the bank was saved with another model, and is else empty. */
exner_tagger *exner_tagger_load(exner_model *model, const char *path, const char *const *settings,
                                exner_error *warning, exner_error *error);

/* For sending a tagger to another process: what a bank holds, as JSON, with the examples' ids and
 * without their encodings. The tagger may have no example. */
char *exner_tagger_pack(exner_tagger *tagger, exner_error *error);
void exner_pack_free(char *pack);
/* As exner_tagger_load(), but the examples keep their ids. */
exner_tagger *exner_tagger_unpack(exner_model *model, const char *pack, const char *const *settings,
                                  exner_error *warning, exner_error *error);

/* Replaces the gazetteer by these files of name<TAB>TYPE lines, or with n_paths = 0 by none. Scorer
 * `fit` and GEMNET models use one. */
bool exner_set_gazetteer(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                         exner_error *error);

/* Replaces the rules by those of these files, or with n_paths = 0 by none. A line is `always` or
 * `never`, a tab, a type, a tab, and a PCRE2 pattern. Only exner_tag() applies them. */
bool exner_set_rules(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                     exner_error *error);

/* Tagging -------------------------------------------------------------------------------------
 * A result owns all that it points to, and outlasts its tagger. */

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

/* One line of a file of rules. */
typedef struct exner_rule {
    const char *file;
    size_t line;
    const char *pattern;
} exner_rule;

/* Many texts at once are faster than one at a time. Each may have up to 64 MiB. */
exner_result *exner_tag(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                        exner_error *error);
/* The same, with word of how far it is, and with warnings. */
exner_result *exner_tag_watched(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                                exner_progress_fn *progress, void *context, exner_error *error);
void exner_result_free(exner_result *result);

/* Each type that could have been found, even with n_texts = 0. */
const char *exner_type_at(const exner_result *result, size_t i);
/* A text's entities go left to right. */
const exner_entity *exner_entity_at(const exner_result *result, size_t text, size_t i);
/* Up to three, the largest first. There are none unless the tagger has explain=true. */
const exner_contribution *exner_contribution_at(const exner_entity *entity, size_t i);
/* The share of the type's name in the same whole, from 0 to 1. It too needs explain=true. */
double exner_name_share(const exner_entity *entity);
/* The gazetteer's names in a text, which may overlap. These too need explain=true. */
const exner_entity *exner_match_at(const exner_result *result, size_t text, size_t i);
/* The entities that a `never` rule dropped. These too need explain=true. */
const exner_entity *exner_dropped_at(const exner_result *result, size_t text, size_t i);
/* The rule that gave an entity, or that dropped it; else NULL. */
const exner_rule *exner_rule_of(const exner_entity *entity);

/* A text that is worth labelling. */
typedef struct exner_suggestion {
    size_t text;  /* its place among those given */
    double worth; /* from 0 to 1: the doubt about its entities, for the work of reading it */
} exner_suggestion;

/* As exner_tag(), and it also chooses up to `count` of the texts, at most 1,000, to label next.
 * None of those is an example already, or nearly a copy of another. The scorer must be `fit`. */
exner_result *exner_suggest(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                            size_t count, exner_error *error);
exner_result *exner_suggest_watched(exner_tagger *tagger, const char *const *texts, size_t n_texts,
                                    size_t count, exner_progress_fn *progress, void *context,
                                    exner_error *error);
/* The best first. */
const exner_suggestion *exner_suggestion_at(const exner_result *result, size_t i);

/* Corpora -------------------------------------------------------------------------------------
 * Labelled sentences to train or to test on. They are added as examples are. */

exner_corpus *exner_corpus_new(exner_error *error);
void exner_corpus_free(exner_corpus *corpus);
bool exner_corpus_add(exner_corpus *corpus, const char *text, const exner_mark *marks,
                      size_t n_marks, exner_error *error);
bool exner_corpus_add_marked(exner_corpus *corpus, const char *line, exner_error *error);
/* Settings: encoding, input-format, word-column, tag-column, text-key, spans-key, offset-unit,
 * offset-end. */
bool exner_corpus_add_file(exner_corpus *corpus, const char *path, const char *const *settings,
                           exner_error *warning, exner_error *error);
/* The same for JSON records in memory, which messages call "corpus". If tags are numbers,
 * `tag_names` lists their names from number 0, and ends with NULL; else it may be NULL. */
bool exner_corpus_add_records(exner_corpus *corpus, const char *json, const char *const *tag_names,
                              const char *const *settings, exner_error *warning,
                              exner_error *error);

/* Measuring and training ---------------------------------------------------------------------- */

/* Of exact spans, in percent. With several draws these are means. */
typedef struct exner_score {
    const char *label; /* NULL for all types together */
    double precision, recall, f1;
    double f1_sd; /* the standard deviation over the draws */
    size_t gold;
    double predicted;
} exner_score;

/* The place in an example that the other examples disagree with most. */
typedef struct exner_suspect {
    const exner_example *example;
    const char *doubt;            /* "type", "edges", "unmarked" or "no entity" */
    exner_mark marked, suggested; /* a label is NULL where there is no such mark */
    double margin;                /* by which the others prefer their suggestion */
} exner_suspect;

/* Scores the tagger as it is. With the settings shots and draws it is a benchmark, as `exner eval`
 * is: each draw takes that many marks of each type from a copy of the tagger's examples. */
exner_report *exner_evaluate(exner_tagger *tagger, const exner_corpus *test,
                             const char *const *settings, exner_progress_fn *progress,
                             void *context, exner_error *error);
/* Needs no test set: tags each example from all the others. The scorer must be `fit`. */
exner_report *exner_audit(exner_tagger *tagger, exner_error *error);
void exner_report_free(exner_report *report);

/* First all types together, and then each that was marked or found. */
const exner_score *exner_score_at(const exner_report *report, size_t i);
/* Of an audit, the worst first. */
const exner_suspect *exner_suspect_at(const exner_report *report, size_t i);

/* Runs `exner train`, whose flags are the settings; config=PATH reads a config. out=DIR is needed,
 * and DIR/last.h5 is then a model. `train` and `dev` are NULL or arrays that end with NULL, and
 * their corpora follow any files that the settings name. A run that fails leaves its folder. One
 * that is cancelled takes one more step and saves, and resume=true goes on from there. */
bool exner_train(const exner_corpus *const *train, const exner_corpus *const *dev,
                 const char *const *settings, exner_progress_fn *progress, void *context,
                 exner_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
