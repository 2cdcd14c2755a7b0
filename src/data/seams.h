/* The places inside a joined word where an entity could start or end. cuts.h chooses among them. */
#pragma once

#include "data/corpus.h"

/* A word is a row of parts, each a run of one kind: `McDonald's` is Mc, Donald and s. */
enum part_kind {
    PART_NONE,
    PART_DIGITS,
    PART_LOWER,
    PART_CAPITALISED,
    PART_CAPITALS,
    PART_INITIAL,  /* one capital */
    PART_UNSPACED, /* one character of a script that has no spaces, such as Thai */
    PART_HANGUL,
    PART_PARTICLE, /* a common Korean one, at the end of its word */
    PART_CASELESS,
    N_PART_KINDS,
};

struct part {
    size_t start, end; /* bytes */
    enum part_kind kind;
};

/* What becomes of a seam when the examples have none like it. */
enum lean {
    LEAN_WHOLE,
    LEAN_CUT,
    LEAN_CUT_FIRMLY, /* even if marks hold others like it, since they can be cut there too */
};

/* A hyphen or the like is one seam, which is cut on both sides. An apostrophe goes with one of its
 * neighbours, so it is two. */
struct seam {
    struct word word;
    struct part left, right; /* any joiner lies between them */
    size_t start, end;       /* the bytes at which it is cut; often the same */
    char joiner;             /* 0 if there is none; `~` if it is invisible; ’ counts as ' */
    bool is_inner;           /* it divides one part, as before a Finnish ending */
    enum lean lean;
};

/* Where the next seams of a word are sought. Set the first three, and zero the rest. */
struct seam_walk {
    const char *text;
    struct word word;
    bool wants_inner;

    struct part part;
    size_t at; /* the last seam's byte */
    bool started, owes_apostrophe;
};

/* From left to right. False after the last. */
bool seam_next(struct seam_walk *walk, struct seam *seam);
/* Whether one that divides no part is cut at this byte. */
bool word_has_seam_at(const char *text, struct word word, size_t byte);
/* The kind of the part that a word starts with. */
enum part_kind word_first_kind(const char *text, struct word word);
