/* A user's own file of examples, and a tagger that is kept in step with it.
 *
 * A change rewrites one line, and leaves all other bytes alone. The new file is then read as any
 * command would read it, and takes the old one's place only if it says what was meant. It is for
 * one thread at a time. */
#pragma once

#include "base/outfile.h"
#include "engine/tagger.h"

#define MOST_UNDONE ((size_t)300)
#define MOST_EDITED_TYPES ((size_t)1000)

/* An example as it was before a change. */
struct past_example {
    uint64_t id;
    size_t place;
    struct dataset one;
    const char *line; /* in that one's arena */
};

/* The file at one moment. */
struct file_contents {
    struct file_version version;
    const char *bytes;
    size_t size;
    enum input_format format;
    struct listing listing;
};

/* Fill in the first group, and zero the rest. */
struct example_file {
    const char *path;
    struct read_settings reading;
    struct tagger *tagger;
    uint64_t first_id; /* the tagger's examples below it are from elsewhere */

    uint64_t next_id;
    struct file_contents now;
    struct LIST(struct past_example) past; /* the oldest first */
};

/* Whether a file has no example because it is absent, or blank. */
bool example_file_is_blank(const char *path);
/* Makes the file if it is absent. Call example_file_close() whatever this returns. */
bool example_file_open(struct example_file *file, struct error *err);
void example_file_close(struct example_file *file);

/* Takes in any edit that was made outside. Examples keep their ids if they keep their texts. After
 * a failure the tagger has the examples that it had. */
bool example_file_refresh(struct example_file *file, struct error *err);
/* Whether it is of a format that can be changed a line at a time. */
bool example_file_check_editable(const struct example_file *file, struct error *err);

/* Each follows a refresh. The change is on the disk and in the tagger if it returns true, and else
 * in neither. `one` holds one sentence. An *id of 0 adds it, and is set. */
bool example_file_put(struct example_file *file, uint64_t *id, const struct dataset *one,
                      struct error *err);
bool example_file_remove(struct example_file *file, uint64_t id, struct error *err);
/* Brings back the very line that the example had before it was last replaced or removed. */
bool example_file_undo(struct example_file *file, uint64_t id, struct error *err);

/* Where that example is in now.listing; NOT_FOUND if it is not there. */
size_t example_file_find(const struct example_file *file, uint64_t id);
/* The same for the first whose text is that of `one`, but for its spacing. */
size_t example_file_find_text(const struct example_file *file, const struct dataset *one,
                              struct error *err);
