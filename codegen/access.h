// The readers and the store of a kernel: everything that is fused into it.
#pragma once

#include "codegen/writer.h"

// The node's elements: loaded if it has a place, and otherwise computed from what it needs.
Value read_node(Routine *routine, const Node *node, Point point);
// Whether reading the node only moves elements of this type out of memory.
bool is_stored_as(const Routine *routine, const Node *node, Type type);
// Of an elementwise node's operand, which may be broadcast.
Point operand_point(const Node *operand, Point point);
// Sets the coordinates that a reduction runs along, from a position among them.
void set_window_position(const Node *pool, Index position, Point *point);

// Takes a point from one shape to another of the same size. With a routine, long positions get names in it; false if
// that would hide the lane.
bool reshape_point(Routine *routine, Shape from, Shape to, Point *point);

// The routine returns the node's elements. Coordinates that can pass `limits`, unless that is null, are clamped.
void finish_reader(Routine *routine, const Node *node, Point point, const Shape *limits);

// The same, converted for a product's inner loop.
typedef enum {
    FORM_SUMS,      // in the type that the product adds in
    FORM_HALF_RUNS, // halves, or floats on a device without half arithmetic
    FORM_WORDS,     // the bits of bytes, or of halves, packed in ints
} Form;
// Returns the routine's type.
const char *finish_operand(Routine *routine, const Node *node, Point point, const Shape *limits, Form form);
Type sum_type(Type operand);

// The routine takes the anchor's elements as a last parameter, computes the epilogue, and stores. It drops elements
// past `limits`.
void finish_store(Routine *routine, Point point, Shape limits);
