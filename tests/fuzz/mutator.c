// Mutates a model as a tree of messages. Changing its bytes alone seldom makes a number huge or a list longer, since
// every length around it would have to change too.
#include "support/context.h"

#include "onnx.pb-c.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

typedef struct {
    Context *context;
    unsigned seed;
    int seen;
    ProtobufCMessage *message; // the field that is chosen so far
    const ProtobufCFieldDescriptor *field;
} Mutation;

static size_t random_below(Mutation *mutation, size_t limit) {
    return (size_t)rand_r(&mutation->seed) % limit;
}

static size_t *list_length(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    return field->label == PROTOBUF_C_LABEL_REPEATED ? (size_t *)((char *)message + field->quantifier_offset) : nullptr;
}

static char *elements_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    char *member = (char *)message + field->offset;
    return list_length(message, field) ? *(char **)member : member;
}

static size_t count_elements(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    if (list_length(message, field))
        return *list_length(message, field);
    uint32_t quantifier = field->quantifier_offset ? *(uint32_t *)((char *)message + field->quantifier_offset) : 0;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return quantifier == field->id;
    return field->type == PROTOBUF_C_TYPE_MESSAGE ? *(void **)elements_of(message, field) != nullptr : quantifier != 0;
}

// Chooses evenly among the numbers and lists that are present.
static void choose_field(Mutation *mutation, ProtobufCMessage *message) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        size_t count = count_elements(message, field);
        for (size_t j = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && j < count; j++)
            choose_field(mutation, ((ProtobufCMessage **)elements_of(message, field))[j]);
        bool is_number = field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_INT32 ||
                         field->type == PROTOBUF_C_TYPE_FLOAT;
        if (count && (is_number || list_length(message, field)) && random_below(mutation, ++mutation->seen) == 0) {
            mutation->message = message;
            mutation->field = field;
        }
    }
}

static size_t element_size(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_FLOAT: return 4;
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_MESSAGE:
    case PROTOBUF_C_TYPE_STRING: return sizeof(void *);
    default: return 8;
    }
}

static void repeat_or_remove(Mutation *mutation, size_t index) {
    size_t size = element_size(mutation->field->type), *length = list_length(mutation->message, mutation->field);
    const char *old = elements_of(mutation->message, mutation->field);
    size_t copies = random_below(mutation, 2) * 2;
    char *items = allocate(mutation->context, *length + 1, size);
    for (size_t from = 0, to = 0; from < *length; from++)
        for (size_t copy = 0; copy < (from == index ? copies : 1); copy++)
            memcpy(items + to++ * size, old + from * size, size);
    *(char **)((char *)mutation->message + mutation->field->offset) = items;
    *length += copies - 1;
}

static void change_field(Mutation *mutation) {
    static const int64_t integers[] = {INT64_MIN, INT32_MIN, INT32_MAX, INT64_C(1) << 32, INT64_C(1) << 44, INT64_MAX};
    static const float reals[] = {0, -1, 1e-30F, 0.3F, 7, 1e30F, INFINITY, NAN};
    const ProtobufCFieldDescriptor *field = mutation->field;
    size_t index = random_below(mutation, count_elements(mutation->message, field));
    void *elements = elements_of(mutation->message, field);
    bool changes_value = !list_length(mutation->message, field) || random_below(mutation, 4);
    if (changes_value && field->type == PROTOBUF_C_TYPE_INT64)
        ((int64_t *)elements)[index] = random_below(mutation, 2) ? integers[random_below(mutation, COUNT_OF(integers))]
                                                                 : (int64_t)random_below(mutation, 8) - 2;
    else if (changes_value && field->type == PROTOBUF_C_TYPE_INT32)
        ((int32_t *)elements)[index] = (int32_t)random_below(mutation, 28);
    else if (changes_value && field->type == PROTOBUF_C_TYPE_FLOAT)
        ((float *)elements)[index] = reals[random_below(mutation, COUNT_OF(reals))];
    else
        repeat_or_remove(mutation, index);
}

static void *allocate_for_parser(void *context, size_t size) {
    return allocate(context, size, 1);
}

static void release_for_parser(void *context, void *memory) {
    release(context, memory);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    Context context = {};
    Mutation mutation = {.context = &context, .seed = seed};
    ProtobufCAllocator allocator = {allocate_for_parser, release_for_parser, &context};
    Onnx__ModelProto *model = random_below(&mutation, 4) ? onnx__model_proto__unpack(&allocator, size, bytes) : nullptr;
    if (model)
        choose_field(&mutation, &model->base);
    if (mutation.field)
        change_field(&mutation);
    bool is_mutated = mutation.field && onnx__model_proto__get_packed_size(model) <= capacity;
    size = is_mutated ? onnx__model_proto__pack(model, bytes) : LLVMFuzzerMutate(bytes, size, capacity);
    context_destroy(&context);
    return size;
}
