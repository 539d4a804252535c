/* Turns the bytes of a YAML file into a tree. */

#pragma once

#include "config/node.h"

/* Where the trees of all the files of one Config are kept. */
typedef struct {
    RotaArena *nodes;
    RotaArena *texts; /* of scalars; apart from the nodes, so that they can outlive them */
    Problems *problems;
    TreeSize size; /* of all the documents so far */
} TreeStore;

/* `bytes` are followed by a NUL, and `start` is their file's. Reports every problem, and is false
 * after one that leaves no tree. */
bool document_parse(TreeStore *trees, const GString *bytes, FilePlace start, Node *root);
