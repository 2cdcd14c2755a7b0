/* What exner.h hides. Its functions only translate: settings to structs, and errors back. */
#pragma once

#include "data/read.h"
#include "engine/tagger.h"

struct exner_model {
    struct engine engine;
    const struct device *dev;
    json_t *given; /* its settings, for a bank */
};

struct exner_tagger {
    struct tagger *tagger;
    struct read_settings reading;
    json_t *given;      /* the model's settings and its own, for a bank */
    struct arena arena; /* of itself and of `reading` */
};

struct exner_corpus {
    struct dataset dataset;
};

/* Returns whether all went well, and else hands the error to the library's caller. */
bool library_report(exner_error *to, const struct error *err);
/* `warning` may be NULL. */
void library_warn(exner_error *warning, const char *message);
/* Empties `warning`, and has a reader fill it. It may be NULL. */
void library_catch_warning(struct read_settings *reading, exner_error *warning);
/* Refuses NULL. */
bool library_check_text(const char *text, const char *what, struct error *err);

/* A caller's function, as the context of a struct progress. */
struct listener {
    exner_progress_fn *function;
    void *context;
    bool takes_warnings;
};

extern const struct option_spec listener_options[];

struct progress library_progress(struct listener *listener);
struct adviser library_adviser(struct listener *listener);

/* Each fills an empty dataset from a caller's arguments. `warning` may be NULL. */
bool library_read_text(struct dataset *dataset, const char *text, const exner_mark *marks,
                       size_t n_marks, struct error *err);
bool library_read_file(struct dataset *dataset, const char *path, struct read_settings reading,
                       exner_error *warning, struct error *err);

/* A span as exner.h gives it. An empty one has no label. */
exner_mark library_mark(const struct sentence *sentence, struct span span,
                        const struct names *types);
/* An array of them all, which lives as long as the listing. On failure: NULL. */
exner_example *library_show_examples(struct listing *listing, struct error *err);
