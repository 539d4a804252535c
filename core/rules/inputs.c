/* Works out the values that a run gets from the runs above it in its round. */

#include <inttypes.h>

#include "model/params.h"
#include "rules/rules.h"

/* A run that followed no other, of which others came. */
typedef struct {
    int64_t id;
    RotaInstant due;
} Origin;

/* Zero for NULL. */
static Origin origin_parse(const char *text)
{
    Origin origin = { 0 };
    char *rest;

    if (text) {
        origin.id = g_ascii_strtoll(text, &rest, 10);
        origin.due = g_ascii_strtoll(rest, NULL, 10);
    }
    return origin;
}

/* The newest origins that a round's runs have. Those for different slots are kept apart. */
typedef struct {
    GHashTable *ids; /* by origin_key() */
    bool is_unslotted;
} NewestOrigins;

static char *origin_key(const NewestOrigins *newest, const char *job, RotaInstant due)
{
    return g_strdup_printf("%" PRId64 " %s", newest->is_unslotted ? 0 : due, job);
}

static int64_t find_newest(const NewestOrigins *newest, const char *job, RotaInstant due)
{
    g_autofree char *key = origin_key(newest, job, due);
    const int64_t *id = g_hash_table_lookup(newest->ids, key);

    return id ? *id : 0;
}

static void add_origin(NewestOrigins *newest, const char *job, Origin origin)
{
    if (origin.id > find_newest(newest, job, origin.due))
        g_hash_table_insert(newest->ids, origin_key(newest, job, origin.due),
                            g_memdup2(&origin.id, sizeof origin.id));
}

static void add_origins(NewestOrigins *newest, const RotaRecord *run)
{
    if (!record_follows(run))
        add_origin(newest, run->job, (Origin){ run->id, run->due });
    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        const char *job = value_name_after(pair[0], VALUE_ORIGIN);

        if (job)
            add_origin(newest, job, origin_parse(pair[1]));
    }
}

static int64_t find_last_origin(const RotaRecord *run)
{
    int64_t last = record_follows(run) ? 0 : run->id;

    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        int64_t id = g_str_has_prefix(pair[0], VALUE_ORIGIN) ? origin_parse(pair[1]).id : 0;

        last = MAX(last, id);
    }
    return last;
}

/* Of a job that is none of its origins, a run comes of no rerun later than its last origin. */
static bool is_outdated(const NewestOrigins *newest, const JobSpec *leader, const RotaRecord *run)
{
    g_autofree const char **above = chain_list_jobs(leader, CHAIN_ABOVE);
    int64_t last_origin = find_last_origin(run);

    for (const char **job = above; *job; job++) {
        Origin had = origin_parse(values_get_in(run->values, VALUE_ORIGIN, *job));

        if (!had.id)
            had = (Origin){ last_origin, run->due };
        if (had.id < find_newest(newest, *job, had.due))
            return true;
    }
    return false;
}

GHashTable *inputs_find_outdated(const JobSpec *job, const GPtrArray *runs, bool is_unslotted)
{
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) by_job = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *outdated = g_hash_table_new(g_str_hash, g_str_equal);
    NewestOrigins newest = { ids, is_unslotted };

    for (unsigned i = 0; i < runs->len && runs->len > 1; i++) {
        RotaRecord *run = runs->pdata[i];

        add_origins(&newest, run);
        g_hash_table_insert(by_job, (gpointer)run->job, run);
    }
    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *leader = job->when.after.items[i];
        const RotaRecord *run = g_hash_table_lookup(by_job, leader->name);

        /* One from format 1 has no id, and nothing is known of its origins. */
        if (run && run->id && is_outdated(&newest, leader, run))
            g_hash_table_add(outdated, (gpointer)leader->name);
    }
    return outdated;
}

/* All that the runs above have to give, before it is known what the follower takes. */
typedef struct {
    ValuesBuilder *values;
    GHashTable *givers; /* from the name of each param to the job that gave it */
} Offer;

static void offer_param(Offer *offer, const char *giver, const char *name, const char *text)
{
    const char *earlier = g_tree_lookup(offer->values, name);
    const char *param = value_name_after(name, VALUE_PARAM);

    if (!earlier) {
        values_builder_set(offer->values, "", name, text);
        g_hash_table_insert(offer->givers, (gpointer)name, (gpointer)giver);
    } else if (!g_str_equal(earlier, text)) {
        g_autofree char *conflict = g_strdup_printf(
            "%s has \"%s\", and %s has \"%s\"",
            (const char *)g_hash_table_lookup(offer->givers, name), earlier, giver, text);
        values_builder_set(offer->values, VALUE_CONFLICT, param, conflict);
    }
}

static void offer_inherited(Offer *offer, const RotaRecord *run)
{
    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        const char *passed = value_name_after(pair[0], VALUE_ABOVE);
        const char *name = passed ? passed : pair[0];

        if (g_str_has_prefix(name, VALUE_PARAM))
            offer_param(offer, run->job, name, pair[1]);
        else if (g_str_has_prefix(name, VALUE_RESULT) || g_str_has_prefix(name, VALUE_CONFLICT) ||
                 (g_str_has_prefix(name, VALUE_ORIGIN) &&
                  origin_parse(pair[1]).id > origin_parse(g_tree_lookup(offer->values, name)).id))
            values_builder_set(offer->values, "", name, pair[1]);
    }
}

/* A plugin cannot say beforehand what it will ask for, so it gets all of its leaders' results. */
static void offer_own(Offer *offer, const JobSpec *job, const RotaRecord *run,
                      ValuesBuilder *values)
{
    g_autofree char *prefix = g_strconcat(VALUE_RESULT, run->job, ".", NULL);
    g_autofree char *origin = g_strdup_printf("%" PRId64 " %" PRId64, run->id, run->due);

    for (const char *const *pair = values_pairs(run->results); *pair; pair += 2) {
        values_builder_set(offer->values, prefix, pair[0], pair[1]);
        if (!g_str_equal(job->plugin->name, "exec"))
            values_builder_set(values, prefix, pair[0], pair[1]);
    }
    if (run->id && !record_follows(run))
        values_builder_set(offer->values, VALUE_ORIGIN, run->job, origin);
}

static bool takes(const JobSpec *job, const char *name)
{
    const char *param = value_name_after(name, VALUE_PARAM);

    return param ? params_find(job, param) != NULL
                 : job->inputs && g_strv_contains(job->inputs->results, name);
}

/* What a job has to take in order to get that value. A conflict goes with its param, and a file's
 * version with its path. The caller frees the result. */
static char *find_subject(const JobSpec *job, const char *name)
{
    const char *disputed = value_name_after(name, VALUE_CONFLICT);

    if (disputed)
        return g_strconcat(VALUE_PARAM, disputed, NULL);
    return g_strdup(g_str_equal(name, VALUE_FILE_VERSION) && !takes(job, name) ? VALUE_FILE_PATH
                                                                               : name);
}

/* The job takes what it declares or names, and passes on what a deeper follower does. */
static void take(const JobSpec *job, const char *name, const char *text, ValuesBuilder *values)
{
    g_autofree char *subject = find_subject(job, name);

    if (g_str_has_prefix(name, VALUE_ORIGIN) || takes(job, subject))
        values_builder_set(values, "", name, text);
    else if (GPOINTER_TO_UINT(g_hash_table_lookup(job->chain.readers, subject)) > job->chain.depth)
        values_builder_set(values, VALUE_ABOVE, name, text);
}

void inputs_inherit(const JobSpec *job, const GPtrArray *runs, ValuesBuilder *values)
{
    Offer offer = { values_builder_new(), g_hash_table_new(g_str_hash, g_str_equal) };
    g_autoptr(GString) ids = g_string_new(NULL);

    for (unsigned i = 0; i < runs->len; i++)
        offer_inherited(&offer, runs->pdata[i]);
    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        offer_own(&offer, job, run, values);
        if (run->id)
            g_string_append_printf(ids, "%s%" PRId64, ids->len ? " " : "", run->id);
    }
    for (GTreeNode *node = g_tree_node_first(offer.values); node; node = g_tree_node_next(node))
        take(job, g_tree_node_key(node), g_tree_node_value(node), values);
    if (ids->len)
        values_builder_set(values, "", VALUE_LEADERS, ids->str);
    g_tree_unref(offer.values);
    g_hash_table_unref(offer.givers);
}
