#include "support/context.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Block {
    _Alignas(max_align_t) struct Block *previous;
    struct Block *next;
} Block;

void context_destroy(Context *context) {
    while (context->blocks) {
        Block *block = context->blocks;
        context->blocks = block->next;
        free(block);
    }
}

bool attempt(Context *context, void (*action)(void *argument), void *argument) {
    jmp_buf recovery;
    jmp_buf *outer = context->recovery;
    context->recovery = &recovery;
    if (setjmp(recovery)) {
        context->recovery = outer;
        return false;
    }
    action(argument);
    context->recovery = outer;
    return true;
}

static _Noreturn void unwind(Context *context, const char *message) {
    context->message = message;
    longjmp(*context->recovery, 1);
}

void fail(Context *context, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *message = format_list(context, pattern, arguments);
    va_end(arguments);
    unwind(context, message);
}

void *allocate(Context *context, size_t count, size_t size) {
    size_t bytes;
    bool too_large = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - sizeof(Block);
    Block *block = too_large ? NULL : calloc(1, sizeof(Block) + bytes);
    if (!block)
        unwind(context, OUT_OF_MEMORY);
    block->next = context->blocks;
    if (block->next)
        block->next->previous = block;
    context->blocks = block;
    return block + 1;
}

void release(Context *context, const void *memory) {
    if (!memory)
        return;
    Block *block = (Block *)memory - 1;
    if (block->previous)
        block->previous->next = block->next;
    else
        context->blocks = block->next;
    if (block->next)
        block->next->previous = block->previous;
    free(block);
}

char *format_list(Context *context, const char *pattern, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, pattern, again);
    va_end(again);
    char *text = allocate(context, (size_t)length + 1, 1);
    if (length < 0 || vsnprintf(text, (size_t)length + 1, pattern, arguments) < 0)
        unwind(context, OUT_OF_MEMORY);
    return text;
}

char *format(Context *context, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(context, pattern, arguments);
    va_end(arguments);
    return text;
}

void *list_make_room(Context *context, void *items, int count, int *capacity, size_t item_size) {
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        unwind(context, OUT_OF_MEMORY);
    *capacity = count ? 2 * count : 4;
    void *moved = allocate(context, (size_t)*capacity, item_size);
    if (count)
        memcpy(moved, items, (size_t)count * item_size);
    release(context, items);
    return moved;
}
