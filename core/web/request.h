/* One HTTP request, and the ways to answer it. Everything here happens on the server's thread. */

#pragma once

#include <microhttpd.h>

#include "web/clients.h"
#include "web/site.h"

enum { MOST_BODY_BYTES = 4096 };

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

typedef struct Route Route;

typedef struct {
    const Site *site;
    struct MHD_Connection *connection;
    RotaTimer *driver; /* has libmicrohttpd run when it fires */
    Client *client;
    const char *method;
    const char *path;   /* still escaped */
    GString *body;      /* at most one byte more than MOST_BODY_BYTES */
    const Route *route; /* once it is admitted */
    bool has_token;
    bool is_broken; /* its connection is to be closed */

    /* For an answer that the main loop makes. */
    bool is_deferred;
    Errand *errand; /* NULL if the loop did not take it up in time */
    const char *content_type;
    bool is_suspended;
    RotaTimer patience;
    GSource *hang_up;

    /* For a stream. */
    bool is_stream;
    RotaTimer heartbeat;
    bool is_heartbeat_due;
    bool is_mid_line; /* what has been sent ends within an object */
} Request;

/* `method` and `path` must outlast it. The caller owns it. */
Request *request_new(const Site *site, RotaTimer *driver, struct MHD_Connection *connection,
                     const char *method, const char *path);
void request_free(Request *request);

void request_add_body(Request *request, const char *bytes, size_t size);

/* NULL if it has none of that name. */
const char *request_header(const Request *request, const char *name);

/* A response with a copy of `text`, for one of the next functions to take. */
struct MHD_Response *response_new(const char *content_type, const char *text);

/* An error in the form of the API's. */
struct MHD_Response *response_new_error(const char *error, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Adds the headers that every answer has, and sends it. */
void request_answer(Request *request, unsigned status, struct MHD_Response *response);

/* Has an errand make the answer. It takes `state`. */
void request_defer(Request *request, const ErrandKind *kind, gpointer state);

/* Answers a deferred request if its errand has got far enough, and otherwise waits on. */
void request_proceed(Request *request);

/* Has the connection closed, even if it is waiting. */
void request_break_off(Request *request);
