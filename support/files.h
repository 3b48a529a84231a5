// Reads whole files, and replaces a set of files all together.
#pragma once

#include "support/context.h"

typedef struct {
    const void *data;
    size_t size;
} Bytes;

enum { MAX_FILE_PIECES = 3 };

// In pieces, so that large ones need not be copied together.
typedef struct {
    const char *path;
    Bytes pieces[MAX_FILE_PIECES];
} FileContents;

Bytes string_bytes(const char *text);
// A zero byte follows the data.
Bytes read_file(Context *context, const char *path);
// Makes the folder and its parents, where they are missing.
void make_folder(Context *context, const char *path);
// Writes every file under a temporary name, and only then renames them, so a failure leaves the old files.
void replace_files(Context *context, const FileContents *files, int count);
