/* How large a file may be. docs/configuration.md states each of these. */

#pragma once

enum {
    MEGABYTE = 1000 * 1000,
    MOST_FILE_BYTES = 64 * MEGABYTE,
    MOST_LEVELS = 32, /* of lists and maps within each other, and of includes */
    MOST_JOBS = 200000,
    LONGEST_JOB_NAME = 200, /* characters */

    /* For all files together, with every alias and every default written out. */
    MOST_NODES = 20 * 1000 * 1000,
    MOST_TEXT_BYTES = 256 * MEGABYTE,
};
