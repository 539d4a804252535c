/* Keeps names and their texts in one counted list. */

#include "model/values.h"

struct Values {
    GStrv pairs;
};

Values *values_new(const char *const *pairs)
{
    Values *values = g_atomic_rc_box_new(Values);

    values->pairs = g_strdupv((char **)pairs);
    return values;
}

Values *values_ref(Values *values)
{
    return values ? g_atomic_rc_box_acquire(values) : NULL;
}

static void clear(gpointer values)
{
    g_strfreev(((Values *)values)->pairs);
}

void values_unref(Values *values)
{
    if (values)
        g_atomic_rc_box_release_full(values, clear);
}

const char *const *values_pairs(const Values *values)
{
    static const char *const none[] = { NULL };

    return values ? (const char *const *)values->pairs : none;
}

const char *values_get(const Values *values, const char *name)
{
    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        if (g_str_equal(pair[0], name))
            return pair[1];
    }
    return NULL;
}
