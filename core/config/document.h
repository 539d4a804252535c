/* Turns the bytes of a YAML file into a tree. */

#pragma once

#include "config/node.h"

/* What the documents of one Config share. */
typedef struct {
    Arena *nodes;
    Arena *texts; /* of scalars; apart from the nodes, so that they can outlive them */
    Problems *problems;
    Bulk bulk; /* of all the documents so far */
} Forest;

/* `bytes` are followed by a NUL, and `start` is their file's. Reports every problem, and is false
 * after one that leaves no tree. */
bool document_parse(Forest *forest, const GString *bytes, Place start, Node *root);
