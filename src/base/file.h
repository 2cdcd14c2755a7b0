/* Paths and folders. outfile.h writes files. */
#pragma once

#include "base/memory.h"

#include <limits.h>
#include <stdio.h>

/* Formats a path. One that does not fit is an error, never cut. */
bool path_format(char path[PATH_MAX], struct error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool path_exists(const char *path);
bool path_is_folder(const char *path);
/* Not a folder, a pipe or a device. */
bool path_is_plain(const char *path);
bool paths_are_one_file(const char *a, const char *b);
/* In bytes; 0 if it is not known. */
size_t path_size(const char *path);
bool folder_has(const char *folder, const char *file);
/* A whole file, with a NUL after it. On failure: NULL. */
char *file_read(const char *path, size_t *size, struct arena *arena, struct error *err);
/* Appends the paths of the plain files in a folder and below it, in the order of their names'
 * bytes. It follows links, and passes over names that start with a dot. */
bool folder_list(struct text_list *paths, const char *folder, struct arena *arena,
                 struct error *err);
/* Before the work: whether the folder can be written, or else made. */
bool folder_check(const char *path, struct error *err);
/* Like `mkdir -p`. */
bool folder_create(const char *path, struct error *err);

/* Reports errno for a failed write. Returns false. */
bool file_write_error(const char *path, struct error *err);
