#include "binary.h"

#include "hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The last character is the format's version.
static const BinaryHeader blank_header = {.magic = {'C', 'L', 'C', 'C', 'B', 'I', 'N', '1'}};

static uint64_t checksum_of(const void *envelope, size_t size) {
    size_t start = offsetof(BinaryHeader, source_hash);
    return clcc_hash((const char *)envelope + start, size - start, 0);
}

void clcc_binary_seal(void *envelope, size_t size, uint64_t source_hash, uint64_t key) {
    BinaryHeader *header = envelope;
    *header = blank_header;
    header->source_hash = source_hash;
    header->key = key;
    header->checksum = checksum_of(envelope, size);
}

bool clcc_binary_open(const void *envelope, size_t size, BinaryHeader *header) {
    if (!envelope || size <= sizeof *header)
        return false;
    memcpy(header, envelope, sizeof *header);
    return memcmp(header->magic, blank_header.magic, sizeof header->magic) == 0 &&
           header->checksum == checksum_of(envelope, size);
}

static bool entry_path(char *path, const char *folder, uint64_t name, const char *suffix) {
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin%s", folder, name, suffix) < PATH_MAX;
}

void *clcc_cache_read(const char *folder, uint64_t name, size_t *size) {
    enum { LARGEST_ENTRY = 1 << 30 };
    char path[PATH_MAX];
    int file = entry_path(path, folder, name, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    bool plausible = fstat(file, &status) == 0 && status.st_size > 0 && status.st_size <= LARGEST_ENTRY;
    void *entry = plausible ? malloc((size_t)status.st_size) : NULL;
    ssize_t read_size = entry ? read(file, entry, (size_t)status.st_size) : 0;
    *size = read_size > 0 ? (size_t)read_size : 0;
    close(file);
    return entry;
}

bool clcc_cache_prepare(const char *folder) {
    mkdir(folder, S_IRWXU);
    return access(folder, W_OK | X_OK) == 0;
}

void clcc_cache_write(const char *folder, uint64_t name, const void *envelope, size_t size) {
    char path[PATH_MAX], temporary[PATH_MAX];
    bool named = entry_path(path, folder, name, "") && entry_path(temporary, folder, name, ".XXXXXX");
    int file = named ? mkostemp(temporary, O_CLOEXEC) : -1;
    if (file < 0)
        return;
    bool written = write(file, envelope, size) == (ssize_t)size;
    if (close(file) != 0 || !written || rename(temporary, path) != 0)
        unlink(temporary);
}
