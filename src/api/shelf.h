/* Examples that come and go. Each keeps its own encoding, so none is encoded twice. */
#pragma once

#include "exner.h"
#include "infer/bank.h"

struct shelved {
    exner_id id;
    struct sentence sentence;  /* its spans' types are numbers in the shelf's `labels` */
    struct span *spans;        /* the same spans, to be changed */
    float *states, **supports; /* as in struct bank; NULL until encoded */
    struct arena arena;
};

/* Start from { 0 }. */
struct shelf {
    struct shelved *items; /* by id */
    size_t count, capacity;
    exner_id last_id;
    struct names labels, files; /* all that were ever added */

    /* The items as scorers take them, from shelf_lay_out() until the next change. Types are
     * numbered in order of appearance, so a removed example leaves no trace. */
    bool laid_out;
    struct corpus corpus;
    struct names types;
    struct bank bank;
};

/* Adds every sentence, or none. Returns the first one's id, or 0. */
exner_id shelf_add(struct shelf *shelf, const struct corpus *corpus, const struct names *types,
                   struct error *err);
bool shelf_remove(struct shelf *shelf, exner_id id, struct error *err);
bool shelf_remove_type(struct shelf *shelf, const char *label, struct error *err);

/* Does nothing if it is laid out. The bank has no encoder until the caller gives it one, which must
 * always have the same one tap. */
bool shelf_lay_out(struct shelf *shelf, const struct model *model, struct error *err);
/* Takes over the bank's encodings, and ends the layout. */
bool shelf_put_away(struct shelf *shelf, struct error *err);
void shelf_free(struct shelf *shelf);
