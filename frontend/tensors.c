#include "frontend/tensors.h"

#include "support/integers.h"

#include <math.h>
#include <string.h>

// Which bit patterns of a narrow float are not finite numbers.
typedef enum { ALL_FINITE, AS_IEEE, NAN_IS_ALL_ONES, NAN_IS_NEGATIVE_ZERO } Specials;

typedef struct {
    const char *name;
    Type type;
    int bits;       // of a stored element; 0 where clcc cannot read it
    bool is_native; // `type` is this very type
    int exponent_bits, fraction_bits, bias;
    Specials specials;
} ElementFormat;

static const ElementFormat formats[ELEMENT_COUNT] = {
    [0] = {.name = "undefined"},
    [ELEMENT_STRING] = {.name = "string"},
    [ELEMENT_COMPLEX64] = {.name = "complex64"},
    [ELEMENT_COMPLEX128] = {.name = "complex128"},
    [ELEMENT_BOOL] = {"bool", TYPE_BOOL, 8, .is_native = true},
    [ELEMENT_INT8] = {"int8", TYPE_I8, 8, .is_native = true},
    [ELEMENT_UINT8] = {"uint8", TYPE_U8, 8, .is_native = true},
    [ELEMENT_INT16] = {"int16", TYPE_I16, 16, .is_native = true},
    [ELEMENT_UINT16] = {"uint16", TYPE_U16, 16, .is_native = true},
    [ELEMENT_INT32] = {"int32", TYPE_I32, 32, .is_native = true},
    [ELEMENT_UINT32] = {"uint32", TYPE_U32, 32, .is_native = true},
    [ELEMENT_INT64] = {"int64", TYPE_I64, 64, .is_native = true},
    [ELEMENT_UINT64] = {"uint64", TYPE_U64, 64, .is_native = true},
    [ELEMENT_FLOAT16] = {"float16", TYPE_F16, 16, .is_native = true},
    [ELEMENT_FLOAT] = {"float32", TYPE_F32, 32, .is_native = true},
    [ELEMENT_DOUBLE] = {"float64", TYPE_F64, 64, .is_native = true},
    [ELEMENT_INT2] = {"int2", TYPE_I8, .bits = 2},
    [ELEMENT_UINT2] = {"uint2", TYPE_U8, .bits = 2},
    [ELEMENT_INT4] = {"int4", TYPE_I8, .bits = 4},
    [ELEMENT_UINT4] = {"uint4", TYPE_U8, .bits = 4},
    [ELEMENT_BFLOAT16] = {"bfloat16", TYPE_F32, 16, false, 8, 7, 127, AS_IEEE},
    [ELEMENT_FLOAT8E4M3FN] = {"float8e4m3fn", TYPE_F32, 8, false, 4, 3, 7, NAN_IS_ALL_ONES},
    [ELEMENT_FLOAT8E4M3FNUZ] = {"float8e4m3fnuz", TYPE_F32, 8, false, 4, 3, 8, NAN_IS_NEGATIVE_ZERO},
    [ELEMENT_FLOAT8E5M2] = {"float8e5m2", TYPE_F32, 8, false, 5, 2, 15, AS_IEEE},
    [ELEMENT_FLOAT8E5M2FNUZ] = {"float8e5m2fnuz", TYPE_F32, 8, false, 5, 2, 16, NAN_IS_NEGATIVE_ZERO},
    [ELEMENT_FLOAT8E8M0] = {"float8e8m0", TYPE_F32, 8, false, 8, 0, 127, NAN_IS_ALL_ONES},
    [ELEMENT_FLOAT4E2M1] = {"float4e2m1", TYPE_F32, 4, false, 2, 1, 1, ALL_FINITE},
    [ELEMENT_FLOAT6E2M3] = {"float6e2m3", TYPE_F32, 6, false, 2, 3, 1, ALL_FINITE},
    [ELEMENT_FLOAT6E3M2] = {"float6e3m2", TYPE_F32, 6, false, 3, 2, 3, ALL_FINITE},
};

static const ElementFormat *find_format(Context *context, int64_t element) {
    if (element < 0 || element >= ELEMENT_COUNT)
        fail(context, "element type %lld is unknown; export the model with float32 tensors", (long long)element);
    if (!formats[element].bits)
        fail(context, "tensors of type %s are not supported", formats[element].name);
    return &formats[element];
}

const char *element_name(int64_t element) {
    return element > 0 && element < ELEMENT_COUNT && formats[element].name ? formats[element].name : "?";
}

Type element_type(Context *context, int64_t element) {
    const ElementFormat *stored = find_format(context, element);
    if (!stored->is_native)
        fail(context, "%s is supported only for weights; export the model with %s here", stored->name,
             type_name(stored->type));
    return stored->type;
}

Element element_of_type(Type type) {
    Element element = ELEMENT_FLOAT;
    while (!formats[element].is_native || formats[element].type != type)
        element++;
    return element;
}

static double decode_float(const ElementFormat *stored, unsigned code) {
    unsigned sign_bit = 1U << (stored->exponent_bits + stored->fraction_bits), one = 1U << stored->fraction_bits;
    unsigned magnitude = code % sign_bit, fraction = magnitude % one;
    int exponent = (int)(magnitude / one);
    if ((stored->specials == NAN_IS_ALL_ONES && magnitude == sign_bit - 1) ||
        (stored->specials == NAN_IS_NEGATIVE_ZERO && code == sign_bit))
        return NAN;
    bool is_subnormal = exponent == 0 && stored->fraction_bits;
    double size = ldexp(is_subnormal ? 2 * fraction : one + fraction, exponent - stored->bias - stored->fraction_bits);
    if (stored->specials == AS_IEEE && magnitude >= sign_bit - one)
        size = fraction ? NAN : INFINITY;
    return code & sign_bit ? -size : size;
}

static const void *decode(Context *context, const ElementFormat *stored, const uint8_t *bytes, int64_t count) {
    void *data = allocate(context, (size_t)count, (size_t)type_size(stored->type));
    int range = 1 << stored->bits;
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *first = bytes + i * stored->bits / 8;
        int shift = (int)(i * stored->bits % 8);
        int code = ((shift + stored->bits > 8 ? first[0] | first[1] << 8 : first[0]) >> shift) % range;
        if (type_is_float(stored->type))
            set_element_real(stored->type, data, i, decode_float(stored, (unsigned)code));
        else
            set_element_integer(stored->type, data, i,
                                type_is_signed(stored->type) && code >= range / 2 ? code - range : code);
    }
    return data;
}

typedef struct {
    const void *items;
    size_t count, item_size;
} TypedList;

static TypedList typed_list(const Onnx__TensorProto *tensor) {
    switch (tensor->data_type) {
    case ELEMENT_FLOAT: return (TypedList){tensor->float_data, tensor->n_float_data, sizeof(float)};
    case ELEMENT_DOUBLE: return (TypedList){tensor->double_data, tensor->n_double_data, sizeof(double)};
    case ELEMENT_INT64: return (TypedList){tensor->int64_data, tensor->n_int64_data, sizeof(int64_t)};
    case ELEMENT_UINT32:
    case ELEMENT_UINT64: return (TypedList){tensor->uint64_data, tensor->n_uint64_data, sizeof(uint64_t)};
    default: return (TypedList){tensor->int32_data, tensor->n_int32_data, sizeof(int32_t)};
    }
}

// Unlike those of 2 and 4 bits, elements of 6 bits have an entry each in a typed list.
static const void *pack_six_bit_codes(Context *context, const Onnx__TensorProto *tensor, int64_t count) {
    if (tensor->n_int32_data != (size_t)count)
        fail(context, "it has %zu elements, but its shape needs %lld", tensor->n_int32_data, (long long)count);
    uint8_t *bytes = allocate(context, (size_t)(count * 6 / 8 + 2), 1);
    for (int64_t i = 0; i < count; i++) {
        int32_t code = tensor->int32_data[i];
        if (code < 0 || code >= 1 << 6)
            fail(context, "%d does not fit in 6 bits", code);
        int shifted = code << i * 6 % 8;
        bytes[i * 6 / 8] |= (uint8_t)shifted;
        bytes[i * 6 / 8 + 1] = (uint8_t)(shifted >> 8);
    }
    return bytes;
}

// The tensor as `raw_data` would have it: little-endian, with elements smaller than a byte packed.
static const void *stored_bytes(const ModelFile *file, const Onnx__TensorProto *tensor, int bits, int64_t count) {
    size_t size = (size_t)divide_up(count * bits, 8), unit = (size_t)divide_up(bits, 8);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return read_external_data(file, tensor, size);
    if (bits == 6 && !tensor->raw_data.len)
        return pack_six_bit_codes(file->context, tensor, count);
    TypedList list = typed_list(tensor);
    size_t found = tensor->raw_data.len ? tensor->raw_data.len : list.count * unit;
    if (found != size)
        fail(file->context, "it has %zu bytes of data, but its shape needs %zu", found, size);
    if (tensor->raw_data.len)
        return tensor->raw_data.data;
    if (list.item_size == unit)
        return list.items;
    char *bytes = allocate(file->context, size, 1);
    for (size_t i = 0; i < list.count; i++)
        memcpy(bytes + i * unit, (const char *)list.items + i * list.item_size, unit);
    return bytes;
}

// A constant whose data is still to come. Building it first checks the sizes.
static Node *empty_constant(Graph *graph, Type type, const int64_t *dims, size_t rank) {
    if (rank > MAX_MODEL_RANK)
        fail(graph->context, "it has %zu axes, and the limit is %d", rank, MAX_MODEL_RANK);
    Shape shape = {.rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++)
        shape.dims[axis] = dims[axis];
    return ir_constant(graph, type, shape, NEW(graph->context, int64_t));
}

Node *read_tensor(const ModelFile *file, Graph *graph, const Onnx__TensorProto *tensor) {
    const ElementFormat *stored = find_format(file->context, tensor->data_type);
    if (tensor->segment)
        fail(file->context, "tensors that are stored in segments are not supported");
    Node *node = empty_constant(graph, stored->type, tensor->dims, tensor->n_dims);
    int64_t count = shape_count(node->shape);
    if (count == 0)
        return node;
    const void *bytes = stored_bytes(file, tensor, stored->bits, count);
    // Decoding makes each bool 0 or 1.
    node->data = stored->is_native && stored->type != TYPE_BOOL ? bytes : decode(file->context, stored, bytes, count);
    return node;
}

// Indices are either flat positions, or rows of coordinates.
static int64_t sparse_position(const Node *indices, int64_t entry, Shape dense) {
    Shape sizes = indices->shape.rank == 1 ? SHAPE(shape_count(dense)) : dense;
    int64_t position = 0;
    for (int axis = 0; axis < sizes.rank; axis++) {
        int64_t coordinate = element_integer(indices->type, indices->data, entry * sizes.rank + axis);
        if (coordinate < 0 || coordinate >= sizes.dims[axis])
            fail(indices->graph->context, "the sparse index %lld is out of range", (long long)coordinate);
        position = position * sizes.dims[axis] + coordinate;
    }
    return position;
}

Node *read_sparse_tensor(const ModelFile *file, Graph *graph, const Onnx__SparseTensorProto *sparse) {
    if (!sparse->values || !sparse->indices)
        fail(file->context, "a sparse tensor lacks its values or its indices");
    Node *values = read_tensor(file, graph, sparse->values), *indices = read_tensor(file, graph, sparse->indices);
    Node *dense = empty_constant(graph, values->type, sparse->dims, sparse->n_dims);
    int64_t count = shape_count(values->shape);
    if (!shape_equal(indices->shape, SHAPE(count)) && !shape_equal(indices->shape, SHAPE(count, dense->shape.rank)))
        fail(file->context, "a sparse tensor's indices do not match its %lld values", (long long)count);
    int64_t size = type_size(dense->type);
    char *data = allocate(file->context, (size_t)shape_count(dense->shape), (size_t)size);
    for (int64_t i = 0; i < count; i++)
        memcpy(data + sparse_position(indices, i, dense->shape) * size, (const char *)values->data + i * size,
               (size_t)size);
    dense->data = data;
    return dense;
}
