/* Keeps a node connected to the database, and in its cluster. */

#include "cluster/session.h"

#include "lib/base/log.h"

enum { MAX_TIMEOUT_FACTOR = 16 };

Session *session_new(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                     DbConnection *db)
{
    Session *session = g_new(Session, 1);

    *session = (Session){
        .scheduler = scheduler,
        .db = db,
        .boot = setup->boot,
        .served = page_served(setup->page),
        .timeout_factor = 1,
        .node = { .name = g_strdup(setup->node),
                  .labels = g_strdupv((char **)setup->labels),
                  .lease = setup->cluster.lease,
                  .home = home },
        .unadopted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .locked.by_name = g_hash_table_new(g_str_hash, g_str_equal),
    };
    session->lease = lease_new(scheduler, session->node.name, session->node.lease, setup->page);
    return session;
}

void session_free(Session *session)
{
    lease_free(session->lease);
    g_clear_pointer(&session->adopted, config_unref);
    g_hash_table_unref(session->unadopted);
    g_hash_table_unref(session->locked.by_name);
    g_strfreev(session->locked.wanted);
    g_strfreev(session->locked.published);
    g_strfreev(session->node.labels);
    g_free(session->node.name);
    g_free(session);
}

/* A node that freezes in a transaction holds the others up for no longer than `idle`. */
static void set_timeouts(Session *session)
{
    RotaDuration statement = CLAMP(session->node.lease, 10 * ROTA_SECOND, 30 * ROTA_SECOND);
    RotaDuration idle = CLAMP(session->node.lease / 4, ROTA_SECOND, 5 * ROTA_SECOND);

    db_set_timeouts(session->db, session->timeout_factor * statement,
                    session->timeout_factor * idle);
}

/* Work that is too much for the timeouts would otherwise fail in the same way for ever. */
void session_review_timeouts(Session *session)
{
    if (db_failure(session->db)) {
        session->timeout_factor = MIN(2 * session->timeout_factor, MAX_TIMEOUT_FACTOR);
    } else if (session->timeout_factor > 1) {
        session->timeout_factor = 1;
        set_timeouts(session);
    }
}

void session_connect(Session *session)
{
    if (!db_open(session->db))
        return;
    set_timeouts(session);

    uint64_t id = db_prepare(session->db, &session->is_unfit);
    if (!db_failure(session->db))
        session->id = id;
    session->owes_assignments = true;
}

void session_join(Session *session, const Config *config)
{
    NodeRow *node = &session->node;
    RotaUptime asked = session_uptime(session);

    node->incarnation = db_join(session->db, node, config->digest, !session->has_ever_joined);
    if (!node->incarnation) {
        db_fail(session->db,
                "another node is named \"%s\"; give each its own --node, or wait until the "
                "other's lease is over",
                node->name);
        return;
    }
    session->is_stopping = false;
    session->owes_assignments = true;
    g_clear_pointer(&session->adopted, config_unref);
    lease_hold(session->lease, node->incarnation, asked);
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "joined the cluster as node %s", node->name);
}

void session_check_in(Session *session, const Exchange *exchange)
{
    if (db_check_in(session->db, &session->node, exchange->config->digest, exchange->is_stopping))
        session->is_stopping = exchange->is_stopping;
    else if (!db_failure(session->db))
        session_lose_lease(session);
}

void session_lose_lease(Session *session)
{
    rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                   "this node's lease ran out, and the others have given it up");
    session->node.incarnation = 0;
    lease_hold(session->lease, 0, 0);
}

void session_compare_clocks(Session *session, Exchange *exchange, RotaInstant now, RotaUptime asked)
{
    if (db_failure(session->db))
        return;
    exchange->clock_went_back |= now - asked + ROTA_SECOND < exchange->least_offset;
    exchange->least_offset = now - session_uptime(session);
    exchange->most_offset = now - asked;
}

RotaInstant session_read_clock(Session *session, Exchange *exchange)
{
    RotaUptime asked = session_uptime(session);
    RotaInstant now = db_now(session->db);

    session_compare_clocks(session, exchange, now, asked);
    return now;
}
