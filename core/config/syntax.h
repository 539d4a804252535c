/* Says why a file is not the YAML that its writer meant, and how to mend it. */

#pragma once

#include <yaml.h>

#include "config/problems.h"

#define NO_BREAK_SPACE "\u00a0"
#define NO_BREAK_SPACE_MESSAGE                                                                     \
    "this line has a no-break space (U+00A0), as text copied from a web page does; type plain "    \
    "spaces in its place"

/* A file that is being parsed. */
typedef struct {
    const GString *bytes;
    const yaml_parser_t *parser;
    uint32_t file;
    Problems *problems;
} YamlSource;

static inline FilePlace source_place(const YamlSource *source, yaml_mark_t mark)
{
    return (FilePlace){ source->file, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1 };
}

/* Reports the error at which the parser stopped. */
void syntax_report(const YamlSource *source);

/* Reports that the text at `place` wants quotes because of `cause`. */
void syntax_report_unquoted(const YamlSource *source, FilePlace place, const char *cause);

/* Whether the file is a crontab, which is then reported. */
bool syntax_report_crontab(const YamlSource *source);

/* Reports what a word processor or a web page left at the start of an unquoted scalar, and takes it
 * out so that no further error follows from it. `key` may be NULL. */
void syntax_mend_typography(const YamlSource *source, FilePlace place, const char *key, char *text);
