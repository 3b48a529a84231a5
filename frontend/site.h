// The importer's state, and what the operators on sequences and subgraphs need beyond frontend/lowering.h.
#pragma once

#include "frontend/lowering.h"
#include "frontend/model_file.h"
#include "frontend/names.h"

typedef enum {
    VALUE_BLOCKED, // its node, or one before it, could not be lowered
    VALUE_TENSOR,
    VALUE_SEQUENCE,
    VALUE_NOTHING, // an absent input, or an optional without a value; an optional with one is that value
    VALUE_STORED,  // weights that nothing has read yet
} ValueKind;

// What a name in the model stands for.
typedef struct {
    ValueKind kind;
    Node *tensor;
    Element element;
    NodeList items;
    const Onnx__TensorProto *stored;
    const Onnx__SparseTensorProto *sparse; // if it is stored so
} Value;

typedef LIST(Value) ValueList;

// A node that cannot be lowered.
typedef struct {
    const char *operator_name, *node_name, *reason;
    int opset;
} Problem;

typedef LIST(Problem) ProblemList;

typedef struct {
    Context *context;
    Graph *graph;
    ModelFile file;
    const Onnx__ModelProto *model;
    Names operators, functions;
    Names surveyed_functions;
    ProblemList problems;
    int64_t unrolled_nodes;
} Importer;

// The names of one graph, or of one call of a function.
typedef struct Scope {
    Importer *importer;
    const struct Scope *outer; // of a subgraph
    Names values;
    int depth;
    const Onnx__FunctionProto *function; // null outside functions
    const Names *arguments;              // the function's attributes
} Scope;

typedef struct Site {
    Scope *scope;
    const Onnx__NodeProto *node;
    Names attributes; // with references to a function's attributes resolved
    Value *inputs, *outputs;
} Site;

Value tensor_value(Node *tensor);
Value stored_value(const Onnx__TensorProto *dense, const Onnx__SparseTensorProto *sparse);
// Reads stored weights in place.
void load_value(Importer *importer, Value *value);
Node *value_tensor(Context *context, Value value);

Value input_value(const Call *call, int index);
void set_output_value(Call *call, int index, Value value);
// The elements of a tensor that decides sizes or control flow. `role` names it in the message if it is not constant.
const void *known_data(Node *tensor, const char *role);
[[noreturn]] void fail_as_unknown(const Node *tensor, const char *role);
// The flat positions at which a tensor is not zero. They decide a size, so it must be constant.
Integers nonzero_positions(Node *tensor);
extern const char size_depends_on_data[];

#define ATTRIBUTE(kind) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##kind
const Onnx__AttributeProto *find_attribute(const Call *call, const char *name,
                                           Onnx__AttributeProto__AttributeType type);

// The place of `word` among `words`, which are between spaces, or -1.
int find_word(const char *words, const char *word);

// Lowers the subgraph in an attribute once, and returns its outputs.
ValueList lower_subgraph(const Call *call, const char *attribute, ValueList inputs, int output_count);
