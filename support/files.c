#include "support/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Bytes string_bytes(const char *text) {
    return (Bytes){text, strlen(text)};
}

Bytes read_file(Context *context, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        fail(context, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        fail(context, "cannot read %s: it is not a regular file", path);
    void *data = allocate(context, (size_t)status.st_size + 1, 1);
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(context, "cannot read %s: %s", path, strerror(errno));
    size_t size = fread(data, 1, (size_t)status.st_size, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        fail(context, "cannot read %s: %s", path, strerror(error));
    return (Bytes){data, size};
}

void make_folder(Context *context, const char *path) {
    char *partial = format(context, "%s/", path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST)
            fail(context, "cannot make the folder %s: %s", path, strerror(errno));
    }
}

// Returns 0, or an errno value with no file left behind.
static int write_new_file(const char *path, const Bytes *pieces) {
    FILE *file = fopen(path, "wbx");
    if (!file)
        return errno;
    int error = 0;
    for (int i = 0; i < MAX_FILE_PIECES && !error; i++)
        if (pieces[i].size && !fwrite(pieces[i].data, pieces[i].size, 1, file))
            error = errno;
    if (fclose(file) != 0 && !error)
        error = errno;
    if (error)
        unlink(path);
    return error;
}

// A killed process may have left its temporary file, and its id may come round again.
static const char *unused_name(Context *context, const char *path) {
    struct stat status;
    for (int number = 0;; number++) {
        const char *name = format(context, "%s.%ld-%d.tmp", path, (long)getpid(), number);
        if (lstat(name, &status) != 0)
            return name;
    }
}

static _Noreturn void abandon(Context *context, const char **temporaries, int count, const char *path, int error) {
    for (int i = 0; i < count; i++)
        unlink(temporaries[i]);
    fail(context, "cannot write %s: %s", path, strerror(error));
}

void replace_files(Context *context, const FileContents *files, int count) {
    const char **temporaries = NEW_ARRAY(context, const char *, count);
    for (int i = 0; i < count; i++) {
        struct stat status;
        if (stat(files[i].path, &status) == 0 && !S_ISREG(status.st_mode))
            fail(context, "cannot replace %s: it is not a regular file", files[i].path);
        temporaries[i] = unused_name(context, files[i].path);
    }
    for (int i = 0; i < count; i++) {
        int error = write_new_file(temporaries[i], files[i].pieces);
        if (error)
            abandon(context, temporaries, i, files[i].path, error);
    }
    for (int i = 0; i < count; i++)
        if (rename(temporaries[i], files[i].path) != 0)
            abandon(context, temporaries + i, count - i, files[i].path, errno);
}
