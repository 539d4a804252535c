-- Format 1 of a cluster, as write_sample in tests/cli/cluster-format.bats left it, with its times
-- set back so that they are past on any machine. It never changes.
SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.rota_now() RETURNS bigint
    LANGUAGE sql
    AS $$SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000$$;
CREATE TABLE public.rota_checkpoints (
    job text NOT NULL,
    scope text NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE public.rota_cluster (
    version integer NOT NULL,
    id bigint NOT NULL
);
CREATE TABLE public.rota_nodes (
    name text NOT NULL,
    member bigint NOT NULL,
    state text NOT NULL,
    home bigint,
    joined bigint NOT NULL,
    seen bigint NOT NULL,
    lease bigint NOT NULL,
    labels text NOT NULL,
    version text NOT NULL,
    file bigint NOT NULL,
    backend integer,
    connected timestamp with time zone
);
CREATE VIEW public.rota_members AS
 SELECT rota_nodes.name,
    rota_nodes.member,
    rota_nodes.state,
    rota_nodes.home,
    rota_nodes.joined,
    rota_nodes.seen,
    rota_nodes.lease,
    rota_nodes.labels,
    rota_nodes.version,
    rota_nodes.file,
    rota_nodes.backend,
    rota_nodes.connected
   FROM public.rota_nodes
  WHERE (rota_nodes.state = ANY (ARRAY['up'::text, 'stopping'::text]));
CREATE TABLE public.rota_queue (
    id bigint NOT NULL,
    job text NOT NULL,
    scope text NOT NULL,
    place bigint NOT NULL,
    takes_turn boolean NOT NULL,
    is_ready boolean NOT NULL,
    not_before bigint NOT NULL,
    expiration bigint NOT NULL,
    pool text,
    member bigint,
    fence bigint,
    node text,
    started bigint,
    verdict smallint NOT NULL,
    reason text,
    done bigint,
    total bigint,
    processes text,
    output bytea,
    output_end bigint,
    failed_job text,
    failed_run bigint,
    failed_status smallint,
    failed_message text,
    failed_output text
);
CREATE TABLE public.rota_runs (
    id bigint NOT NULL,
    job text NOT NULL,
    scope text NOT NULL,
    slot bigint,
    status smallint NOT NULL,
    cause smallint NOT NULL,
    attempt integer NOT NULL,
    resumes integer NOT NULL,
    due bigint,
    started bigint,
    finished bigint,
    count bigint NOT NULL,
    message text,
    node text,
    closed bigint,
    leftovers text,
    successor bigint,
    successor_delay bigint,
    output bytea,
    output_end bigint
)
WITH (fillfactor='80');
CREATE VIEW public.rota_history AS
 SELECT r.id,
    r.job,
    r.cause,
    r.attempt,
    r.resumes,
    r.due,
    r.finished,
    r.count,
    r.message,
    r.closed,
    r.successor,
    r.successor_delay,
        CASE
            WHEN (q.id IS NULL) THEN (r.status)::integer
            WHEN (q.member IN ( SELECT rota_members.member
               FROM public.rota_members)) THEN 0
            ELSE 5
        END AS status,
    COALESCE(r.started, q.started) AS started,
    COALESCE(r.node, q.node) AS node,
    COALESCE(r.output, q.output) AS output,
    COALESCE(r.output_end, q.output_end) AS output_end
   FROM (public.rota_runs r
     LEFT JOIN public.rota_queue q USING (id))
  WHERE ((r.closed IS NOT NULL) OR (q.member IS NOT NULL));
CREATE TABLE public.rota_jobs (
    name text NOT NULL,
    scope text NOT NULL,
    file bigint,
    next bigint,
    schedule_digest bigint,
    cursor bigint,
    newest_slot bigint,
    every bigint,
    last_tick bigint,
    started_stamp bigint,
    succeeded_stamp bigint,
    last_success bigint,
    paused boolean,
    disabled boolean,
    failing boolean,
    retired boolean DEFAULT true NOT NULL,
    is_behind boolean,
    skipped_run bigint DEFAULT 0 NOT NULL,
    skipped_due bigint,
    skipped_count bigint,
    checkpoint_run bigint,
    checkpoint_digest bigint,
    checkpoint_holder bigint,
    kept bigint DEFAULT 0 NOT NULL,
    last_run bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.rota_listings (
    job text NOT NULL,
    node text NOT NULL,
    takes boolean NOT NULL,
    pool text,
    boot bigint DEFAULT 0 NOT NULL,
    startup bigint
);
CREATE SEQUENCE public.rota_run_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE SEQUENCE public.rota_stamps
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
INSERT INTO public.rota_checkpoints VALUES ('work', '', '\x01');
INSERT INTO public.rota_cluster VALUES (1, 766974767057980928);
INSERT INTO public.rota_jobs VALUES ('said', '', -5807192746969887268, NULL, -6284781860667377211, 1698274696744024000, -9223372036854775808, 0, 1698274696745000000, 11, 12, 1698274696879062564, false, false, false, false, false, 0, NULL, NULL, NULL, NULL, 0, 1, 1);
INSERT INTO public.rota_jobs VALUES ('paused', '', -5807192746969887268, NULL, -6284781860667377211, 1698274696744024000, -9223372036854775808, 3153600000000000000, 1698274696745000000, 3, 0, 0, true, false, false, false, false, 0, NULL, NULL, NULL, NULL, 0, 0, 0);
INSERT INTO public.rota_jobs VALUES ('retried', '', -5807192746969887268, NULL, -6284781860667377211, 1698274696744024000, -9223372036854775808, 0, 1698274696745000000, 17, 0, 0, false, false, false, false, false, 0, NULL, NULL, NULL, NULL, 0, 1, 2);
INSERT INTO public.rota_jobs VALUES ('work', '', -5807192746969887268, NULL, -6284781860667377211, 1698274696744024000, -9223372036854775808, 0, 1698274696745000000, 21, 0, 0, false, false, false, false, false, 0, NULL, NULL, 4, -367769001313841378, 0, 1, 4);
INSERT INTO public.rota_listings VALUES ('said', 'old', true, NULL, 0, NULL);
INSERT INTO public.rota_listings VALUES ('paused', 'old', true, NULL, 0, NULL);
INSERT INTO public.rota_listings VALUES ('work', 'old', true, NULL, 0, NULL);
INSERT INTO public.rota_listings VALUES ('retried', 'old', true, NULL, 0, NULL);
INSERT INTO public.rota_nodes VALUES ('old', 1, 'stopped', 7856967774367991700, 1698274696734934000, 1698274697148917000, 60000000000, '', '0.1.0', -5807192746969887268, 4205, '2023-10-25 22:58:57.132545+00');
INSERT INTO public.rota_queue VALUES (3, 'retried', '', 2, false, true, 4851874697007198000, 4851874702007198000, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.rota_queue VALUES (5, 'work', '', 4, false, true, 1698274697134661000, 1698274702134661000, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.rota_runs VALUES (1, 'said', '', NULL, 1, 5, 1, 0, 1698274696857147000, 1698274696876371998, 1698274696879062564, 1, NULL, 'old', 1698274696880907000, NULL, 0, 0, '\x68656c6c6f0a657869742073746174757320300a', 20);
INSERT INTO public.rota_runs VALUES (3, 'retried', '', NULL, 0, 8, 2, 0, 1698274696990787000, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.rota_runs VALUES (2, 'retried', '', NULL, 2, 5, 1, 0, 1698274696990787000, 1698274697002005570, 1698274697004779278, 1, 'exit status 3', 'old', 1698274697007198000, NULL, 3, 3153600000000000000, NULL, 0);
INSERT INTO public.rota_runs VALUES (5, 'work', '', NULL, 0, 9, 2, 1, 1698274697053950000, NULL, NULL, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.rota_runs VALUES (4, 'work', '', NULL, 5, 5, 1, 0, 1698274697053950000, 1698274697065975069, 1698274697132430734, 1, 'the daemon stopped', 'old', 1698274697134661000, NULL, 5, 0, '\x7265616368656420310a', 10);
SELECT pg_catalog.setval('public.rota_run_ids', 5, true);
SELECT pg_catalog.setval('public.rota_stamps', 21, true);
ALTER TABLE ONLY public.rota_checkpoints
    ADD CONSTRAINT rota_checkpoints_pkey PRIMARY KEY (job, scope);
ALTER TABLE ONLY public.rota_jobs
    ADD CONSTRAINT rota_jobs_pkey PRIMARY KEY (name, scope);
ALTER TABLE ONLY public.rota_listings
    ADD CONSTRAINT rota_listings_pkey PRIMARY KEY (job, node);
ALTER TABLE ONLY public.rota_nodes
    ADD CONSTRAINT rota_nodes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.rota_queue
    ADD CONSTRAINT rota_queue_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.rota_runs
    ADD CONSTRAINT rota_runs_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX rota_claims ON public.rota_runs USING btree (job, scope, slot) WHERE (slot IS NOT NULL);
CREATE INDEX rota_lost_runs ON public.rota_runs USING btree (node) WHERE (leftovers IS NOT NULL);
CREATE INDEX rota_queue_by_job ON public.rota_queue USING btree (job, scope);
CREATE INDEX rota_runs_by_job ON public.rota_runs USING btree (job, id);
