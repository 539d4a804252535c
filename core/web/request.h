/* One HTTP request, and the ways to answer it. Everything here happens on the server's thread. */

#pragma once

#include <microhttpd.h>

#include "control/control.h"
#include "web/clients.h"
#include "web/guard.h"
#include "web/reply.h"

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

typedef struct Route Route;
typedef struct RunMetrics RunMetrics;

/* What every request may use. Only a reload changes it, and only its guard. */
typedef struct {
    RotaScheduler *scheduler; /* the server's own */
    Guard *guard;
    GStrv hosts; /* from the file */
    ReplyQueue *replies;
    bool has_public_metrics;

    /* Only a reply's turn may touch these. */
    const Daemon *daemon;
    RunMetrics *metrics;
} Site;

typedef struct {
    const Site *site;
    struct MHD_Connection *connection;
    RotaTimer *driver; /* has libmicrohttpd run when it fires */
    HttpClient *client;
    const char *method;
    const char *path;   /* still escaped */
    GString *body;      /* at most one byte more than http_most_body_bytes() */
    const Route *route; /* once it is admitted */
    Rights *rights;     /* a reference to its token's; NULL if it has none */
    bool is_broken;     /* its connection is to be closed */

    /* For an answer that the main loop makes. */
    const ReplyKind *kind; /* NULL for any other answer */
    Reply *reply;          /* NULL if the loop did not take it up in time */
    bool is_suspended;
    RotaTimer first_turn_timeout;
    GSource *hang_up;

    /* For a stream. */
    RotaTimer heartbeat;
    bool is_heartbeat_due;
    bool is_mid_line; /* what has been sent ends within an object */
} WebRequest;

/* Whom a route serves. */
typedef enum {
    ACCESS_DAEMON,  /* a token with `access: all`, for every job */
    ACCESS_ALL,     /* a token with `access: all` */
    ACCESS_TRIGGER, /* also one with `access: trigger` */
    ACCESS_READ,    /* any token */
    ACCESS_METRICS, /* any token, unless the file asks for none */
    ACCESS_PASS,    /* any token, or the cookie that signing in gives */
    ACCESS_PROBE,   /* anyone, under any Host */
} RouteAccess;

struct Route {
    const char *method;
    const char *path; /* a segment such as ":job" stands for any, and names it as an argument */
    RouteAccess access;
    void (*serve)(WebRequest *request); /* NULL for an operation */
    const char *operation;
    const char *streams_with[2]; /* the arguments that make the answer a stream, or NULL */
    bool is_array;               /* the operation gives any number of objects, and not just one */
};

/* `method` and `path` must outlast it. The caller owns it. */
WebRequest *http_new(const Site *site, RotaTimer *driver, struct MHD_Connection *connection,
                     const char *method, const char *path);
void http_free(WebRequest *request);

/* Only a client with a token has any use for a large body. */
static inline size_t http_most_body_bytes(const WebRequest *request)
{
    return request->rights ? MOST_REQUEST_BYTES : 4096;
}

void http_add_body(WebRequest *request, const char *bytes, size_t size);

/* NULL if it has none of that name. */
const char *http_header(const WebRequest *request, const char *name);

/* A response with a copy of `text`, for one of the next functions to take. */
struct MHD_Response *response_new(const char *content_type, const char *text);

/* An error in the form of the API's. */
struct MHD_Response *response_new_error(const char *error, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Adds the headers that every answer has, and sends it. */
void http_answer(WebRequest *request, unsigned status, struct MHD_Response *response);

/* Has the main loop make the answer. It takes `state`. */
void http_defer(WebRequest *request, const ReplyKind *kind, gpointer state);

/* Answers a deferred request if its reply has got far enough, and otherwise waits on. */
void http_proceed(WebRequest *request);

/* Has the connection closed, even if it is waiting. */
void http_break_off(WebRequest *request);

/* The routes, and what answers each */

/* Whether the request's token has that access. If not, the request has been refused. */
bool routes_check_access(WebRequest *request, RouteAccess access, const char *what);

/* Once the headers have come: gives the request its route, or refuses it. */
void routes_admit(WebRequest *request);

/* Once all of an admitted request has come. */
void routes_serve(WebRequest *request);

/* The API. Answers with the objects of the route's operation; a stream has a line for each. */
void serve_api(WebRequest *request);

/* In Prometheus's text format. docs/metrics.md lists the series. */
void serve_metrics(WebRequest *request);

/* Counts this node's runs for the metrics, on the main loop's thread. The caller owns it. */
RunMetrics *run_metrics_new(const Daemon *daemon);
void run_metrics_free(RunMetrics *metrics);

/* One of the page's files, which are compiled in. */
void serve_file(WebRequest *request);

/* Tells the page what its token allows. */
void serve_rights(WebRequest *request);

/* Gives the cookie that opens the files. */
void serve_pass(WebRequest *request);

/* What a browser gets before it has signed in: one document, with its script and style inside. */
struct MHD_Response *sign_in_page_response(void);
