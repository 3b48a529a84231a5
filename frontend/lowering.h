// What an operator's lowering sees of its ONNX node. Every function here fails with a message where the node does not
// fit; the importer adds the node's name.
#pragma once

#include "ir/build.h"

// ONNX's element types, by their numbers in the format.
typedef enum {
    ELEMENT_FLOAT = 1,
    ELEMENT_UINT8,
    ELEMENT_INT8,
    ELEMENT_UINT16,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_STRING,
    ELEMENT_BOOL,
    ELEMENT_FLOAT16,
    ELEMENT_DOUBLE,
    ELEMENT_UINT32,
    ELEMENT_UINT64,
    ELEMENT_COMPLEX64,
    ELEMENT_COMPLEX128,
    ELEMENT_BFLOAT16,
    ELEMENT_FLOAT8E4M3FN,
    ELEMENT_FLOAT8E4M3FNUZ,
    ELEMENT_FLOAT8E5M2,
    ELEMENT_FLOAT8E5M2FNUZ,
    ELEMENT_UINT4,
    ELEMENT_INT4,
    ELEMENT_FLOAT4E2M1,
    ELEMENT_FLOAT8E8M0,
    ELEMENT_UINT2,
    ELEMENT_INT2,
    ELEMENT_FLOAT6E2M3,
    ELEMENT_FLOAT6E3M2,
    ELEMENT_COUNT,
} Element;

// The IR's type for an `Element`. Fails for one that the IR lacks, such as bfloat16 or int4.
Type element_type(Context *context, int64_t element);

// One ONNX node, while it is lowered.
typedef struct {
    Context *context;
    Graph *graph;
    int opset;   // of the operator's domain
    int variant; // from the operator's row
    int input_count, output_count;
    struct Site *site; // the importer's side: see frontend/site.h
} Call;

typedef struct {
    const char *name; // "Conv"; outside the default domain, "com.microsoft.QGemm"
    void (*lower)(Call *call);
    const char *attributes; // all that it may have in any opset, between spaces; a node with another is refused
    int variant;            // tells apart the rows that share a function
    const char *limits;     // for the manual, or null
} Operator;

// Each file in operators/ has one table, which frontend/operator_tables.c lists.
typedef struct {
    const Operator *rows;
    int count;
} OperatorTable;
#define OPERATOR_TABLE(name, ...)                                                                                      \
    static const Operator name##_rows[] = {__VA_ARGS__};                                                               \
    const OperatorTable name = {name##_rows, COUNT_OF(name##_rows)}

typedef LIST(int64_t) Integers;
typedef LIST(double) Reals;

// Inputs. Weights of a type that the IR lacks arrive decoded: narrow floats as float32, narrow integers as 8 bits.
bool has_input(const Call *call, int index);
Node *input(const Call *call, int index);
Node *optional_input(const Call *call, int index);  // null when absent
Element input_element(const Call *call, int index); // the type as the model has it, before any decoding

// Inputs that must be known at compile time. A list is empty when the input is absent.
Integers input_integers(const Call *call, int index);
Reals input_reals(const Call *call, int index);
int64_t input_integer(const Call *call, int index, int64_t fallback);
double input_real(const Call *call, int index, double fallback);

// Attributes. A list is empty when the attribute is absent.
bool has_attribute(const Call *call, const char *name);
void require_attribute(const Call *call, const char *name);
int64_t attribute_integer(const Call *call, const char *name, int64_t fallback);
double attribute_real(const Call *call, const char *name, double fallback);
const char *attribute_string(const Call *call, const char *name, const char *fallback);
Integers attribute_integers(const Call *call, const char *name);
Reals attribute_reals(const Call *call, const char *name);
StringList attribute_strings(const Call *call, const char *name);
Node *attribute_tensor(const Call *call, const char *name); // null when absent
// The place of a string attribute among `choices`, which are between spaces: "nearest linear cubic". Absent, it is 0.
int attribute_choice(const Call *call, const char *name, const char *choices);
// A list that newer opsets moved from an attribute to an input: whichever the node has.
Integers attribute_or_input_integers(const Call *call, const char *name, int index);

// Outputs. Setting one that the node leaves out does nothing.
bool has_output(const Call *call, int index);
void set_output(Call *call, int index, Node *node);

// Axes as ONNX writes them, where a negative one counts from the end.
int resolve_axis(const Call *call, int64_t axis, int rank);
AxisSet resolve_axes(const Call *call, Integers axes, int rank); // refuses a repeated axis
// The attribute `axis`, as an axis of x.
int attribute_axis(const Call *call, const Node *x, int64_t fallback);
// Sizes from the model as a shape, within the limit on axes.
Shape shape_from_integers(const Call *call, Integers sizes);
