// Stores and reads an entry of the binary cache. Only an envelope that sealing leaves as it is may be opened.
#include "runtime/binary.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    clcc_cache_write(".", 0, bytes, size);
    size_t read_size = 0;
    void *entry = clcc_cache_read(".", 0, &read_size);
    require(read_size == size && (!size || memcmp(entry, bytes, size) == 0), "the entry has changed");
    BinaryHeader header;
    bool opens = clcc_binary_open(entry, size, &header);
    if (size > sizeof header) {
        memcpy(&header, entry, sizeof header);
        clcc_binary_seal(entry, size, header.source_hash, header.key);
        require(clcc_binary_open(entry, size, &header), "a sealed envelope is refused");
        require(opens == (memcmp(entry, bytes, size) == 0), "a damaged envelope is opened");
    } else {
        require(!opens, "an empty envelope is opened");
    }
    free(entry);
    return 0;
}
