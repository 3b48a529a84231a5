#include "support/text.h"

#include <string.h>

void text_append(Text *text, const char *characters, size_t length) {
    if (text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 16;
        char *moved = allocate(text->context, text->capacity, 1);
        memcpy(moved, text_string(text), text->length);
        release(text->context, text->characters);
        text->characters = moved;
    }
    memcpy(text->characters + text->length, characters, length);
    text->length += length;
    text->characters[text->length] = '\0';
}

void text_print(Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    const char *printed = format_list(text->context, pattern, arguments);
    va_end(arguments);
    text_append(text, printed, strlen(printed));
    release(text->context, printed);
}

void text_append_comment(Text *text, const char *name) {
    // A backslash joins lines, a question mark can spell one as a trigraph, and a star ends a block comment.
    for (; *name; name++)
        text_append(text, *name < ' ' || *name > '~' || strchr("\\?*", *name) ? "_" : name, 1);
}

void text_append_shell_word(Text *text, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:+,@";
    const char *quote = !*word || word[strspn(word, plain)] ? "'" : "";
    text_print(text, "%s", quote);
    for (; *word; word++)
        text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_print(text, "%s", quote);
}

const char *text_string(const Text *text) {
    return text->characters ? text->characters : "";
}

const char *printable(Context *context, const char *text) {
    char *copy = format(context, "%s", text);
    for (unsigned char *letter = (unsigned char *)copy; *letter; letter++) {
        bool starts_wide_control = letter[0] == 0xC2 && letter[1] >= 0x80 && letter[1] < 0xA0;
        if (starts_wide_control)
            *letter++ = '?';
        if (starts_wide_control || *letter < ' ' || *letter == 0x7F)
            *letter = '?';
    }
    return copy;
}
