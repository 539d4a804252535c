/* Keeps names and their texts in one counted list. */

#include "model/values.h"

#include "lib/base/json.h"

struct Values {
    GStrv pairs;
    char *json; /* made once, for it is written each time that its run changes */
};

Values *values_new(const char *const *pairs)
{
    Values *values = g_atomic_rc_box_new(Values);
    Json *json = json_begin();

    for (const char *const *pair = pairs; *pair; pair += 2)
        json_put_text(json, pair[0], pair[1]);
    *values = (Values){ g_strdupv((char **)pairs), json_finish(json) };
    return values;
}

Values *values_from_json(const char *json)
{
    g_autofree char *valid = g_utf8_make_valid(json, -1);
    g_autoptr(json_t) object = json_parse_object(valid, NULL);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *text = json_string_value(json_object_iter_value(at));

        if (!text)
            return NULL;
        g_ptr_array_add(pairs, (gpointer)json_object_iter_key(at));
        g_ptr_array_add(pairs, (gpointer)text);
    }
    g_ptr_array_add(pairs, NULL);
    return object ? values_new((const char *const *)pairs->pdata) : NULL;
}

const char *values_json(const Values *values)
{
    return values ? values->json : NULL;
}

Values *values_ref(Values *values)
{
    return values ? g_atomic_rc_box_acquire(values) : NULL;
}

static void clear(gpointer values)
{
    g_strfreev(((Values *)values)->pairs);
    g_free(((Values *)values)->json);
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
