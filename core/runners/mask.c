/* Finds secrets in bytes that may come in pieces. */

#include "runners/mask.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/quantity.h"
#include "lib/plugin/message.h"

/* A shorter line with no letter or digit, such as the "}," of JSON, is in all kinds of output. */
enum { SHORTEST_LINE_OF_SIGNS = 4 };

/* In characters. A shorter value in an `env-file` is a setting, unless its name says otherwise. */
enum { SHORTEST_UNNAMED_SECRET = 8 };

/* Recent secrets are kept in two sets of about this many bytes, of which the older is dropped. */
enum { RECENT_SET_SIZE = 4 << 20, OVERHEAD_OF_A_FORM = 64 };

/* Sorted, so that a key of many lines is found as fast as one word. */
struct Secrets {
    GHashTable *forms; /* a set, which owns the strings */
    GPtrArray *sorted;
    bool is_first_byte[UCHAR_MAX + 1];
    size_t size;
    Secrets *older; /* of recent secrets, the other set; or NULL */
};

Secrets *secrets_new(void)
{
    Secrets *secrets = g_new0(Secrets, 1);

    secrets->forms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    secrets->sorted = g_ptr_array_new();
    return secrets;
}

void secrets_free(Secrets *secrets)
{
    g_clear_pointer(&secrets->older, secrets_free);
    g_ptr_array_unref(secrets->sorted);
    g_hash_table_unref(secrets->forms);
    g_free(secrets);
}

static void add_form(Secrets *secrets, const char *text)
{
    if (!*text || g_hash_table_contains(secrets->forms, text))
        return;

    char *form = g_strdup(text);
    g_hash_table_add(secrets->forms, form);
    g_ptr_array_add(secrets->sorted, form);
    secrets->is_first_byte[(guchar)*form] = true;
    secrets->size += strlen(form) + OVERHEAD_OF_A_FORM;
}

static bool is_distinctive(const char *line)
{
    for (const char *at = line; *at; at++) {
        if (!g_ascii_ispunct(*at) && !g_ascii_isspace(*at))
            return true;
    }
    return strlen(line) >= SHORTEST_LINE_OF_SIGNS;
}

/* Makes one space of each stretch of white space, in place. */
static char *collapse_spaces(char *text)
{
    char *end = text;

    for (const char *at = text; *at; at++) {
        if (!g_ascii_isspace(*at))
            *end++ = *at;
        else if (!g_ascii_isspace(at[1]))
            *end++ = ' ';
    }
    *end = '\0';
    return text;
}

static void add_value(gpointer value, gpointer secrets)
{
    g_autofree char *whole = g_strstrip(g_strdup(value));
    g_auto(GStrv) lines = g_strsplit_set(whole, "\r\n", -1);

    add_form(secrets, whole);
    for (char **line = lines; *line; line++) {
        if (is_distinctive(g_strstrip(*line))) {
            add_form(secrets, *line);
            add_form(secrets, collapse_spaces(*line));
        }
    }
}

static int compare_forms(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Adds each of `values`, which are strings, without the white space around it; and so each of its
 * lines, also as a shell prints that when it is not quoted. */
void secrets_add(Secrets *secrets, const GPtrArray *values)
{
    size_t size = secrets->size;

    g_ptr_array_foreach((GPtrArray *)values, add_value, secrets);
    if (secrets->size != size)
        g_ptr_array_sort(secrets->sorted, compare_forms);
}

void secrets_add_recent(Secrets **recent, const GPtrArray *values)
{
    if (!*recent || (*recent)->size > RECENT_SET_SIZE) {
        Secrets *newer = secrets_new();

        if (*recent)
            g_clear_pointer(&(*recent)->older, secrets_free);
        newer->older = *recent;
        *recent = newer;
    }
    secrets_add(*recent, values);
}

static void list_variable(GPtrArray *values, const char *name)
{
    if (g_getenv(name))
        g_ptr_array_add(values, g_strdup(g_getenv(name)));
}

static void list_variables(GPtrArray *values, const RotaSettings *settings, GHashTable *listed)
{
    for (size_t i = 0; i < settings->count; i++) {
        for (size_t j = 0; j < settings->items[i].count; j++) {
            const RotaText *item = &settings->items[i].items[j];

            if (item->source == ROTA_TEXT_ENV && g_hash_table_add(listed, (gpointer)item->text))
                list_variable(values, item->text);
        }
    }
}

/* Each as the URL spells it, and as it is meant. */
static void list_passwords(GPtrArray *values, const char *url)
{
    static const char *const patterns[] = {
        "(?<=://)[^:@]*:\\K[^@]*(?=@)",
        "[?&]password=\\K[^&]*",
        "[?&]sslpassword=\\K[^&]*",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        g_autoptr(GRegex) regex = g_regex_new(patterns[i], G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;

        if (!g_regex_match(regex, url, 0, &match))
            continue;

        char *spelt = g_match_info_fetch(match, 0);
        char *meant = g_uri_unescape_string(spelt, NULL);
        g_ptr_array_add(values, spelt);
        if (meant)
            g_ptr_array_add(values, meant);
    }
}

GPtrArray *secrets_list_shared(const Config *config)
{
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

    for (const JobSpec *job = config->jobs; job < config->jobs + config->job_count; job++) {
        list_variables(values, &job->settings, listed);
        if (job->when.watcher)
            list_variables(values, &job->when.watcher->settings, listed);
    }
    if (config->cluster.url) {
        list_passwords(values, config->cluster.url);
        list_variable(values, "PGPASSWORD");
    }
    return values;
}

/* As PGPASSWORD and API_KEY_2, but not KEYMAP. */
static bool is_name_of_secret(const char *name)
{
    static const char *const words[] = { "PASS", "PASSWD", "PASSWORD", "PASSPHRASE", "PW",
                                         "PWD",  "PIN",    "SECRET",   "TOKEN",      "KEY" };

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i])); at++) {
            if (!g_ascii_isalpha(at[strlen(words[i])]))
                return true;
        }
    }
    return false;
}

static bool is_switch(const char *value)
{
    bool truth;

    return g_str_equal(value, "0") || g_str_equal(value, "1") ||
           rota_bool_parse(value, &truth, NULL);
}

static bool is_name_of_locale(const char *name)
{
    return g_str_equal(name, "LANG") || g_str_equal(name, "LANGUAGE") ||
           g_str_has_prefix(name, "LC_") || g_str_equal(name, "TZ");
}

/* A key in base64 may begin with a slash too, but hardly with a folder such as /srv. */
static bool is_path(const char *value)
{
    size_t length = *value == '/' ? strcspn(value + 1, "/") : 0;
    g_autofree char *top = g_strndup(value, length + 1);

    return length > 0 && g_file_test(top, G_FILE_TEST_IS_DIR);
}

bool secret_is_guessed(const char *name, const char *value)
{
    return !is_name_of_secret(name) && g_utf8_strlen(value, -1) >= SHORTEST_UNNAMED_SECRET &&
           !is_name_of_locale(name) && !is_path(value);
}

GPtrArray *secrets_in_variable(const char *name, const char *value)
{
    GPtrArray *secrets = g_ptr_array_new_with_free_func(g_free);

    if (is_name_of_secret(name) ? !is_switch(value) : secret_is_guessed(name, value))
        g_ptr_array_add(secrets, g_strdup(value));
    if (strstr(value, "://"))
        list_passwords(secrets, value);
    return secrets;
}

/* NULL is an empty set, here and below. */
static bool secrets_are_empty(const Secrets *secrets)
{
    return !secrets || (secrets->sorted->len == 0 && !secrets->older);
}

/* Of forms that agree before `depth`, the first whose byte there is `least` or more. */
static char **first_from(char **low, char **high, size_t depth, int least)
{
    while (low < high) {
        char **middle = low + (high - low) / 2;

        if ((guchar)(*middle)[depth] < least)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The length of the longest secret that stands at `bytes`, or 0. Unless `whole_only`, it is more
 * than `size` if the bytes end in what may be the beginning of one. */
static size_t secrets_match(const Secrets *secrets, const char *bytes, size_t size, bool whole_only)
{
    if (!secrets || !secrets->is_first_byte[(guchar)*bytes])
        return 0;

    /* Between these lie the forms that begin with the first `depth` bytes, and are longer. */
    char **low = (char **)secrets->sorted->pdata, **high = low + secrets->sorted->len;
    size_t longest = 0;
    for (size_t depth = 0; depth < size && low < high; depth++) {
        low = first_from(low, high, depth, (guchar)bytes[depth]);
        high = first_from(low, high, depth, (guchar)bytes[depth] + 1);
        if (low < high && !(*low)[depth + 1]) {
            longest = depth + 1;
            low++;
        }
    }
    return low < high && !whole_only ? size + 1 : longest;
}

void mask_set_own(Mask *mask, const GPtrArray *values)
{
    if (!values)
        return;
    mask->own = secrets_new();
    secrets_add(mask->own, values);
}

void mask_clear(Mask *mask)
{
    g_clear_pointer(&mask->own, secrets_free);
    for (size_t i = 0; i < G_N_ELEMENTS(mask->held); i++) {
        if (mask->held[i])
            g_string_free(g_steal_pointer(&mask->held[i]), TRUE);
    }
}

static bool is_empty(const Mask *mask)
{
    return secrets_are_empty(mask->own) && secrets_are_empty(mask->shared) &&
           secrets_are_empty(mask->others);
}

static size_t match(const Mask *mask, const char *bytes, size_t size, bool whole_only)
{
    size_t own = secrets_match(mask->own, bytes, size, whole_only);
    size_t shared = secrets_match(mask->shared, bytes, size, whole_only);
    size_t longest = MAX(own, shared);

    for (const Secrets *set = mask->others; set; set = set->older) {
        size_t other = secrets_match(set, bytes, size, whole_only);

        longest = MAX(longest, other);
    }
    return longest;
}

/* Appends to `out` as much as is settled, and returns how many bytes that was. */
static size_t mask_bytes(const Mask *mask, const char *bytes, size_t size, bool is_end,
                         GString *out)
{
    size_t at = 0;

    while (at < size) {
        size_t length = match(mask, bytes + at, size - at, is_end);

        if (length > size - at)
            break;
        if (length)
            g_string_append(out, "***");
        else
            g_string_append_c(out, bytes[at]);
        at += MAX(length, 1);
    }
    return at;
}

static void pass_on_held(Mask *mask, int stream, bool is_end, OutputFunc func, gpointer data)
{
    GString *held = mask->held[stream - STDOUT_FILENO];
    g_autoptr(GString) out = g_string_sized_new(held->len);

    g_string_erase(held, 0, (gssize)mask_bytes(mask, held->str, held->len, is_end, out));
    if (out->len)
        func(data, stream, out->str, out->len);
}

void mask_output(Mask *mask, int stream, const char *bytes, size_t size, OutputFunc func,
                 gpointer data)
{
    GString **held = &mask->held[stream - STDOUT_FILENO];

    if (!size)
        return;
    if (is_empty(mask)) {
        func(data, stream, bytes, size);
        return;
    }
    *held = g_string_append_len(*held ? *held : g_string_new(NULL), bytes, (gssize)size);
    pass_on_held(mask, stream, false, func, data);
}

void mask_end_output(Mask *mask, OutputFunc func, gpointer data)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (mask->held[stream - STDOUT_FILENO])
            pass_on_held(mask, stream, true, func, data);
    }
}

static char *mask_copy(const Mask *mask, const char *text, size_t cut_at)
{
    if (!text || is_empty(mask))
        return g_strdup(text);

    /* A text that was cut off may end within a secret. */
    size_t size = strlen(text);
    GString *out = g_string_sized_new(size);
    mask_bytes(mask, text, size, size < cut_at, out);
    return g_string_free(out, FALSE);
}

char *mask_message(const Mask *mask, const char *text)
{
    return mask_copy(mask, text, ROTA_LONGEST_MESSAGE);
}

char *mask_whole(const Mask *mask, const char *text)
{
    return mask_copy(mask, text, SIZE_MAX);
}

char *mask_text(const GPtrArray *secrets, const char *text)
{
    Mask mask = { 0 };

    mask_set_own(&mask, secrets);

    char *masked = mask_message(&mask, text);
    mask_clear(&mask);
    return masked;
}

void mask_in_place(const Mask *mask, char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        memset(bytes + at, '*', match(mask, bytes + at, size - at, true));
}
