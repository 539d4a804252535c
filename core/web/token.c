/* Reads the token from its file, or makes one. No message here shows what a file holds. */

#include "web/token.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/log.h"

enum { SHORTEST = 16, LONGEST = 512, RANDOM_BYTES = 24 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_one_word(const char *text)
{
    while (g_ascii_isgraph(*text))
        text++;
    return !*text;
}

static bool read_token(Token *token, GError **error)
{
    g_autofree char *contents = NULL;

    if (!g_file_get_contents(token->path, &contents, NULL, error))
        return false;

    char *text = contents + (g_str_has_prefix(contents, BYTE_ORDER_MARK) ? 3 : 0);
    size_t length = strlen(g_strstrip(text));
    if (length < SHORTEST || length > LONGEST || !is_one_word(text))
        return rota_invalid(error,
                            "%s must hold one word of %d to %d ASCII characters; `openssl rand "
                            "-hex 24` prints one",
                            token->path, SHORTEST, LONGEST);
    token->text = g_strdup(text);
    return true;
}

Token *token_read(const char *key, const char *file, GError **error)
{
    g_autoptr(Token) token = g_atomic_rc_box_new0(Token);
    struct stat status;

    token->path = g_strdup(file);
    if (!read_token(token, error)) {
        g_prefix_error(error, "%s: ", key);
        return NULL;
    }
    if (stat(file, &status) == 0 && status.st_mode & S_IROTH)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "any user may read the token in %s; `chmod o-r` that file", file);
    return g_steal_pointer(&token);
}

static bool make_token(Token *token, GError **error)
{
    guchar bytes[RANDOM_BYTES];

    if (getentropy(bytes, sizeof bytes) != 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "cannot make a token: %s", g_strerror(errno));
    token->text = g_malloc(2 * sizeof bytes + 1);
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(token->text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

static bool save_token(const Token *token, GError **error)
{
    g_autofree char *line = g_strconcat(token->text, "\n", NULL);

    return g_file_set_contents_full(
        token->path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
        0600, error);
}

/* A full disk stops neither the jobs nor the dashboard: `rota web` asks the daemon, not the file.
 */
static bool keep_in_folder(Token *token, const char *folder, const Token *former, GError **error)
{
    g_autoptr(GError) trouble = NULL;

    token->path = g_build_filename(folder, "web-token", NULL);
    token->is_in_folder = true;
    if (read_token(token, NULL))
        return true;
    if (former && former->is_unsaved)
        token->text = g_strdup(former->text);
    else if (!make_token(token, error))
        return false;
    token->is_unsaved = !save_token(token, &trouble);
    if (token->is_unsaved)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "the dashboard's token lasts only until the daemon stops: %s",
                       trouble->message);
    return true;
}

static bool keep_for_now(Token *token, GError **error)
{
    int fd = g_file_open_tmp("rota-token-XXXXXX", &token->path, error);

    if (fd < 0) {
        g_prefix_error(error, "with no state folder, name a web.token-file: ");
        return false;
    }
    close(fd);
    token->is_temporary = true;
    return make_token(token, error) && save_token(token, error);
}

Token *token_get(const char *file, const char *folder, Token *former, GError **error)
{
    if (file)
        return token_read("web.token-file", file, error);
    if (former && former->is_temporary)
        return g_atomic_rc_box_acquire(former);

    g_autoptr(Token) token = g_atomic_rc_box_new0(Token);
    bool has_one =
        folder ? keep_in_folder(token, folder, former, error) : keep_for_now(token, error);
    return has_one ? g_steal_pointer(&token) : NULL;
}

/* With no file to replace, saving waits for no disk. */
void token_restore(const Token *token)
{
    if (token->is_in_folder && !g_file_test(token->path, G_FILE_TEST_EXISTS))
        save_token(token, NULL);
}

static void clear(gpointer data)
{
    Token *token = data;

    if (token->is_temporary)
        unlink(token->path);
    g_free(token->text);
    g_free(token->path);
}

void token_unref(Token *token)
{
    g_atomic_rc_box_release_full(token, clear);
}
