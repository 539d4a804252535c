/* Where rota's own files are, installed or not. The caller frees the result. */

#pragma once

/* A program, module or folder that only rota uses, such as "rota-helper" or "plugins". */
char *rota_path_of_helper(const char *name);
