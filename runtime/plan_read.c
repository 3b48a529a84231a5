// Decodes a .plan file.
#include "error.h"
#include "hash.h"
#include "plan.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_SIZE = PLAN_MAGIC_SIZE + sizeof(uint32_t), SMALLEST_RECORD = 8, ARRAY_COUNT = 6 };

typedef struct {
    clcc_plan plan;
    uint64_t checksum;
    void *arrays[ARRAY_COUNT];
    int array_count;
    unsigned char tables[]; // a copy, which the names point into
} ReadPlan;

// After a failure every read gives zeros, so that the status is checked only at the end.
typedef struct {
    const unsigned char *next;
    size_t left;
    clcc_status status;
} Reader;

static void stop_reading(Reader *reader, clcc_status status) {
    reader->left = 0;
    if (reader->status == CLCC_OK)
        reader->status = status;
}

static const void *read_bytes(Reader *reader, uint64_t size) {
    if (size > reader->left) {
        stop_reading(reader, CLCC_ERROR_PLAN);
        return NULL;
    }
    reader->next += size;
    reader->left -= (size_t)size;
    return reader->next - size;
}

static uint64_t read_number(Reader *reader, size_t size) {
    uint64_t value = 0;
    const void *bytes = read_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static uint32_t read_u32(Reader *reader) {
    return (uint32_t)read_number(reader, sizeof(uint32_t));
}

static uint64_t read_u64(Reader *reader) {
    return read_number(reader, sizeof(uint64_t));
}

static const char *read_string(Reader *reader) {
    uint64_t length = read_u32(reader);
    const char *text = read_bytes(reader, length + 1);
    if (text && text[length] == '\0')
        return text;
    stop_reading(reader, CLCC_ERROR_PLAN);
    return "";
}

// Reads a count, and makes room for that many items.
static void *start_array(Reader *reader, ReadPlan *owner, uint32_t *count, size_t item_size) {
    *count = read_u32(reader);
    bool fits = *count <= reader->left / SMALLEST_RECORD;
    void *items = fits ? calloc((size_t)*count + 1, item_size) : NULL;
    if (!items) {
        stop_reading(reader, fits ? CLCC_ERROR_MEMORY : CLCC_ERROR_PLAN);
        *count = 0;
    }
    return owner->arrays[owner->array_count++] = items;
}

static const clcc_tensor *read_tensors(Reader *reader, ReadPlan *owner, uint32_t *count) {
    clcc_tensor *tensors = start_array(reader, owner, count, sizeof *tensors);
    for (uint32_t i = 0; i < *count; i++) {
        tensors[i].name = read_string(reader);
        tensors[i].type = (clcc_type)read_u32(reader);
        tensors[i].rank = read_u32(reader);
        for (uint32_t axis = 0; axis < tensors[i].rank && axis < CLCC_MAX_RANK; axis++)
            tensors[i].dims[axis] = read_u64(reader);
    }
    return tensors;
}

static const clcc_memory *read_memories(Reader *reader, ReadPlan *owner, uint32_t *count) {
    clcc_memory *memories = start_array(reader, owner, count, sizeof *memories);
    for (uint32_t i = 0; i < *count; i++) {
        memories[i].kind = (clcc_memory_kind)read_u32(reader);
        memories[i].width = read_u32(reader);
        memories[i].height = read_u32(reader);
        memories[i].size = read_u64(reader);
        memories[i].offset = read_u64(reader);
    }
    return memories;
}

static const clcc_argument *read_arguments(Reader *reader, ReadPlan *owner, uint32_t *count) {
    clcc_argument *arguments = start_array(reader, owner, count, sizeof *arguments);
    for (uint32_t i = 0; i < *count; i++) {
        arguments[i].kind = (clcc_argument_kind)read_u32(reader);
        arguments[i].value = read_u32(reader);
    }
    return arguments;
}

static const clcc_launch *read_launches(Reader *reader, ReadPlan *owner, uint32_t *count) {
    clcc_launch *launches = start_array(reader, owner, count, sizeof *launches);
    for (uint32_t i = 0; i < *count; i++) {
        launches[i].kernel = read_string(reader);
        launches[i].label = read_string(reader);
        launches[i].first_argument = read_u32(reader);
        launches[i].argument_count = read_u32(reader);
        for (int axis = 0; axis < 3; axis++) {
            launches[i].global[axis] = read_u32(reader);
            launches[i].local[axis] = read_u32(reader);
        }
        launches[i].fixed_group = read_u32(reader);
    }
    return launches;
}

static const clcc_module *read_modules(Reader *reader, ReadPlan *owner, uint32_t *count) {
    clcc_module *modules = start_array(reader, owner, count, sizeof *modules);
    for (uint32_t i = 0; i < *count; i++) {
        modules[i].kind = (clcc_module_kind)read_u32(reader);
        modules[i].extensions = read_string(reader);
        modules[i].size = read_u64(reader);
        modules[i].data = read_bytes(reader, modules[i].size);
    }
    return modules;
}

static clcc_status read_tables(ReadPlan *owner, size_t size) {
    Reader reader = {.next = owner->tables, .left = size};
    clcc_plan *plan = &owner->plan;
    plan->target = read_string(&reader);
    plan->needs = read_u32(&reader);
    plan->inputs = read_tensors(&reader, owner, &plan->input_count);
    plan->outputs = read_tensors(&reader, owner, &plan->output_count);
    plan->memories = read_memories(&reader, owner, &plan->memory_count);
    plan->arguments = read_arguments(&reader, owner, &plan->argument_count);
    plan->launches = read_launches(&reader, owner, &plan->launch_count);
    return reader.left ? CLCC_ERROR_PLAN : reader.status;
}

static clcc_status read_contents(Reader *reader, ReadPlan *owner) {
    clcc_plan *plan = &owner->plan;
    plan->source = read_string(reader);
    plan->modules = read_modules(reader, owner, &plan->module_count);
    plan->weights_size = read_u64(reader);
    read_bytes(reader, read_u32(reader)); // padding
    plan->weights = read_bytes(reader, plan->weights_size);
    owner->checksum = read_u64(reader);
    return reader->left ? CLCC_ERROR_PLAN : reader->status;
}

static clcc_status check_envelope(const unsigned char *bytes, size_t size, clcc_error *error) {
    uint32_t version;
    uint64_t checksum;
    if (!bytes || size < HEADER_SIZE + sizeof checksum || memcmp(bytes, PLAN_MAGIC, PLAN_MAGIC_SIZE) != 0)
        return FAIL(error, CLCC_ERROR_PLAN, "this is not a .plan file; make one with `clcc MODEL.onnx -o DIR`");
    memcpy(&version, bytes + PLAN_MAGIC_SIZE, sizeof version);
    if (version != PLAN_VERSION)
        return FAIL(error, CLCC_ERROR_PLAN,
                    "the plan has format version %u and this runtime reads version %d; "
                    "compile the model with the clcc that came with this runtime",
                    version, PLAN_VERSION);
    memcpy(&checksum, bytes + size - sizeof checksum, sizeof checksum);
    if (checksum != clcc_hash(bytes, size - sizeof checksum, 0))
        return FAIL(error, CLCC_ERROR_PLAN,
                    "the plan is damaged or cut short: its checksum is wrong; copy or compile it again");
    return CLCC_OK;
}

static clcc_status decode(Reader *reader, clcc_plan **plan) {
    uint64_t tables_size = read_u64(reader);
    const void *tables = read_bytes(reader, tables_size);
    if (!tables)
        return CLCC_ERROR_PLAN;
    ReadPlan *owner = calloc(1, sizeof *owner + (size_t)tables_size);
    if (!owner)
        return CLCC_ERROR_MEMORY;
    *plan = &owner->plan;
    memcpy(owner->tables, tables, (size_t)tables_size);
    TRY(read_tables(owner, (size_t)tables_size));
    return read_contents(reader, owner);
}

clcc_status clcc_plan_read(const void *bytes, size_t size, clcc_plan **plan, clcc_error *error) {
    *plan = NULL;
    TRY(check_envelope(bytes, size, error));
    Reader reader = {.next = (const unsigned char *)bytes + HEADER_SIZE, .left = size - HEADER_SIZE};
    clcc_status status = decode(&reader, plan);
    if (status == CLCC_OK)
        status = clcc_plan_check(*plan, error);
    else
        clcc_error_set(error, "%s", clcc_status_text(status));
    if (status != CLCC_OK) {
        clcc_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

void clcc_plan_free(clcc_plan *plan) {
    ReadPlan *owner = (ReadPlan *)plan;
    for (int i = 0; owner && i < owner->array_count; i++)
        free(owner->arrays[i]);
    free(owner);
}

uint64_t clcc_plan_checksum(const clcc_plan *plan) {
    return ((const ReadPlan *)plan)->checksum;
}
