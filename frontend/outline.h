// What a model's file declares, whether or not it can be compiled.
#pragma once

#include "support/context.h"

typedef struct {
    const char *name, *type, *shape;
} TensorOutline;

typedef LIST(TensorOutline) TensorOutlines;

typedef struct {
    const char *name;
    int64_t number;
} NamedNumber;

typedef LIST(NamedNumber) NamedNumbers;

typedef struct {
    const char *producer;
    TensorOutlines inputs, outputs;
    NamedNumbers opsets;    // the version of each domain
    NamedNumbers operators; // the nodes of each, with those of subgraphs, the commonest first
} ModelOutline;

ModelOutline outline_model(Context *context, const char *path);
