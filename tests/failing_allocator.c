// Preloaded into a command, it fails the allocation whose number is $FAILING_ALLOCATION, and says so on stdout.
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static bool fails(void) {
    static long count;
    const char *failing = getenv("FAILING_ALLOCATION");
    if (!failing || ++count != strtol(failing, NULL, 10))
        return false;
    errno = ENOMEM;
    return write(STDOUT_FILENO, "failed", 6) > 0;
}

void *malloc(size_t size) {
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : __libc_calloc(count, size);
}
