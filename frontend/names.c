#include "frontend/names.h"

#include "support/hash.h"

typedef struct NameEntry {
    void *value;
    UT_hash_handle hh;
} NameEntry;

void *names_find(const Names *names, const char *name) {
    NameEntry *entry = nullptr;
    HASH_FIND_STR(names->entries, name, entry);
    return entry ? entry->value : nullptr;
}

bool names_add(Context *context, Names *names, const char *name, void *value) {
    if (names_find(names, name))
        return false;
    NameEntry *entry = NEW(context, NameEntry);
    entry->value = value;
    HASH_ADD_KEYPTR(hh, names->entries, name, strlen(name), entry);
    return true;
}

StringList names_list(Context *context, const Names *names) {
    StringList list = {};
    for (const NameEntry *entry = names->entries; entry; entry = entry->hh.next)
        PUSH(context, list, entry->hh.key);
    return list;
}
