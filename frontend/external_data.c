// Reads weights from files beside the model. A model comes from a stranger, so it may name no file elsewhere.
#include "frontend/model_file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *find_entry(const Onnx__TensorProto *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return nullptr;
}

static size_t number_entry(Context *context, const Onnx__TensorProto *tensor, const char *key, size_t fallback) {
    const char *text = find_entry(tensor, key);
    if (!text)
        return fallback;
    if (!*text || text[strspn(text, "0123456789")])
        fail(context, "the external data's %s, '%s', is not a number", key, text);
    return strtoull(text, nullptr, 10);
}

// With its last slash, or empty.
static const char *folder_of(Context *context, const char *path) {
    const char *slash = strrchr(path, '/');
    return format(context, "%.*s", slash ? (int)(slash + 1 - path) : 0, path);
}

static const char *resolve_path(Context *context, const char *path) {
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        fail(context, "cannot read the external data '%s': %s; put it beside the model", path, strerror(errno));
    return format(context, "%s", resolved);
}

static bool is_inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (folder[length - 1] == '/' || path[length] == '/');
}

static void note_file(const ModelFile *file, const char *path) {
    for (int i = file->files_read->count - 1; i >= 0; i--)
        if (strcmp(file->files_read->items[i], path) == 0)
            return;
    PUSH(file->context, *file->files_read, path);
}

static const char *locate(const ModelFile *file, const char *location) {
    Context *context = file->context;
    if (!location || !*location)
        fail(context, "the external data has no location");
    if (location[0] == '/' || strstr(format(context, "/%s/", location), "/../"))
        fail(context, "the external data's location '%s' is absolute or has '..'; save it beside the model", location);
    const char *folder = folder_of(context, file->path), *path = format(context, "%s%s", folder, location);
    const char *resolved = resolve_path(context, path);
    // In a Hugging Face cache, the model and its data are both links into one folder of blobs.
    if (!is_inside(resolved, resolve_path(context, format(context, "%s.", folder))) &&
        !is_inside(resolved, folder_of(context, resolve_path(context, file->path))))
        fail(context, "the external data '%s' is a link that leads outside the model's folder; copy it there", path);
    note_file(file, path);
    return resolved;
}

typedef struct {
    Context *context;
    const char *path;
    int descriptor;
    size_t file_size, offset, size;
    char *bytes;
} Reading;

static void read_range(void *argument) {
    Reading *reading = argument;
    if (reading->offset > reading->file_size || reading->size > reading->file_size - reading->offset)
        fail(reading->context, "the external data '%s' is cut short; download it again", reading->path);
    reading->bytes = allocate(reading->context, reading->size, 1);
    for (size_t done = 0; done < reading->size;) {
        ssize_t count =
            pread(reading->descriptor, reading->bytes + done, reading->size - done, (off_t)(reading->offset + done));
        if (count <= 0)
            fail(reading->context, "cannot read '%s': %s", reading->path, count ? strerror(errno) : "it has shrunk");
        done += (size_t)count;
    }
}

const void *read_external_data(const ModelFile *file, const Onnx__TensorProto *tensor, size_t size) {
    Context *context = file->context;
    size_t length = number_entry(context, tensor, "length", 0);
    if (length && length != size)
        fail(context, "the external data has %zu bytes, but its shape needs %zu", length, size);
    Reading reading = {.context = context, .offset = number_entry(context, tensor, "offset", 0), .size = size};
    reading.path = locate(file, find_entry(tensor, "location"));
    reading.descriptor = open_regular_file(context, reading.path, &reading.file_size);
    bool is_read = attempt(context, read_range, &reading);
    close(reading.descriptor);
    if (!is_read)
        fail(context, "%s", context->message);
    return reading.bytes;
}
