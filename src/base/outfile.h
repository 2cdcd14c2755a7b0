/* The one way files are written: under a temporary name first, so that a failure loses nothing.
 *
 * A plain file is then replaced whole, and keeps its rights and, where that is allowed, its owner.
 * A link is followed. A FIFO, a device or /dev/fd/N gets the finished bytes. */
#pragma once

#include "base/file.h"

#include <sys/stat.h>

/* Before the work: whether this place can be written, and is none of `inputs`, which may be NULL.
 * Among those, "-" is standard input. */
bool outfile_check(const char *path, const struct text_list *inputs, struct error *err);
/* Whether writing there again replaces what was written before. */
bool outfile_is_replaced(const char *path);

/* A file as it was when it was read. Zeroed, it is of no file. */
struct file_version {
    char path[PATH_MAX];
    struct stat status;
};

void file_version_take(struct file_version *version, const char *path);

struct outfile {
    char name[PATH_MAX];   /* as it was given */
    char target[PATH_MAX]; /* the plain file that it leads to; empty if it is written through */
    int descriptor;        /* this process's own that it stands for, as /dev/fd/3 does; or -1 */
    char temporary[PATH_MAX];
    FILE *stream; /* write here, or have a library write to `temporary` */
    /* May be set after outfile_begin(). If it is of the target, and another writer has replaced
     * that since, outfile_finish() refuses. Otherwise it becomes the new version. */
    struct file_version *read_as;
};

bool outfile_begin(struct outfile *file, const char *path, struct error *err);
/* Puts the bytes durably in their place; or, if err holds a failure, drops them and leaves the
 * place as it was. */
bool outfile_finish(struct outfile *file, struct error *err);
/* Both, for a text. */
bool outfile_write(const char *path, const char *text, struct error *err);

/* In place of outfile_finish(): leaves what has been written, as a killed writer would. */
void outfile_suspend(struct outfile *file);
/* After outfile_begin(): copies in the longest file that such a writer of this target has left. */
void outfile_resume(struct outfile *file);

/* Removes the temporary files that killed writers of these names, up to a NULL, left in a folder.
 * A writer that is still at work on one will fail. */
void outfile_remove_leftovers(const char *folder, const char *const *names);
