/* The request that a job's options describe, with its placeholders filled. */

#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <rota/plugin.h>

typedef struct {
    char *method;
    char *url;
    struct curl_slist *headers;
    char *body;        /* NULL for none */
    bool is_anonymous; /* a redirect has led to another server, which gets no login */
} HttpRequest;

/* Judges the options without making a request of them. */
bool request_check(RotaRun *run, GError **error);

/* The caller owns the result, whose options must have passed the check. */
HttpRequest *request_new(RotaRun *run);
void request_free(HttpRequest *request);

/* The request must last until the transfer is over. */
void request_apply(const HttpRequest *request, CURL *easy);

/* Turns `request` into the one that an answer with this status and Location asks for. Fails if that
 * is not safe to send. */
bool request_redirect(HttpRequest *request, long status, const char *location, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpRequest, request_free)
