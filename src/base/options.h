/* Settings declared once, in tables that drive config keys, flags and help. */
#pragma once

#include "base/memory.h"

#include <stdio.h>

#define OPTION_LIST_LIMIT 64
#define OPTION_LIMIT 96 /* of one command */
#define OPTION_CHOICES_SIZE 256

enum option_kind {
    OPTION_SWITCH,  /* bool */
    OPTION_COUNT,   /* size_t */
    OPTION_REAL,    /* double */
    OPTION_TEXT,    /* const char *, NULL when unset */
    OPTION_CHOICE,  /* size_t, an index into `choices` */
    OPTION_FILES,   /* struct option_files: repeat the flag or key */
    OPTION_COUNTS,  /* struct option_numbers, separated by commas */
    OPTION_CHOICES, /* struct option_numbers, separated by commas */
};

struct option_files {
    const char *items[OPTION_LIST_LIMIT];
    size_t count;
};

struct option_numbers {
    size_t items[OPTION_LIST_LIMIT];
    size_t count;
};

/* A value that was given as NAME=X. The list starts with the last one given, which wins. */
struct named_real {
    const char *name, *text; /* `text` is X as it was written */
    double value;
    bool is_suggested; /* and not given for this run */
    const struct named_real *next;
};

/* One row of a table. A row with no name ends the table. */
struct option_spec {
    const char *name;
    enum option_kind kind;
    size_t offset;       /* of the field in the table's struct */
    const char *initial; /* the default, written as a user would; NULL leaves the field zero */
    const char *help;
    const char *placeholder;    /* the value's name in help, where the kind's will not do */
    double min, max;            /* of a number, inclusive */
    const char *const *choices; /* ends with NULL */
    double unset;               /* what a real with no default holds until it is given */
    /* Unless 0, a real also takes NAME=X, and a `const struct named_real *` lies at this offset. */
    size_t named;
    /* Unless 0, the last choice also takes :N, and a size_t at this offset gets N + 1, or else 0.
     */
    size_t numbered;
};

enum option_source { FROM_DEFAULT, FROM_CONFIG, FROM_FLAG };

struct option_entry {
    const struct option_spec *spec;
    void *field;
    enum option_source source;
    const char *text; /* the last value given */
};

/* The options of one command. Start from { 0 }. Text values live until options_free(). */
struct options {
    struct option_entry entries[OPTION_LIMIT];
    size_t count;
    struct arena arena;
};

/* Adds a table whose fields lie in the zeroed struct `target`, and sets their defaults. */
void options_add(struct options *options, const struct option_spec *table, void *target);
/* Reads the flags in argv[1...]. Other words move to its end, starting at *first_operand. */
bool options_read_flags(struct options *options, int argc, char **argv, int *first_operand,
                        struct error *err);
/* Reads an INI file. Flags win over it, whichever is read first. */
bool options_read_config(struct options *options, const char *path, struct error *err);
/* Reads "key=value" strings, up to a NULL, which count as flags. The array may be NULL too. */
bool options_read_pairs(struct options *options, const char *const *pairs, struct error *err);
/* Sets an option, unless a flag did or there is none of that name. Each NAME=X counts as an option
 * of its own. */
bool options_suggest(struct options *options, const char *name, const char *value,
                     struct error *err);
/* The NAME=X values of a real; NULL if it has none, or there is none of that name. */
const struct named_real *options_named(const struct options *options, const char *name);
bool options_given(const struct options *options, const char *name);
/* The same, but not by a config. */
bool options_flagged(const struct options *options, const char *name);
/* Whether a flag made this switch true. */
bool options_switched_on(const struct options *options, const char *name);
/* Fails unless it was given. */
bool options_require(const struct options *options, const char *name, struct error *err);
/* The value that was last given, as it was written; NULL if none was. */
const char *options_text(const struct options *options, const char *name);
/* What stands for the value in help: "FILE", "N", or the choices, which it joins in `choices`. */
const char *option_placeholder(char choices[OPTION_CHOICES_SIZE], const struct option_spec *spec);
void options_write_help(FILE *out, const struct options *options);
/* Writes one table's values in `target` as INI lines. */
void options_write_config(FILE *out, const struct option_spec *table, const void *target);
void options_free(struct options *options);

/* The first of a list with that name, or NULL. */
const struct named_real *named_real_find(const struct named_real *list, const char *name);
