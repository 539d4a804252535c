/* Serves the page's files under a content security policy that allows nothing else. */

#include "web/request.h"

#define POLICY(sources)                                                                            \
    "default-src 'none'; " sources "; connect-src 'self'; base-uri 'none'; form-action 'none'; "   \
    "frame-ancestors 'none'; require-trusted-types-for 'script'"

static const struct {
    const char *name, *text;
} files[] = {
#include "web-page.inc"
};

static const struct {
    const char *ending, *type;
} types[] = {
    { ".html", "text/html; charset=utf-8" },
    { ".css", "text/css; charset=utf-8" },
    { ".js", "text/javascript; charset=utf-8" },
    { ".svg", "image/svg+xml" },
};

static const char *find_file(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_str_equal(files[i].name, name))
            return files[i].text;
    }
    return NULL;
}

static struct MHD_Response *file_response(const char *name, const char *text, const char *policy)
{
    const char *type = TEXT_TYPE;

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_has_suffix(name, types[i].ending))
            type = types[i].type;
    }

    struct MHD_Response *response = response_new(type, text);
    MHD_add_response_header(response, "Content-Security-Policy", policy);
    return response;
}

void serve_file(WebRequest *request)
{
    const char *last_segment = strrchr(request->path, '/') + 1;
    const char *name = *last_segment ? last_segment : "index.html";
    const char *text = find_file(name);

    if (text)
        http_answer(request, MHD_HTTP_OK,
                    file_response(name, text,
                                  POLICY("script-src 'self'; style-src 'self'; img-src 'self'")));
    else
        http_answer(request, MHD_HTTP_NOT_FOUND,
                    response_new_error("not-found", "the page has no such file"));
}

void serve_pass(WebRequest *request)
{
    struct MHD_Response *response = response_new(JSON_TYPE, "{}\n");

    MHD_add_response_header(response, "Set-Cookie", request->site->guard->pass_header);
    http_answer(request, MHD_HTTP_OK, response);
}

void serve_rights(WebRequest *request)
{
    Json *json = json_begin();

    json_put_text(json, "name", request->rights->name);
    json_put_text(json, "access", token_access_names[request->rights->access]);
    json_put_truth(json, "is_limited", rights_are_limited(request->rights));

    g_autofree char *text = json_finish(json);
    http_answer(request, MHD_HTTP_OK, response_new(JSON_TYPE, text));
}

/* Puts a file before an element's end tag, and returns its hash. The caller frees that. */
static char *put_inline(GString *html, const char *end_tag, const char *name)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    const char *text = find_file(name);
    guint8 digest[32];
    gsize size = sizeof digest;

    g_string_insert(html, strstr(html->str, end_tag) - html->str, text);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

struct MHD_Response *sign_in_page_response(void)
{
    g_autoptr(GString) html = g_string_new(find_file("sign-in.html"));
    g_autofree char *script = put_inline(html, "</script>", "sign-in.js");
    g_autofree char *style = put_inline(html, "</style>", "theme.css");
    g_autofree char *policy = g_strdup_printf(
        POLICY("script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:"), script, style);

    return file_response("sign-in.html", html->str, policy);
}
