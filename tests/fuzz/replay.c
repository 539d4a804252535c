/* Stands in for libFuzzer under `make check`: each kept input of a target is one test. */

#include "fuzz.h"

static void replay(gconstpointer path)
{
    g_autofree char *text = NULL;
    size_t size;

    g_assert_true(g_file_get_contents(path, &text, &size, NULL));

    /* With no NUL after it, so that a sanitizer sees a read past the end. */
    g_autofree uint8_t *bytes = g_memdup2(text, MAX(size, 1));
    LLVMFuzzerTestOneInput(bytes, size);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);

    /* libtool may run it as lt-NAME. */
    g_autofree char *program = g_path_get_basename(argv[0]);
    const char *target = g_str_has_prefix(program, "lt-") ? program + 3 : program;
    g_autofree char *folder = g_test_build_filename(G_TEST_DIST, "tests/fuzz/inputs", target, NULL);
    g_autoptr(GDir) inputs = g_dir_open(folder, 0, NULL);

    g_assert_nonnull(inputs);
    for (const char *input; (input = g_dir_read_name(inputs));) {
        g_autofree char *name = g_strdup_printf("/%s/%s", target, input);

        g_test_add_data_func_full(name, g_build_filename(folder, input, NULL), replay, g_free);
    }
    return g_test_run();
}
