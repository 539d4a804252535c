/* Keeps a node in its cluster, and leads each exchange through its parts. */

#include "store/postgres/session.h"

#include "base/log.h"
#include "base/time.h"
#include "store/postgres/schema.h"

void session_connect(Session *session)
{
    Connection *connection = &session->connection;

    if (!connection_open(connection))
        return;

    /* A node that freezes in a transaction holds the others up for no longer than this. */
    RotaDuration longest_silence = CLAMP(session->cluster.lease / 4, ROTA_SECOND, 5 * ROTA_SECOND);
    TELL(connection, "SELECT set_config('idle_in_transaction_session_timeout', $1, false)",
         NUMBER(longest_silence / ROTA_MILLISECOND));

    uint64_t id = schema_prepare(connection, &session->is_unfit);
    connection_run(connection, "LISTEN rota");
    if (!connection->failure)
        session->id = id;
    session->connected = rota_clock_uptime();
    session->owes_holdings = true;
}

/* A daemon that comes back to its folder before its lease is over goes on as the same member, and
 * so finds the runs that it left. Any other has to wait until the name is free. */
static void join(Session *session, const Config *config)
{
    g_autofree char *labels = g_strjoinv(",", session->labels);
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer =
        ASK(&session->connection,
            "INSERT INTO rota_nodes AS n (name, member, state, home, joined, "
            "seen, lease, labels,"
            "  version, file)"
            " VALUES ($1, nextval('rota_stamps'), 'up', nullif($2::bigint, 0), "
            "rota_now(),"
            "  rota_now(), $3, $4, $5, $6)"
            " ON CONFLICT (name) DO UPDATE " SET_FROM(
                "excluded", "state, home, joined, seen, lease, labels, version, "
                            "file") ", member = CASE WHEN n.home = excluded.home "
                                    "AND n.state IN ('up', 'stopping')"
                                    "  THEN n.member ELSE excluded.member END"
                                    " WHERE n.home = excluded.home OR n.state IN "
                                    "('stopped', 'lost')"
                                    "  OR n.seen + n.lease < excluded.seen"
                                    " RETURNING member",
            session->node, NUMBER(session->home), NUMBER(session->cluster.lease), labels,
            PACKAGE_VERSION, NUMBER(config->digest));

    if (!answer_next(&answer)) {
        connection_fail(&session->connection,
                        "another node is named \"%s\"; give each its own --node, or wait until the "
                        "other's lease is over",
                        session->node);
        return;
    }
    session->member = answer_number(&answer);
    session->is_stopping = false;
    session->owes_holdings = true;
    g_clear_pointer(&session->adopted, config_unref);
    lease_hold(session->lease, session->member, asked);
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "joined the cluster as node %s", session->node);
}

RotaInstant session_read_clock(Session *session, Exchange *exchange)
{
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer = connection_ask(&session->connection, "SELECT rota_now()", NULL, 0);
    RotaUptime answered = rota_clock_uptime();

    if (!answer_next(&answer))
        return 0;

    RotaInstant now = answer_number(&answer);
    exchange->least_offset = now - answered;
    exchange->most_offset = now - asked;
    return now;
}

void session_lose_membership(Session *session)
{
    rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                   "this node's lease ran out, and the others have given it up");
    session->member = 0;
    lease_hold(session->lease, 0, 0);
}

/* Says how this node is, and which of the server's processes is serving it. */
static void check_in(Session *session, const Exchange *exchange)
{
    g_auto(Answer) answer = ASK(&session->connection,
                                "UPDATE rota_members SET state = $2, file = $3, connected = now(),"
                                " backend = pg_backend_pid() WHERE member = $1 RETURNING member",
                                NUMBER(session->member), exchange->is_stopping ? "stopping" : "up",
                                NUMBER(exchange->config->digest));

    if (answer_next(&answer))
        session->is_stopping = exchange->is_stopping;
    else if (!session->connection.failure)
        session_lose_membership(session);
}

static void add_holdings(Answer *answer, Exchange *exchange)
{
    while (answer_next(answer)) {
        Holding holding = { .run = answer_number(answer) };

        holding.job = g_strdup(answer_text(answer));
        holding.fence = answer_number(answer);
        holding.verdict = (RotaStatus)answer_number(answer);
        holding.reason = g_strdup(answer_text(answer));
        g_array_append_val(exchange->holdings, holding);
    }
}

/* Once in a daemon's life, they include the runs that this node lost before: processes of theirs
 * may be left. */
static void read_holdings(Session *session, Exchange *exchange)
{
    g_auto(Answer) answer =
        ASK(&session->connection,
            "WITH lost AS (UPDATE rota_runs SET is_lost = NULL WHERE $3 AND is_lost AND node = $4"
            "  RETURNING id, job)"
            " SELECT id, job, fence, verdict, reason FROM rota_queue"
            "  WHERE member = $1 AND ($2 OR verdict <> 0)"
            " UNION ALL SELECT id, job, 0, 0, NULL FROM lost"
            " UNION ALL SELECT id, job, 0, 0, NULL FROM rota_queue"
            "  WHERE $3 AND node = $4 AND member <> $1",
            NUMBER(session->member), TRUTH(session->owes_holdings),
            TRUTH(!session->has_ever_joined), session->node);

    if (session->connection.failure)
        return;
    add_holdings(&answer, exchange);
    exchange->has_all_holdings = session->owes_holdings;
    session->owes_holdings = false;
    session->has_ever_joined = true;
}

static void arrive(Session *session, Exchange *exchange)
{
    session_connect(session);
    if (!session->member && !session->connection.failure)
        join(session, exchange->config);

    bool is_new_file = session->adopted != exchange->config;
    bool has_lost_lease = lease_renewed(session->lease) == 0;
    if (session_can_go_on(session) && (session->owes_holdings || is_new_file || has_lost_lease ||
                                       session->is_stopping != exchange->is_stopping))
        check_in(session, exchange);
    if (session_can_go_on(session) && is_new_file)
        session_adopt(session, exchange);
}

void session_exchange(Session *session, Exchange *exchange)
{
    g_autoptr(GPtrArray) bereaved = NULL;

    arrive(session, exchange);
    if (session_can_go_on(session) && exchange->wants_upkeep) {
        session_read_clock(session, exchange);
        bereaved = session_find_bereaved(session);
    }
    if (session_can_go_on(session))
        session_decide(session, exchange, bereaved);
    if (session_can_go_on(session) && (exchange->has_runs || session->owes_holdings))
        read_holdings(session, exchange);
    if (session_can_go_on(session) && exchange->room > 0)
        session_take(session, exchange);
    if (session_can_go_on(session) && exchange->wants_upkeep)
        session_tidy(session, exchange);

    exchange->member = session->member;
    exchange->has_more |= !session->member || session->adopted != exchange->config;
}

void session_leave(Session *session)
{
    session->connection.patience = 2 * ROTA_SECOND;
    TELL(&session->connection,
         "UPDATE rota_members SET state = 'stopped', seen = rota_now() WHERE member = $1",
         NUMBER(session->member));
}
