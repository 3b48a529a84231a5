// The memory and the errors of one compilation. All that is allocated here is freed with the context, so `fail` can
// unwind to the nearest `attempt` without leaking, and the code between them needs no error paths.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define OUT_OF_MEMORY "out of memory"

// A zeroed Context is ready for use.
typedef struct Context {
    struct Block *blocks;
    jmp_buf *recovery;
    const char *message; // of the last failure
} Context;

void context_destroy(Context *context);

// Runs `action`. If it fails, returns false with the reason in `context->message`. Attempts nest.
bool attempt(Context *context, void (*action)(void *argument), void *argument);
_Noreturn void fail(Context *context, const char *pattern, ...) PRINTF_LIKE(2);

// Zeroed memory, never NULL. `release` frees a large block early.
void *allocate(Context *context, size_t count, size_t size) __attribute__((returns_nonnull));
void release(Context *context, const void *memory);
#define NEW(context, Type) ((Type *)allocate(context, 1, sizeof(Type)))
#define NEW_ARRAY(context, Type, count) ((Type *)allocate(context, (size_t)(count), sizeof(Type)))

char *format(Context *context, const char *pattern, ...) PRINTF_LIKE(2);
char *format_list(Context *context, const char *pattern, va_list arguments);

// A growing array. A zeroed one is empty. Pushing may move the items.
#define LIST(Type)                                                                                                     \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        int count, capacity;                                                                                           \
    }
#define PUSH(context, list, ...)                                                                                       \
    do {                                                                                                               \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                                               \
        (list).items = list_make_room(context, (list).items, (list).count, &(list).capacity, sizeof pushed_);          \
        (list).items[(list).count++] = pushed_;                                                                        \
    } while (0)
void *list_make_room(Context *context, void *items, int count, int *capacity, size_t item_size);

typedef LIST(const char *) StringList;
