#include "tools/clcc/json.h"

Bytes take_json_text(Context *context, json_t *value) {
    size_t flags = JSON_INDENT(1) | JSON_REAL_PRECISION(6), size = json_dumpb(value, nullptr, 0, flags);
    char *text = allocate(context, size + 2, 1);
    json_dumpb(value, text, size, flags);
    json_decref(value);
    text[size] = '\n';
    return (Bytes){text, size + 1};
}
