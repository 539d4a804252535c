/* Decides who may ask for what, and who answers. */

#pragma once

#include "web/request.h"

typedef enum {
    ACCESS_TOKEN,
    ACCESS_METRICS, /* the token, unless the file says otherwise */
    ACCESS_PASS,    /* the token, or the cookie that signing in gives */
    ACCESS_PROBE,   /* anyone, under any Host */
} Access;

struct Route {
    const char *method;
    const char *path; /* a segment such as ":job" stands for any, and names it as an argument */
    void (*serve)(Request *request);
    const char *operation;
    const char *streams_with; /* the argument that makes the answer a stream; NULL for none */
    Access access;
};

/* Once the headers have come: gives the request its route, or refuses it. */
void routes_admit(Request *request);

/* Once all of an admitted request has come. */
void routes_serve(Request *request);
