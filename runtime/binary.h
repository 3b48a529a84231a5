// A driver's binary in an envelope that says what it fits, and the folder that caches such envelopes.
// Drivers crash on a damaged binary, so none reaches them unchecked.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The driver's bytes follow it.
typedef struct {
    char magic[8];
    uint64_t checksum;    // of all that follows this field
    uint64_t source_hash; // of the program's source
    uint64_t key;         // of the source, the build options, the device and the driver
} BinaryHeader;

// Fills in the header at the start of `envelope`.
void clcc_binary_seal(void *envelope, size_t size, uint64_t source_hash, uint64_t key);
// Returns false unless the envelope is whole.
bool clcc_binary_open(const void *envelope, size_t size, BinaryHeader *header);

// The cache only saves time, so its failures are not reported.
// Returns the entry, which the caller frees, or NULL.
void *clcc_cache_read(const char *folder, uint64_t name, size_t *size);
// Makes the folder if its parent exists. Returns whether it can be written.
bool clcc_cache_prepare(const char *folder);
void clcc_cache_write(const char *folder, uint64_t name, const void *envelope, size_t size);
