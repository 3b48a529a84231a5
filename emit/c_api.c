#include "emit/c_api.h"

#include "emit/names.h"
#include "support/hash.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const clcc_tensor *tensor;
    bool is_input;
    const char *identifier;
} Parameter;

typedef struct {
    UT_hash_handle hh;
} Taken;

typedef struct {
    Context *context;
    const clcc_plan *plan;
    const char *name, *macro_prefix;
    LIST(Parameter) parameters;
    Taken *taken;
} Api;

// Identifiers must differ in upper case too, since macros are made of them.
static bool claim(Api *api, const char *identifier) {
    Context *context = api->context;
    const char *key = upper_case(context, identifier);
    Taken *entry;
    HASH_FIND_STR(api->taken, key, entry);
    if (entry)
        return false;
    entry = NEW(context, Taken);
    HASH_ADD_KEYPTR(hh, api->taken, key, strlen(key), entry);
    return true;
}

// The prefix keeps a tensor named `int` or `errno` from meaning anything to C.
static void add_parameters(Api *api, const clcc_tensor *tensors, uint32_t count, bool is_input) {
    for (uint32_t i = 0; i < count; i++) {
        const char *part = identifier_part(api->context, tensors[i].name);
        const char *identifier = format(api->context, "%s%s%s", is_input ? "in" : "out", *part ? "_" : "", part);
        while (!claim(api, identifier))
            identifier = format(api->context, "%s_%u", identifier, i);
        PUSH(api->context, api->parameters, {&tensors[i], is_input, identifier});
    }
}

static const char *c_type(Context *context, clcc_type type) {
    switch (type) {
    case CLCC_BOOL: return "uint8_t";
    case CLCC_FLOAT16: return "uint16_t";
    case CLCC_FLOAT32: return "float";
    case CLCC_FLOAT64: return "double";
    default: return format(context, "%s_t", clcc_type_name(type));
    }
}

static void print_string(Text *out, const char *text) {
    text_print(out, "\"");
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        // A question mark could begin a trigraph.
        if (*letter < ' ' || *letter > '~' || strchr("\"\\?", *letter))
            text_print(out, "\\%03o", *letter);
        else
            text_append(out, (const char *)letter, 1);
    }
    text_print(out, "\"");
}

static void print_dims(Text *out, const clcc_tensor *tensor, const char *separator, const char *of_scalar) {
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        text_print(out, "%s%" PRIu64, axis ? separator : "", tensor->dims[axis]);
    text_print(out, "%s", tensor->rank ? "" : of_scalar);
}

static void print_run_signature(Text *out, const Api *api) {
    text_print(out, "clcc_status %s_run(clcc_instance *instance", api->name);
    for (int i = 0; i < api->parameters.count; i++) {
        const Parameter *parameter = &api->parameters.items[i];
        text_print(out, ",\n    %s%s *%s", parameter->is_input ? "const " : "",
                   c_type(api->context, parameter->tensor->type), parameter->identifier);
    }
    text_print(out, ")");
}

static const char *create_signature(const Api *api) {
    return format(api->context, "clcc_status %s_create(const clcc_options *options, clcc_instance **instance)",
                  api->name);
}

static const char *load_signature(const Api *api) {
    return format(api->context,
                  "clcc_status %s_create_from(const void *plan, size_t size, const clcc_options *options, "
                  "clcc_instance **instance)",
                  api->name);
}

static const char *print_header(const Api *api) {
    Text out = {.context = api->context};
    text_print(&out,
               C_API_BANNER " The API of the model %1$s.\n"
                            "#ifndef CLCC_MODEL_%1$s_H\n#define CLCC_MODEL_%1$s_H\n\n#include <clcc.h>\n\n"
                            "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                            "// How many elements each tensor has. All are dense and row-major.\n",
               api->name);
    for (int i = 0; i < api->parameters.count; i++) {
        const Parameter *parameter = &api->parameters.items[i];
        const clcc_tensor *tensor = parameter->tensor;
        text_print(&out, "#define %s_%s_COUNT %zu // ", api->macro_prefix,
                   upper_case(api->context, parameter->identifier),
                   clcc_tensor_size(tensor) / clcc_type_size(tensor->type));
        text_append_comment(&out, tensor->name);
        text_print(&out, ": %s ", clcc_type_name(tensor->type));
        print_dims(&out, tensor, "x", "scalar");
        text_print(&out, "\n");
    }
    text_print(&out,
               "\n// `options` may be NULL. End the instance with clcc_destroy.\n%s;\n"
               "// The same from the bytes of %s.plan, for a build with %s_EXTERNAL_PLAN defined.\n%s;\n\n"
               "// Uploads, runs, reads back and waits. An output that is NULL is not read back.\n",
               create_signature(api), api->name, api->macro_prefix, load_signature(api));
    print_run_signature(&out, api);
    text_print(&out, ";\n\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    return text_string(&out);
}

static void print_tensor(Text *out, const void *row) {
    const clcc_tensor *tensor = row;
    print_string(out, tensor->name);
    text_print(out, ", CLCC_%s, %u, {", upper_case(out->context, clcc_type_name(tensor->type)), tensor->rank);
    print_dims(out, tensor, ", ", "0");
    text_print(out, "}");
}

static void print_memory(Text *out, const void *row) {
    static const char *const kinds[] = {"SCRATCH", "WEIGHTS", "FLOAT_IMAGE", "HALF_IMAGE"};
    const clcc_memory *memory = row;
    text_print(out, "CLCC_MEMORY_%s, %u, %u, %" PRIu64 ", %" PRIu64, kinds[memory->kind], memory->width, memory->height,
               memory->size, memory->offset);
}

static void print_argument(Text *out, const void *row) {
    static const char *const kinds[] = {"MEMORY", "INPUT", "OUTPUT", "NUMBER"};
    const clcc_argument *argument = row;
    text_print(out, "CLCC_ARGUMENT_%s, %u", kinds[argument->kind], argument->value);
}

static void print_launch(Text *out, const void *row) {
    // C promises literals of only 4,095 characters.
    constexpr int LONGEST_LABEL = 4000;
    const clcc_launch *launch = row;
    const uint32_t *global = launch->global, *local = launch->local;
    print_string(out, launch->kernel);
    text_print(out, ", ");
    print_string(out, format(out->context, "%.*s", LONGEST_LABEL, launch->label));
    text_print(out, ", %u, %u, {%u, %u, %u}, {%u, %u, %u}, %u", launch->first_argument, launch->argument_count,
               global[0], global[1], global[2], local[0], local[1], local[2], launch->fixed_group);
}

typedef struct {
    const char *type, *columns, *field;
    const void *rows;
    uint32_t count;
    size_t row_size;
    void (*print_row)(Text *out, const void *row);
} Table;

static void print_tables(Text *out, const clcc_plan *plan) {
#define ROWS(field, count) #field, plan->field, plan->count, sizeof *plan->field
    const Table tables[] = {
        {"clcc_tensor", "name, type, rank, dims", ROWS(inputs, input_count), print_tensor},
        {"clcc_tensor", "name, type, rank, dims", ROWS(outputs, output_count), print_tensor},
        {"clcc_memory", "kind, width, height, size, offset", ROWS(memories, memory_count), print_memory},
        {"clcc_argument", "kind, value", ROWS(arguments, argument_count), print_argument},
        {"clcc_launch", "kernel, label, first argument, argument count, global size, local size, fixed group",
         ROWS(launches, launch_count), print_launch},
    };
    // The plan's fields are given in order, since C++ has no designators before C++20.
    Text pointers = {.context = out->context}, counts = {.context = out->context};
    for (const Table *table = tables; table < tables + COUNT_OF(tables); table++) {
        // C has no empty arrays.
        text_print(&pointers, " %s,", table->count ? table->field : "NULL");
        text_print(&counts, " %u,", table->count);
        if (table->count == 0)
            continue;
        text_print(out, "// %s\nstatic const %s %s[] = {\n", table->columns, table->type, table->field);
        for (uint32_t i = 0; i < table->count; i++) {
            text_print(out, "    {");
            table->print_row(out, (const char *)table->rows + i * table->row_size);
            text_print(out, "},\n");
        }
        text_print(out, "};\n\n");
    }
    text_print(out, "static const clcc_plan tables = {\n    ");
    print_string(out, plan->target);
    text_print(out, ", %u,\n   %s\n   %s\n    NULL, NULL, 0, NULL, 0,\n};\n\n", plan->needs, text_string(&pointers),
               text_string(&counts));
}

// The symbols are global, though hidden, so that they survive link-time optimisation.
static const char embedding[] =
    "#ifndef %2$s_EXTERNAL_PLAN\n"
    "// The assembler looks for the file in the working folder, and then on the include path (-I).\n"
    "#ifndef %2$s_PLAN_FILE\n"
    "#define %2$s_PLAN_FILE \"%1$s.plan\"\n"
    "#endif\n"
    "__asm__(\".pushsection .rodata.%1$s_plan, \\\"a\\\"\\n\"\n"
    "        \".globl %1$s_plan_begin, %1$s_plan_end\\n\"\n"
    "        \".hidden %1$s_plan_begin, %1$s_plan_end\\n\"\n"
    "        \".balign 64\\n\"\n"
    "        \"%1$s_plan_begin: .incbin \\\"\" %2$s_PLAN_FILE \"\\\"\\n\"\n"
    "        \"%1$s_plan_end: .popsection\");\n"
    "extern const unsigned char %1$s_plan_begin[], %1$s_plan_end[];\n\n"
    "%3$s {\n"
    "    size_t size = (uintptr_t)%1$s_plan_end - (uintptr_t)%1$s_plan_begin;\n"
    "    return %1$s_create_from(%1$s_plan_begin, size, options, instance);\n"
    "}\n"
    "#endif\n\n";

// A null ends the list, which may be empty.
static void print_pointers(Text *out, const Api *api, bool of_inputs) {
    text_print(out, of_inputs ? "    const void *const from[] = {" : "    void *const to[] = {");
    for (int i = 0; i < api->parameters.count; i++)
        if (api->parameters.items[i].is_input == of_inputs)
            text_print(out, "%s, ", api->parameters.items[i].identifier);
    text_print(out, "NULL};\n");
}

static const char *print_source(const Api *api, uint64_t checksum) {
    Text out = {.context = api->context};
    text_print(&out,
               C_API_BANNER " The launch plan of the model %1$s; its kernels and weights are in %1$s.plan.\n"
                            "#include \"%1$s.h\"\n\n#include <clcc_plan.h>\n\n",
               api->name);
    print_tables(&out, api->plan);
    text_print(&out,
               "%s {\n    return clcc_create_paired(&tables, UINT64_C(0x%016" PRIx64
               "), plan, size, options, instance);\n}\n\n",
               load_signature(api), checksum);
    text_print(&out, embedding, api->name, api->macro_prefix, create_signature(api));
    print_run_signature(&out, api);
    text_print(&out, " {\n");
    print_pointers(&out, api, true);
    print_pointers(&out, api, false);
    text_print(&out, "    return clcc_run(instance, from, to);\n}\n");
    return text_string(&out);
}

CApi print_c_api(Context *context, const clcc_plan *plan, const char *name, uint64_t checksum) {
    Api api = {.context = context, .plan = plan, .name = name, .macro_prefix = upper_case(context, name)};
    add_parameters(&api, plan->inputs, plan->input_count, true);
    add_parameters(&api, plan->outputs, plan->output_count, false);
    return (CApi){print_header(&api), print_source(&api, checksum)};
}
