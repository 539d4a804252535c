/* Finds the files of a unit where systemd does. */

#include <string.h>

#include "import/systemd/unit.h"

static const char *const places[] = { "/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib" };

/* The same places below `root`, which is empty unless the units are a copy of another machine's. */
static GStrv list_places(const char *root, const char *manager)
{
    GPtrArray *folders = g_ptr_array_new();

    if (!*root && g_str_equal(manager, "user"))
        g_ptr_array_add(folders, g_build_filename(g_get_user_config_dir(), "systemd/user", NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        g_ptr_array_add(folders, g_strconcat(root, places[i], "/systemd/", manager, NULL));
    g_ptr_array_add(folders, NULL);
    return (GStrv)g_ptr_array_free(folders, FALSE);
}

GStrv search_folders(const char *folder)
{
    g_autofree char *manager = g_path_get_basename(folder);
    g_autofree char *own = g_build_filename(g_get_user_config_dir(), "systemd/user", NULL);

    if (g_str_equal(folder, own))
        return list_places("", manager);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *ending = g_strconcat(places[i], "/systemd/", manager, NULL);

        if (g_str_has_suffix(folder, ending)) {
            g_autofree char *root = g_strndup(folder, strlen(folder) - strlen(ending));
            return list_places(root, manager);
        }
    }
    return g_strdupv((char *[]){ (char *)folder, NULL });
}

/* "a@.timer" for "a@b.timer"; otherwise the name itself. The caller frees it. */
static char *template_of(const char *name)
{
    const char *at = strchr(name, '@');

    return at ? g_strdup_printf("%.*s%s", (int)(at + 1 - name), name, strrchr(name, '.'))
              : g_strdup(name);
}

static char *find_file(GStrv folders, const char *name)
{
    for (; *folders; folders++) {
        g_autofree char *path = g_build_filename(*folders, name, NULL);

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *search_unit(GStrv folders, const char *name)
{
    g_autofree char *template = template_of(name);
    char *path = find_file(folders, name);

    return path ? path : find_file(folders, template);
}

bool search_add_file(UnitFile *unit, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = import_read_bytes(path, &error);
    ImportPlace place = { unit->place.import, import_keep(&unit->place, path), .line = 1 };

    if (!bytes)
        return import_refuse(&unit->place, "%s", error->message);

    g_autoptr(GArray) lines = import_split_lines(place, bytes, JOIN_UNIT);
    unit_add_lines(unit, place, lines);
    return true;
}

/* `files` has a path for each name. The first that is found hides the others. */
static void find_drop_ins(GTree *files, const char *folder, const char *owner)
{
    g_autofree char *path = g_strdup_printf("%s/%s.d", folder, owner);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (*name != '.' && g_str_has_suffix(name, ".conf") && !g_tree_lookup(files, name))
            g_tree_insert(files, g_strdup(name), g_build_filename(path, name, NULL));
    }
}

/* For a-b@c.timer they are in a-b@c.timer.d, a-b@.timer.d and a-.timer.d. */
static void find_own_drop_ins(GTree *files, const char *folder, const char *name)
{
    g_autofree char *template = template_of(name);

    find_drop_ins(files, folder, name);
    find_drop_ins(files, folder, template);
    for (int length = (int)strcspn(name, "@"); length > 1; length--) {
        g_autofree char *prefix = g_strdup_printf("%.*s%s", length, name, strrchr(name, '.'));

        if (name[length - 1] == '-')
            find_drop_ins(files, folder, prefix);
    }
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

void search_add_drop_ins(UnitFile *unit, GStrv folders)
{
    g_autoptr(GTree) files = g_tree_new_full(compare_names, NULL, g_free, g_free);

    for (char **folder = folders; *folder; folder++)
        find_own_drop_ins(files, *folder, unit->name);
    for (char **folder = folders; *folder; folder++)
        find_drop_ins(files, *folder, strrchr(unit->name, '.') + 1);
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node))
        search_add_file(unit, g_tree_node_value(node));
}

bool search_is_enabled(GStrv folders, const char *name)
{
    for (; *folders; folders++) {
        g_autoptr(GDir) dir = g_dir_open(*folders, 0, NULL);

        for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
            g_autofree char *link = g_build_filename(*folders, entry, name, NULL);

            if (g_file_test(link, G_FILE_TEST_IS_SYMLINK | G_FILE_TEST_EXISTS))
                return true;
        }
    }
    return false;
}
