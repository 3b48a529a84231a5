#include "frontend/nodes.h"

#include "frontend/operator_tables.h"

#include <string.h>

// These get a better reason than "not supported".
static const char sized_by_data[] = "Compress NonMaxSuppression NonZero Unique";
static const char random_operators[] =
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike";

static const char *plain_domain(const char *domain) {
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const char *qualified_name(Context *context, const char *domain, const char *name, const char *overload) {
    domain = plain_domain(domain);
    return *domain || *overload
               ? format(context, "%s%s%s%s%s", domain, *domain ? "." : "", name, *overload ? ":" : "", overload)
               : name;
}

const char *operator_name(Context *context, const Onnx__NodeProto *node) {
    return qualified_name(context, node->domain, node->op_type, node->overload);
}

void index_operators(Importer *importer) {
    Context *context = importer->context;
    for (const OperatorTable *const *table = operator_tables; *table; table++)
        for (int i = 0; i < (*table)->count; i++)
            names_add(context, &importer->operators, (*table)->rows[i].name, (void *)&(*table)->rows[i]);
    for (size_t i = 0; i < importer->model->n_functions; i++) {
        Onnx__FunctionProto *function = importer->model->functions[i];
        const char *name = qualified_name(context, function->domain, function->name, function->overload);
        if (!names_add(context, &importer->functions, name, function))
            fail(context, "the model defines the function '%s' twice", name);
    }
}

// 0 when the domain is not among them.
static int find_opset(Onnx__OperatorSetIdProto *const *imports, size_t count, const char *domain) {
    int opset = 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(plain_domain(imports[i]->domain), plain_domain(domain)) == 0 && imports[i]->version > opset)
            opset = imports[i]->version > INT32_MAX ? INT32_MAX : (int)imports[i]->version;
    return opset;
}

static int node_opset(const Scope *scope, const Onnx__NodeProto *node) {
    const Onnx__FunctionProto *function = scope->function;
    const Onnx__ModelProto *model = scope->importer->model;
    int opset = function ? find_opset(function->opset_import, function->n_opset_import, node->domain) : 0;
    return opset ? opset : find_opset(model->opset_import, model->n_opset_import, node->domain);
}

Value *find_value(const Scope *scope, const char *name) {
    Value *value = nullptr;
    for (; scope && !value; scope = scope->outer)
        value = names_find(&scope->values, name);
    return value;
}

void define_value(Scope *scope, const char *name, Value value) {
    Context *context = scope->importer->context;
    Value *kept = NEW(context, Value);
    *kept = value;
    if (*name && !names_add(context, &scope->values, name, kept))
        fail(context, "the model defines the tensor '%s' twice", name);
}

static void define_stored(Scope *scope, Value value) {
    if (value.stored && !names_find(&scope->values, value.stored->name))
        define_value(scope, value.stored->name, value);
}

void define_weights(Scope *scope, const Onnx__GraphProto *graph) {
    // Backwards, so that the last of two with one name counts, as it does in ONNX Runtime.
    for (size_t i = graph->n_initializer; i > 0; i--)
        define_stored(scope, stored_value(graph->initializer[i - 1], nullptr));
    for (size_t i = graph->n_sparse_initializer; i > 0; i--)
        define_stored(scope, stored_value(nullptr, graph->sparse_initializer[i - 1]));
}

Value read_value(const Scope *scope, const char *name) {
    if (!*name)
        return (Value){.kind = VALUE_NOTHING};
    Value *value = find_value(scope, name);
    if (!value)
        fail(scope->importer->context, "nothing in the model makes the tensor '%s'", name);
    load_value(scope->importer, value);
    return *value;
}

static void add_problem(const Scope *scope, const Onnx__NodeProto *node, const char *reason) {
    Importer *importer = scope->importer;
    Problem problem = {operator_name(importer->context, node), node_label(node), reason, node_opset(scope, node)};
    PUSH(importer->context, importer->problems, problem);
}

// What is wrong with a node whatever its inputs are, or null.
static const char *find_objection(const Scope *scope, const Onnx__NodeProto *node, const Operator *row) {
    Context *context = scope->importer->context;
    if (!row && find_word(sized_by_data, node->op_type) >= 0)
        return size_depends_on_data;
    if (!row && find_word(random_operators, node->op_type) >= 0)
        return "its result is random, and a plan's is the same in every run";
    if (!row)
        return "this operator is not supported";
    int opset = node_opset(scope, node);
    if (!*plain_domain(node->domain) && (opset < 1 || opset > NEWEST_OPSET))
        return format(context, "this opset is not supported; export the model with opset %d or older", NEWEST_OPSET);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        // ONNX leaves names that start with two underscores to tools' own notes.
        if (strncmp(name, "__", 2) != 0 && find_word(row->attributes ? row->attributes : "", name) < 0)
            return format(context, "the attribute '%s' is not supported", name);
    }
    return nullptr;
}

// Looks for unsupported operators in and under a node that cannot be lowered because its inputs are blocked.
static void survey_node(const Scope *scope, const Onnx__NodeProto *node, int depth) {
    Importer *importer = scope->importer;
    const char *name = operator_name(importer->context, node);
    Onnx__FunctionProto *function = names_find(&importer->functions, name);
    // Those that are sized by data have a lowering only for constants.
    const Operator *row = find_word(sized_by_data, name) < 0 ? names_find(&importer->operators, name) : nullptr;
    const char *objection = function ? nullptr : find_objection(scope, node, row);
    if (objection)
        add_problem(scope, node, objection);
    if (depth >= MAX_NESTING)
        return;
    if (function && names_add(importer->context, &importer->surveyed_functions, name, function))
        for (size_t i = 0; i < function->n_node; i++)
            survey_node(&(Scope){.importer = importer, .function = function}, function->node[i], depth + 1);
    for (size_t i = 0; i < node->n_attribute; i++)
        for (size_t j = 0; node->attribute[i]->g && j < node->attribute[i]->g->n_node; j++)
            survey_node(scope, node->attribute[i]->g->node[j], depth + 1);
}

static ValueList lower_body(Scope *scope, Onnx__NodeProto *const *nodes, size_t count, StringList outputs) {
    Importer *importer = scope->importer;
    Context *context = importer->context;
    if (scope->depth > MAX_NESTING)
        fail(context, "subgraphs and functions nest more than %d deep, or a function calls itself", MAX_NESTING);
    importer->unrolled_nodes += (int64_t)count + 1;
    if (importer->unrolled_nodes > MAX_UNROLLED_NODES)
        fail(context, "loops and functions unroll to more than %d nodes", MAX_UNROLLED_NODES);
    int earlier_problems = importer->problems.count;
    lower_steps(scope, order_nodes(context, nodes, count, outputs));
    if (importer->problems.count > earlier_problems)
        fail(context, "a node inside it cannot be compiled");
    ValueList results = {};
    for (int i = 0; i < outputs.count; i++)
        PUSH(context, results, read_value(scope, outputs.items[i]));
    return results;
}

ValueList lower_subgraph(const Call *call, const char *attribute, ValueList inputs, int output_count) {
    const Onnx__AttributeProto *holder = find_attribute(call, attribute, ATTRIBUTE(GRAPH));
    if (!holder || !holder->g)
        fail(call->context, "the subgraph '%s' is missing", attribute);
    const Onnx__GraphProto *body = holder->g;
    Scope scope = *call->site->scope;
    scope.outer = call->site->scope;
    scope.values = (Names){};
    scope.depth++;
    if ((size_t)inputs.count > body->n_input || (size_t)output_count != body->n_output)
        fail(call->context, "the subgraph '%s' must have %d inputs and %d outputs", attribute, inputs.count,
             output_count);
    for (int i = 0; i < inputs.count; i++)
        define_value(&scope, body->input[i]->name, inputs.items[i]);
    define_weights(&scope, body);
    return lower_body(&scope, body->node, body->n_node, output_names(call->context, body));
}

static void call_function(Call *call, const Onnx__FunctionProto *function) {
    Site *site = call->site;
    if ((size_t)call->input_count > function->n_input)
        fail(call->context, "the function takes %zu inputs, but gets %d", function->n_input, call->input_count);
    for (size_t i = 0; i < function->n_attribute_proto; i++)
        names_add(call->context, &site->attributes, function->attribute_proto[i]->name, function->attribute_proto[i]);
    Scope scope = {.importer = site->scope->importer,
                   .depth = site->scope->depth + 1,
                   .function = function,
                   .arguments = &site->attributes};
    for (size_t i = 0; i < function->n_input; i++)
        define_value(&scope, function->input[i], input_value(call, (int)i));
    StringList outputs = {};
    for (size_t i = 0; i < function->n_output; i++)
        PUSH(call->context, outputs, has_output(call, (int)i) ? function->output[i] : "");
    ValueList results = lower_body(&scope, function->node, function->n_node, outputs);
    for (int i = 0; i < results.count; i++)
        set_output_value(call, i, results.items[i]);
}

static void resolve_attributes(Site *site) {
    Context *context = site->scope->importer->context;
    for (size_t i = 0; i < site->node->n_attribute; i++) {
        Onnx__AttributeProto *attribute = site->node->attribute[i];
        const char *name = attribute->name;
        if (*attribute->ref_attr_name) {
            attribute = site->scope->arguments ? names_find(site->scope->arguments, attribute->ref_attr_name) : nullptr;
            // Its names would be looked up in the function, and they belong to the caller.
            if (attribute && attribute->g)
                fail(context, "a subgraph that is passed to a function is not supported");
        }
        if (attribute && !names_add(context, &site->attributes, name, attribute))
            fail(context, "the attribute '%s' is given twice", name);
    }
}

static void lower_node(void *argument) {
    Site *site = argument;
    const Onnx__NodeProto *node = site->node;
    Importer *importer = site->scope->importer;
    Context *context = importer->context;
    const char *name = operator_name(context, node);
    const Onnx__FunctionProto *function = names_find(&importer->functions, name);
    const Operator *row = names_find(&importer->operators, name);
    const char *objection = function ? nullptr : find_objection(site->scope, node, row);
    if (objection)
        fail(context, "%s", objection);
    resolve_attributes(site);
    for (size_t i = 0; i < node->n_input; i++)
        site->inputs[i] = read_value(site->scope, node->input[i]);
    Call call = {context,
                 importer->graph,
                 node_opset(site->scope, node),
                 function ? 0 : row->variant,
                 (int)node->n_input,
                 (int)node->n_output,
                 site};
    if (function)
        call_function(&call, function);
    else
        row->lower(&call);
    for (int i = 0; i < call.output_count; i++)
        if (has_output(&call, i) && site->outputs[i].kind == VALUE_BLOCKED)
            fail(context, "output %d ('%s') is not supported", i, node->output[i]);
}

static bool is_blocked(const Scope *scope, const Step *step) {
    for (int i = 0; i < step->reads.count; i++) {
        const Value *value = find_value(scope, step->reads.items[i]);
        if (value && value->kind == VALUE_BLOCKED)
            return true;
    }
    return false;
}

static bool try_node(Site *site) {
    Importer *importer = site->scope->importer;
    const Origin *outer_origin = importer->graph->origin;
    Origin *origin = NEW(importer->context, Origin);
    *origin = (Origin){node_label(site->node), site->node->op_type};
    importer->graph->origin = origin;
    int earlier_problems = importer->problems.count;
    bool is_lowered = attempt(importer->context, lower_node, site);
    importer->graph->origin = outer_origin;
    // A problem inside a subgraph or a function says enough.
    if (!is_lowered && importer->problems.count == earlier_problems)
        add_problem(site->scope, site->node, importer->context->message);
    return is_lowered;
}

void lower_steps(Scope *scope, StepList steps) {
    Context *context = scope->importer->context;
    for (int i = 0; i < steps.count; i++) {
        const Onnx__NodeProto *node = steps.items[i].node;
        Value *values = NEW_ARRAY(context, Value, node->n_input + node->n_output);
        Site site = {.scope = scope, .node = node, .inputs = values, .outputs = values + node->n_input};
        bool is_lowered = false;
        if (is_blocked(scope, &steps.items[i]))
            survey_node(scope, node, scope->depth);
        else
            is_lowered = try_node(&site);
        for (size_t j = 0; j < node->n_output; j++)
            define_value(scope, node->output[j], is_lowered ? site.outputs[j] : (Value){.kind = VALUE_BLOCKED});
        release(context, values);
    }
}
