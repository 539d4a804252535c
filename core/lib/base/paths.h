/* Where rota's own files are, installed or not. The caller frees each result. */

#pragma once

/* The folder of the bundled plugins. */
char *rota_path_of_plugins(void);

/* A program or module that only rota uses, such as "rota-helper". */
char *rota_path_of_helper(const char *name);
