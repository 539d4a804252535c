/* The files of variables that a command's `env-file` names. Any thread may call these. An error
 * names a file and a line, but nothing that is in it. */

#pragma once

#include <rota/rota.h>

typedef struct {
    char *name, *value;
    unsigned line;    /* where it begins, from 1 */
    bool has_comment; /* its value goes on with what a shell would take for a comment */
} EnvVariable;

typedef struct {
    GArray *variables;     /* of EnvVariable, in the order of the file; a name may come again */
    unsigned ignored_line; /* the first that is no comment, and has no "="; 0 for none */
} EnvFile;

/* env-syntax.c. `path` is for the error. The caller owns the result. */
EnvFile *env_file_parse(const char *path, const char *bytes, size_t size, GError **error);
void env_file_free(EnvFile *file);

/* env-file.c. These may block for as long as a disk does. A GFileError says that the system has
 * refused something. */

/* The files that one item of `env-file` stands for, in order. The item is an absolute path, perhaps
 * with wildcards in its last part, and with "-" before it if it need not exist. The caller owns
 * the result. */
GPtrArray *env_file_find(const char *item, GError **error);

/* The caller owns the result. */
EnvFile *env_file_read(const char *path, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EnvFile, env_file_free)
