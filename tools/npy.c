#include "tools/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian hosts are supported");

static const char magic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
// By clcc_type.
static const char type_codes[][3] = {"b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"};

enum { MAX_HEADER_SIZE = 65535, HEADER_ALIGNMENT = 64, FIRST_READ_SIZE = 1 << 20 };

typedef struct {
    clcc_tensor tensor;
    bool big_endian, fortran_order;
} Header;

__attribute__((format(printf, 2, 3))) static bool refuse(NpyError *error, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(error->message, sizeof error->message, pattern, arguments);
    va_end(arguments);
    return false;
}

static bool refuse_header(NpyError *error) {
    return refuse(error, "its .npy header is damaged; save it again with numpy.save");
}

// Passes spaces, and then `token` if it is next.
static bool take(const char **cursor, const char *token) {
    *cursor += strspn(*cursor, " \t\n");
    bool found = strncmp(*cursor, token, strlen(token)) == 0;
    *cursor += found ? strlen(token) : 0;
    return found;
}

// What follows `'key':` in the header's dictionary, or an empty string.
static const char *find_value(const char *text, const char *key) {
    const char *cursor = strstr(text, key);
    bool found = cursor && take(&cursor, key) && (take(&cursor, "'") || take(&cursor, "\"")) && take(&cursor, ":");
    return found ? cursor : "";
}

static bool parse_type(const char *cursor, Header *header, NpyError *error) {
    if (take(&cursor, "["))
        return refuse(error, "it holds records; save one plain array of numbers");
    if (!take(&cursor, "'") && !take(&cursor, "\""))
        return refuse_header(error);
    header->big_endian = *cursor == '>';
    cursor += strspn(cursor, "<>|=");
    size_t length = strspn(cursor, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789[]");
    for (int type = 0; type <= CLCC_FLOAT64; type++) {
        header->tensor.type = (clcc_type)type;
        if (length == 2 && strncmp(cursor, type_codes[type], 2) == 0)
            return true;
    }
    return refuse(error, "its element type is '%.*s'; convert it with astype to bool, an integer or a float",
                  (int)length, cursor);
}

static bool parse_shape(const char *cursor, clcc_tensor *tensor, NpyError *error) {
    if (!take(&cursor, "("))
        return refuse_header(error);
    while (!take(&cursor, ")")) {
        if (!isdigit((unsigned char)*cursor))
            return refuse_header(error);
        if (tensor->rank == CLCC_MAX_RANK)
            return refuse(error, "it has more than %d axes", CLCC_MAX_RANK);
        char *end;
        uint64_t dim = strtoull(cursor, &end, 10);
        if (dim > INT64_MAX)
            return refuse_header(error);
        tensor->dims[tensor->rank++] = dim;
        cursor = end;
        take(&cursor, "L"); // Python 2's long integers
        take(&cursor, ",");
    }
    return clcc_tensor_size(tensor) <= PTRDIFF_MAX || refuse(error, "its shape is too large for memory");
}

static bool read_header(FILE *file, Header *header, NpyError *error) {
    unsigned char start[8];
    if (!fread(start, sizeof start, 1, file) || memcmp(start, magic, sizeof magic) != 0)
        return refuse(error, "%s", ferror(file) ? strerror(errno) : "it is not a .npy file; write one with numpy.save");
    if (start[6] < 1 || start[6] > 3)
        return refuse(error, "it has .npy version %d; versions 1 to 3 can be read", start[6]);
    uint32_t size = 0;
    char text[MAX_HEADER_SIZE + 1];
    if (!fread(&size, start[6] == 1 ? 2 : 4, 1, file) || size > MAX_HEADER_SIZE || !fread(text, size, 1, file))
        return refuse_header(error);
    text[size] = '\0';
    const char *order = find_value(text, "fortran_order");
    header->fortran_order = take(&order, "True");
    if (!header->fortran_order && !take(&order, "False"))
        return refuse_header(error);
    return parse_type(find_value(text, "descr"), header, error) &&
           parse_shape(find_value(text, "shape"), &header->tensor, error);
}

// The block grows as data arrives, so a header that lies about its size cannot claim the memory.
static unsigned char *read_data(FILE *file, size_t size, NpyError *error) {
    unsigned char *data = NULL;
    size_t filled = 0;
    do {
        size_t wanted = size - filled > filled + FIRST_READ_SIZE ? 2 * filled + FIRST_READ_SIZE : size;
        unsigned char *grown = realloc(data, wanted + 1);
        if (grown) {
            data = grown;
            filled += fread(data + filled, 1, wanted - filled, file);
        }
        if (!grown || filled < wanted) {
            refuse(error, grown ? "it ends after %zu of its %zu bytes of data" : "out of memory at %zu of %zu bytes",
                   filled, size);
            free(data);
            return NULL;
        }
    } while (filled < size);
    return data;
}

static void swap_bytes(unsigned char *data, size_t size, size_t element_size) {
    for (unsigned char *element = data; element < data + size; element += element_size)
        for (size_t low = 0, high = element_size - 1; low < high; low++, high--) {
            unsigned char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
}

// Frees `columns`.
static unsigned char *to_row_major(const clcc_tensor *tensor, unsigned char *columns) {
    size_t element_size = clcc_type_size(tensor->type), size = clcc_tensor_size(tensor);
    unsigned char *rows = malloc(size + 1);
    for (size_t index = 0; rows && index < size / element_size; index++) {
        size_t rest = index, position = 0;
        for (uint32_t axis = 0; axis < tensor->rank; axis++) {
            position = position * tensor->dims[axis] + rest % tensor->dims[axis];
            rest /= tensor->dims[axis];
        }
        memcpy(rows + position * element_size, columns + index * element_size, element_size);
    }
    free(columns);
    return rows;
}

bool npy_read_stream(FILE *file, NpyArray *array, NpyError *error) {
    Header header = {0};
    if (!read_header(file, &header, error))
        return false;
    size_t size = clcc_tensor_size(&header.tensor);
    unsigned char *data = read_data(file, size, error);
    if (!data)
        return false;
    if (header.big_endian)
        swap_bytes(data, size, clcc_type_size(header.tensor.type));
    for (size_t i = 0; header.tensor.type == CLCC_BOOL && i < size; i++)
        data[i] = data[i] != 0;
    if (header.fortran_order)
        data = to_row_major(&header.tensor, data);
    *array = (NpyArray){header.tensor, data};
    return data || refuse(error, "out of memory");
}

bool npy_read(const char *path, NpyArray *array, NpyError *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return refuse(error, "%s", strerror(errno));
    bool read = npy_read_stream(file, array, error);
    fclose(file);
    return read;
}

bool npy_write(const char *path, const clcc_tensor *tensor, const void *data, NpyError *error) {
    char text[512];
    int length = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                          clcc_type_size(tensor->type) == 1 ? '|' : '<', type_codes[tensor->type]);
    for (uint32_t axis = 0; axis < tensor->rank; axis++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%" PRIu64 ", ", tensor->dims[axis]);
    enum { PREFIX_SIZE = sizeof magic + 4, SUFFIX_SIZE = sizeof ")}\n" - 1 };
    int padding = HEADER_ALIGNMENT - (PREFIX_SIZE + length + SUFFIX_SIZE) % HEADER_ALIGNMENT;
    int header_size = length + SUFFIX_SIZE + padding;

    FILE *file = fopen(path, "wb");
    if (!file)
        return refuse(error, "%s", strerror(errno));
    fwrite(magic, 1, sizeof magic, file);
    fprintf(file, "%c%c%c%c%s)}%*s\n", 1, 0, header_size % 256, header_size / 256, text, padding, "");
    if (clcc_tensor_size(tensor))
        fwrite(data, 1, clcc_tensor_size(tensor), file);
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || refuse(error, "%s", strerror(errno));
}
