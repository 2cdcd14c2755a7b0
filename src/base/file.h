/* Paths, folders, and files that are replaced whole or not at all. */
#pragma once

#include "base/memory.h"

#include <limits.h>
#include <stdio.h>

/* Formats a path. One that does not fit is an error, never cut. */
bool path_format(char path[PATH_MAX], struct error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool path_exists(const char *path);
bool path_is_folder(const char *path);
/* In bytes; 0 if it is not known. */
size_t path_size(const char *path);
bool folder_has(const char *folder, const char *file);
/* Appends the paths of the plain files in a folder and below it, in the order of their names'
 * bytes. It follows links, and passes over names that start with a dot. */
bool folder_list(struct text_list *paths, const char *folder, struct arena *arena,
                 struct error *err);
/* Like `mkdir -p`. */
bool folder_create(const char *path, struct error *err);

/* A file written under a temporary name beside its target, which no other thread uses. */
struct atomic_file {
    char target[PATH_MAX], temporary[PATH_MAX];
    FILE *stream; /* write here, or have a library write to `temporary` */
};

bool atomic_begin(struct atomic_file *file, const char *target, struct error *err);
/* Puts the file durably in the target's place; or, if err holds a failure, removes it and leaves
 * the target as it was. */
bool atomic_finish(struct atomic_file *file, struct error *err);

/* Removes the temporary files that killed writers of these names, up to a NULL, left in a folder.
 * No writer may be at work on them. */
void atomic_remove_leftovers(const char *folder, const char *const *names);

/* Replaces a file with this text. */
bool file_write(const char *path, const char *text, struct error *err);
/* Reports errno for a failed write. Returns false. */
bool file_write_error(const char *path, struct error *err);
