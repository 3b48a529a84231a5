#include "frontend/model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// protobuf-c recurses once for each nested message. A subgraph takes three.
// A message of two bytes takes a hundred times that once it is parsed.
constexpr int MAX_MESSAGE_DEPTH = 200;
constexpr int MAX_MESSAGES = 5000000;
constexpr int MAX_NODES = 250000;
constexpr int WIRE_VARINT = 0;
constexpr int WIRE_64_BITS = 1;
constexpr int WIRE_BYTES = 2;
constexpr int WIRE_32_BITS = 5;

typedef struct {
    const uint8_t *next, *end;
} Wire;

typedef struct {
    const ModelFile *file;
    uint8_t *bytes;
    size_t size;
    const char *unknown_field; // the first one
    int nodes, messages;
    const ProtobufCMessageDescriptor *kind;
    ProtobufCMessage *message;
} Parser;

static bool is_model(const Parser *parser) {
    return parser->kind == &onnx__model_proto__descriptor;
}

[[noreturn]] static void fail_as_not_onnx(const Parser *parser) {
    if (!is_model(parser))
        fail(parser->file->context, "'%s' is not an ONNX tensor", parser->file->path);
    static const char pointer_start[] = "version https://git-lfs";
    bool is_pointer =
        parser->size >= strlen(pointer_start) && memcmp(parser->bytes, pointer_start, strlen(pointer_start)) == 0;
    fail(parser->file->context, "'%s' is not an ONNX model%s", parser->file->path,
         is_pointer ? " but a Git LFS pointer; fetch the model with 'git lfs pull'"
                    : ", or it is cut short; export or download the .onnx file again");
}

static uint64_t read_varint(const Parser *parser, Wire *wire) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && wire->next < wire->end; shift += 7) {
        uint8_t byte = *wire->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    fail_as_not_onnx(parser);
}

static Wire read_payload(const Parser *parser, Wire *wire, uint64_t wire_type) {
    uint64_t size = 0;
    switch (wire_type) {
    case WIRE_VARINT: read_varint(parser, wire); break;
    case WIRE_64_BITS: size = 8; break;
    case WIRE_BYTES: size = read_varint(parser, wire); break;
    case WIRE_32_BITS: size = 4; break;
    default: fail_as_not_onnx(parser);
    }
    if (size > (uint64_t)(wire->end - wire->next))
        fail_as_not_onnx(parser);
    wire->next += size;
    return (Wire){wire->next - size, wire->next};
}

// Fields that an older schema lacks, and that say nothing about what a model computes.
static bool is_only_a_note(const ProtobufCMessageDescriptor *message, uint64_t number) {
    static const struct {
        const ProtobufCMessageDescriptor *message;
        unsigned number;
    } notes[] = {
        {&onnx__model_proto__descriptor, 26},     // configuration
        {&onnx__graph_proto__descriptor, 16},     // metadata_props
        {&onnx__node_proto__descriptor, 9},       // metadata_props
        {&onnx__node_proto__descriptor, 10},      // device_configurations
        {&onnx__tensor_proto__descriptor, 16},    // metadata_props
        {&onnx__value_info_proto__descriptor, 4}, // metadata_props
        {&onnx__type_proto__descriptor, 7},       // opaque_type
        {&onnx__function_proto__descriptor, 12},  // value_info
        {&onnx__function_proto__descriptor, 14},  // metadata_props
    };
    for (int i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].message == message && notes[i].number == number)
            return true;
    return false;
}

// Walks the encoded messages before protobuf-c does, to bound their depth and number, and to find fields that it would
// skip.
static void scan_message(Parser *parser, Wire wire, const ProtobufCMessageDescriptor *message, int depth) {
    Context *context = parser->file->context;
    if (depth > MAX_MESSAGE_DEPTH)
        fail(context, "'%s' nests its messages more than %d deep; export it with fewer nested subgraphs",
             parser->file->path, MAX_MESSAGE_DEPTH);
    if (message == &onnx__node_proto__descriptor && ++parser->nodes > MAX_NODES)
        fail(context, "'%s' has more than %d nodes; export it in several parts", parser->file->path, MAX_NODES);
    if (++parser->messages > MAX_MESSAGES)
        fail(context, "'%s' has more than %d parts, such as tensors and attributes; export it in several files",
             parser->file->path, MAX_MESSAGES);
    while (wire.next < wire.end) {
        uint64_t key = read_varint(parser, &wire), number = key >> 3;
        if (key > UINT32_MAX)
            fail_as_not_onnx(parser);
        Wire payload = read_payload(parser, &wire, key & 7);
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(message, (unsigned)number);
        if (!field && !is_only_a_note(message, number) && !parser->unknown_field)
            parser->unknown_field = format(context, "field %u of %s", (unsigned)number, message->short_name);
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            scan_message(parser, payload, field->descriptor, depth + 1);
    }
}

static void *allocate_for_parser(void *state, size_t size) {
    const Parser *parser = state;
    // Weights are copied one by one. Dropping the pages read so far keeps the model in memory only once.
    if (size >= 1 << 18)
        madvise(parser->bytes, parser->size, MADV_DONTNEED);
    return allocate(parser->file->context, size, 1);
}

static void release_for_parser(void *state, void *memory) {
    const Parser *parser = state;
    release(parser->file->context, memory);
}

static void fill_absent_strings(ProtobufCMessage *message) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *member = (char *)message + field->offset, *quantifier = (char *)message + field->quantifier_offset;
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            continue;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t j = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && j < *(size_t *)quantifier; j++)
                fill_absent_strings((*(ProtobufCMessage ***)member)[j]);
        } else if (field->type == PROTOBUF_C_TYPE_STRING && !*(char **)member) {
            *(const char **)member = "";
        } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(ProtobufCMessage **)member) {
            fill_absent_strings(*(ProtobufCMessage **)member);
        }
    }
}

static void parse(void *argument) {
    Parser *parser = argument;
    scan_message(parser, (Wire){parser->bytes, parser->bytes + parser->size}, parser->kind, 0);
    ProtobufCAllocator allocator = {allocate_for_parser, release_for_parser, parser};
    parser->message = protobuf_c_message_unpack(parser->kind, &allocator, parser->size, parser->bytes);
    const Onnx__ModelProto *model = is_model(parser) ? (Onnx__ModelProto *)parser->message : nullptr;
    if (!parser->message || (model && !model->graph))
        fail_as_not_onnx(parser);
    if (model && parser->unknown_field)
        fail(parser->file->context,
             "'%s' (IR version %lld) uses %s, which is newer than clcc and may change its meaning; export it with an "
             "older IR version",
             parser->file->path, (long long)model->ir_version, parser->unknown_field);
    fill_absent_strings(parser->message);
}

int open_regular_file(Context *context, const char *path, size_t *size) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        fail(context, "cannot read '%s': %s; check the path", path, strerror(errno));
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor);
        fail(context, "cannot read '%s': it is not a regular file; check the path", path);
    }
    *size = (size_t)status.st_size;
    return descriptor;
}

static void *read_message(const ModelFile *file, const ProtobufCMessageDescriptor *kind) {
    Context *context = file->context;
    Parser parser = {.file = file, .kind = kind};
    int descriptor = open_regular_file(context, file->path, &parser.size);
    parser.bytes = mmap(nullptr, parser.size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    int error = errno;
    close(descriptor);
    if (parser.size == 0)
        fail_as_not_onnx(&parser);
    if (parser.bytes == MAP_FAILED)
        fail(context, "cannot read '%s': %s", file->path, strerror(error));
    bool parsed = attempt(context, parse, &parser);
    munmap(parser.bytes, parser.size);
    if (!parsed)
        fail(context, "%s", context->message);
    PUSH(context, *file->files_read, file->path);
    return parser.message;
}

Onnx__ModelProto *read_model(const ModelFile *file) {
    return read_message(file, &onnx__model_proto__descriptor);
}

Onnx__TensorProto *read_lone_tensor(const ModelFile *file) {
    return read_message(file, &onnx__tensor_proto__descriptor);
}
