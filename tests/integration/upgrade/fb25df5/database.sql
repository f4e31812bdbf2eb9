-- Dumped at 2026-12-29 08:54:23.474481+00
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS pg_trgm WITH SCHEMA public;
CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    person_id uuid,
    token_id uuid,
    request_id text,
    action text NOT NULL,
    outcome text NOT NULL,
    cluster text,
    team text COLLATE pg_catalog."C",
    object text NOT NULL,
    topic_id uuid,
    change_id bigint,
    detail text NOT NULL,
    before jsonb,
    after jsonb,
    CONSTRAINT audit_outcome_check CHECK ((outcome = ANY (ARRAY['done'::text, 'refused'::text])))
);
ALTER TABLE public.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.changes (
    id bigint NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    topic_id uuid,
    work jsonb NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    sent boolean DEFAULT false NOT NULL,
    refusal jsonb,
    progress jsonb,
    not_before timestamp with time zone DEFAULT now() NOT NULL,
    settled_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT changes_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'done'::text, 'refused'::text])))
);
ALTER TABLE public.changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.clusters (
    name text NOT NULL COLLATE pg_catalog."C",
    facts jsonb DEFAULT '{}'::jsonb NOT NULL,
    error text,
    scanned_at timestamp with time zone,
    activity_at timestamp with time zone,
    writing_until timestamp with time zone,
    repair_paused boolean DEFAULT false NOT NULL
);
CREATE TABLE public.credentials (
    cluster text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    user_id uuid NOT NULL,
    password text NOT NULL,
    retiring boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    CONSTRAINT credentials_password_check CHECK ((password = ANY (ARRAY['unset'::text, 'set'::text, 'elsewhere'::text])))
);
CREATE TABLE public.grant_rules (
    grant_id uuid NOT NULL,
    resource text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL,
    operation text NOT NULL,
    permission text NOT NULL,
    host text NOT NULL
);
CREATE TABLE public.grants (
    id uuid NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    user_id uuid NOT NULL,
    topic_id uuid,
    spec jsonb NOT NULL,
    status text NOT NULL,
    expires_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    source_id uuid,
    CONSTRAINT grants_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'active'::text, 'revoking'::text])))
);
CREATE TABLE public.topics (
    id uuid NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    collision_key text GENERATED ALWAYS AS (replace(name, '.'::text, '_'::text)) STORED COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    description text DEFAULT ''::text NOT NULL,
    organisation text,
    partitions integer NOT NULL,
    replication_factor integer NOT NULL,
    configs jsonb NOT NULL,
    kafka_id text,
    purge_at timestamp with time zone,
    by_application boolean DEFAULT false NOT NULL,
    version bigint DEFAULT 1 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    source_id uuid,
    CONSTRAINT topics_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'active'::text, 'quarantined'::text, 'deleting'::text])))
);
CREATE VIEW public.desired_acls AS
 SELECT c.cluster,
    c.principal,
    r.resource,
    r.name,
    r.pattern,
    r.operation,
    r.permission,
    r.host
   FROM ((public.grants g
     JOIN public.grant_rules r ON ((r.grant_id = g.id)))
     JOIN public.credentials c ON ((c.user_id = g.user_id)))
  WHERE ((g.status <> 'revoking'::text) AND (NOT c.retiring) AND (NOT (EXISTS ( SELECT
           FROM public.topics t
          WHERE ((t.status = 'pending'::text) AND ((t.cluster = g.cluster) AND (t.name = r.name) AND ('topic'::text = r.resource) AND ('literal'::text = r.pattern)))))))
UNION ALL
 SELECT t.cluster,
    'User:*'::text AS principal,
    'topic'::text AS resource,
    t.name,
    'literal'::text AS pattern,
    operation.operation,
    'deny'::text AS permission,
    '*'::text AS host
   FROM public.topics t,
    unnest(ARRAY['read'::text, 'write'::text]) operation(operation)
  WHERE (t.purge_at IS NOT NULL);
CREATE TABLE public.device_logins (
    device_hash bytea NOT NULL,
    code_hash bytea NOT NULL,
    name text NOT NULL,
    read_only boolean NOT NULL,
    poll_interval integer NOT NULL,
    polled_at timestamp with time zone,
    person_id uuid,
    allowed boolean,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.drift (
    id bigint NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    team text COLLATE pg_catalog."C",
    topic_id uuid,
    finding jsonb NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.drift ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.drift_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.heartbeats (
    cluster text NOT NULL COLLATE pg_catalog."C",
    written_by text DEFAULT ((pg_current_xact_id())::xid)::text NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.kafka_users (
    id uuid NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    team text COLLATE pg_catalog."C",
    organisation text,
    quota jsonb DEFAULT '{}'::jsonb NOT NULL,
    deleting boolean DEFAULT false NOT NULL,
    generation integer DEFAULT 1 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    source_id uuid
);
CREATE TABLE public.managed_acls (
    cluster text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL,
    operation text NOT NULL,
    permission text NOT NULL,
    host text NOT NULL,
    removed_at timestamp with time zone
);
CREATE TABLE public.observed_topics (
    cluster text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    collision_key text GENERATED ALWAYS AS (replace(name, '.'::text, '_'::text)) STORED COLLATE pg_catalog."C",
    live jsonb NOT NULL,
    activity jsonb,
    bytes bigint,
    written_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.reservations (
    cluster text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL,
    pattern text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    is_namespace boolean DEFAULT false NOT NULL,
    released_at timestamp with time zone
);
CREATE VIEW public.measured_topics AS
 SELECT o.cluster,
    o.name AS topic,
    COALESCE(t.team, ''::text) AS team,
    (o.live ->> 'id'::text) AS kafka_id,
    jsonb_array_length((o.live -> 'partitions'::text)) AS partitions,
    COALESCE(o.bytes, (0)::bigint) AS bytes,
    o.activity,
    o.written_at,
    COALESCE(( SELECT max(r.name) AS max
           FROM public.reservations r
          WHERE (r.is_namespace AND (r.cluster = o.cluster) AND starts_with(o.name, r.name))), ''::text) AS namespace
   FROM (public.observed_topics o
     LEFT JOIN public.topics t USING (cluster, name));
CREATE TABLE public.notification_targets (
    id uuid NOT NULL,
    channel text NOT NULL,
    label text NOT NULL,
    address text NOT NULL,
    signing_secret text,
    audience text NOT NULL,
    team text COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    tried_at timestamp with time zone,
    error text,
    CONSTRAINT notification_targets_audience_check CHECK ((audience = ANY (ARRAY['team'::text, 'admins'::text, 'everything'::text]))),
    CONSTRAINT notification_targets_channel_check CHECK ((channel = ANY (ARRAY['webhook'::text, 'email'::text]))),
    CONSTRAINT notification_targets_check CHECK (((team IS NOT NULL) = (audience = 'team'::text)))
);
CREATE TABLE public.observed_acls (
    cluster text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    resource text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL,
    operation text NOT NULL,
    permission text NOT NULL,
    host text NOT NULL
);
CREATE TABLE public.observed_names (
    cluster text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT observed_names_kind_check CHECK ((kind = ANY (ARRAY['group'::text, 'user'::text])))
);
CREATE TABLE public.outbox (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    target_id uuid NOT NULL,
    kind text NOT NULL,
    cluster text NOT NULL,
    teams text[] NOT NULL,
    text text NOT NULL,
    path text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE public.people (
    id uuid NOT NULL,
    issuer text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    email text,
    groups jsonb NOT NULL,
    signed_in_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.requests (
    id bigint NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    team text COLLATE pg_catalog."C",
    title text NOT NULL,
    reason text NOT NULL,
    action jsonb NOT NULL,
    plan jsonb NOT NULL,
    approvals jsonb NOT NULL,
    requester text NOT NULL,
    person_id uuid,
    token_id uuid,
    state text DEFAULT 'open'::text NOT NULL,
    note text DEFAULT ''::text NOT NULL,
    change_ids bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT requests_state_check CHECK ((state = ANY (ARRAY['open'::text, 'approved'::text, 'declined'::text, 'withdrawn'::text, 'failed'::text])))
);
ALTER TABLE public.requests ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.sessions (
    id_hash bytea NOT NULL,
    person_id uuid NOT NULL,
    csrf text NOT NULL,
    id_token text NOT NULL,
    flash jsonb,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.sign_in_attempts (
    state_hash bytea NOT NULL,
    browser_hash bytea NOT NULL,
    nonce text NOT NULL,
    verifier text NOT NULL,
    return_to text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.sources (
    id uuid NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    team text COLLATE pg_catalog."C",
    name text NOT NULL,
    link text
);
CREATE TABLE public.team_limits (
    cluster text NOT NULL COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    limits jsonb NOT NULL
);
CREATE TABLE public.team_members (
    team text NOT NULL COLLATE pg_catalog."C",
    person_id uuid NOT NULL,
    owner boolean NOT NULL
);
CREATE TABLE public.teams (
    name text NOT NULL COLLATE pg_catalog."C",
    in_config boolean DEFAULT false NOT NULL,
    by_admin boolean DEFAULT false NOT NULL,
    admitted boolean GENERATED ALWAYS AS ((in_config OR by_admin)) STORED
);
CREATE TABLE public.tokens (
    id uuid NOT NULL,
    secret_hash bytea NOT NULL,
    name text NOT NULL,
    team text COLLATE pg_catalog."C",
    read_only boolean NOT NULL,
    created_by text NOT NULL,
    person_id uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    used_at timestamp with time zone,
    revoked_at timestamp with time zone,
    personal boolean DEFAULT false NOT NULL,
    trust_id uuid,
    CONSTRAINT tokens_check CHECK (((NOT personal) OR ((person_id IS NOT NULL) AND (team IS NULL)))),
    CONSTRAINT tokens_check1 CHECK (((trust_id IS NULL) OR (team IS NOT NULL)))
);
CREATE TABLE public.trusts (
    id uuid NOT NULL,
    team text NOT NULL COLLATE pg_catalog."C",
    platform text NOT NULL,
    issuer text NOT NULL,
    project_id text NOT NULL,
    project text NOT NULL,
    git_ref text,
    environment text,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    used_at timestamp with time zone,
    CONSTRAINT trusts_platform_check CHECK ((platform = ANY (ARRAY['github'::text, 'gitlab'::text])))
);
CREATE TABLE public.usage_clocks (
    cluster text NOT NULL COLLATE pg_catalog."C",
    sampled_at timestamp with time zone NOT NULL,
    traffic_at timestamp with time zone NOT NULL
);
CREATE TABLE public.usage_days (
    day date NOT NULL,
    cluster text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL COLLATE pg_catalog."C",
    team text NOT NULL COLLATE pg_catalog."C",
    namespace text NOT NULL COLLATE pg_catalog."C",
    byte_seconds double precision NOT NULL,
    partition_seconds double precision NOT NULL,
    messages_in bigint NOT NULL,
    messages_out bigint NOT NULL,
    bytes_in bigint NOT NULL,
    bytes_out bigint NOT NULL,
    estimated boolean NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE public.usage_meters (
    cluster text NOT NULL COLLATE pg_catalog."C",
    topic text NOT NULL COLLATE pg_catalog."C",
    reading jsonb NOT NULL,
    read_at timestamp with time zone NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES
	(1, 'people', '2026-12-29 08:53:37.911608+00', true, '\xe021158d505eadcf3b3efad78d0671cefe73d3fff6ab19fa0d0391d090de24cba27b5459ca55fbcdc692acf2d51f5285', 39782646),
	(2, 'clusters', '2026-12-29 08:53:37.953011+00', true, '\x9db526d8781c212206656b37dd6beacae4f749d4eb0ef347b57193bc35451c0cd864b9b12349afdeccab4de75c546135', 89016894),
	(3, 'notifications', '2026-12-29 08:53:38.044201+00', true, '\x72cf865b8ad6c29a76adde76dc90ad1bbfba7b5777f3bdf3e6ae311fc8f26c4ce40bf50a8d8fda4842c0a8026fb8089b', 17845225),
	(4, 'usage', '2026-12-29 08:53:38.062418+00', true, '\x367db38f46ad7d09cb474a6e881e1cba54ccebe5bca0841b09b3fb5ee4bacfbca7590872c0a510be90cf36f81ed90041', 15368590),
	(5, 'sources', '2026-12-29 08:53:38.079135+00', true, '\xdb85fc39189cab33f2c7bc4ebea6937b74af5507b576a7c4a2c457c27bb9c2fd3bf7ddef4f4c7a1f4df280201d41298d', 14056939),
	(6, 'sign in for programs', '2026-12-29 08:53:38.093286+00', true, '\xe400b06e76f8a769599270b564f6dd72322360bc9ca3ecbee14cb195c786547649cbc0d90b86c40257c596b5e0005ec2', 18308445),
	(7, 'search', '2026-12-29 08:53:38.114798+00', true, '\x74604c5ddb270158ca87243de1a020a0d8e77617e581b7f1376b558682f177abd06cb8d4c0032d3d34b1032eee7161a0', 20200734),
	(8, 'recovery', '2026-12-29 08:53:38.135341+00', true, '\x3bd715f91da4ca3dac45885e6e3bc3480f6b33022cc009308cd8ea09db954be15a01007fbac46861b1d5b503000c83aa', 11649042),
	(9, 'pending topics', '2026-12-29 08:53:38.147256+00', true, '\x95506f7efe2f7dd8ac9f44a155e197cb5ca1e1a4ef08ccdd5388d9baafa95118236028ddd35afd8ed9be89963b58f301', 1171878);
INSERT INTO public.audit OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-29 08:53:39.800275+00', 'bob', '01a2c101-555b-75f4-a10a-cbb701d3674d', NULL, NULL, 'session.start', 'done', NULL, NULL, 'bob', NULL, NULL, '', NULL, NULL),
	(2, '2026-12-29 08:53:40.254058+00', 'an operator', NULL, NULL, NULL, 'token.create', 'done', NULL, 'payments', 'tests', NULL, NULL, '', NULL, '{"admin": false, "expires": "2027-03-29", "read_only": false}'),
	(7, '2026-12-29 08:53:40.422685+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-5765-72b5-ac14-6c3a900c53f8', 'request.create', 'done', 'test-int', 'payments', '#1 Create t000000000-wide-dev', NULL, NULL, 'Beyond the rules: This cluster''s policy wants partitions to be at most 4, and it would be 6.', NULL, NULL),
	(9, '2026-12-29 08:53:40.559053+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-583a-7556-a993-b5b4a09f9c9b', 'topic.create', 'done', 'test-int', 'payments', 't000000000-shared-dev', '01a2c101-5854-73f3-8919-5b5d761c285a', 4, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(11, '2026-12-29 08:53:40.759063+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-58ed-737b-accf-7fae9ca0d90c', 'topic.create', 'done', 'test-int', 'payments', 't000000000-moving-dev', '01a2c101-5922-77c7-9127-abc893061a4b', 6, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(12, '2026-12-29 08:53:41.096184+00', 'an operator', NULL, NULL, NULL, 'token.create', 'done', NULL, 'logistics', 'tests', NULL, NULL, '', NULL, '{"admin": false, "expires": "2027-03-29", "read_only": false}'),
	(13, '2026-12-29 08:53:41.193696+00', 'token tests (made by an operator)', NULL, '01a2c101-5a6a-7133-ac70-e5b6e5949442', '01a2c101-5a91-7300-8a64-f9536b09ba06', 'user.create', 'done', 'test-int', 'logistics', 't000000000-guest', NULL, NULL, '', NULL, '{"principal": "User:t000000000-guest", "organisation": null}'),
	(16, '2026-12-29 08:53:41.604044+00', 'bob', '01a2c101-555b-75f4-a10a-cbb701d3674d', NULL, '01a2c101-5c0b-758c-bfee-7c9a69ddb96f', 'request.create', 'done', 'test-int', 'logistics', '#2 Access for t000000000-guest: consumer of t000000000-shared-dev', NULL, NULL, 'To ship.', NULL, NULL),
	(19, '2026-12-29 08:53:41.824984+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-5ce0-73c6-bd7e-8f623e81565a', 'request.create', 'done', 'test-int', 'payments', '#3 Transfer t000000000-moving-dev to logistics', NULL, NULL, 'Yours.', NULL, NULL),
	(21, '2026-12-29 08:53:42.247311+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-5e4e-73fc-bb6c-d8bc9960aa69', 'request.create', 'done', 'test-int', 'payments', '#4 Assign t000000000-stray to payments', NULL, NULL, 'Ours.', NULL, NULL),
	(22, '2026-12-29 08:53:42.775676+00', 'an operator', NULL, NULL, NULL, 'token.create', 'done', NULL, NULL, 'tests', NULL, NULL, '', NULL, '{"admin": true, "expires": "2027-03-29", "read_only": false}'),
	(23, '2026-12-29 08:53:42.953785+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-6120-70e2-b28d-7deef75a7ace', 'topic.adopt', 'done', 'test-ext', 'payments', 't000000000-invoices-dev', '01a2c101-61db-7150-99a6-206b88a7dec5', NULL, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(24, '2026-12-29 08:53:43.057854+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-61ee-765f-bda3-7610d3209686', 'user.create', 'done', 'test-ext', 'payments', 't000000000-reader', NULL, NULL, '', NULL, '{"principal": "User:t000000000-reader", "organisation": null}'),
	(26, '2026-12-29 08:53:43.320163+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-62df-71a8-9e22-0912c80c084e', 'grant.create', 'done', 'test-ext', 'payments', 't000000000-invoices-dev', '01a2c101-61db-7150-99a6-206b88a7dec5', 12, 't000000000-reader: consumer of t000000000-invoices-dev', NULL, '{"kind": "topic", "role": "consumer", "group": "t000000000-reader", "topic": "t000000000-invoices-dev", "transactional_id": null}'),
	(51, '2026-12-29 08:53:44.646646+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6803-7347-a2be-cb3dedc3406e', 'request.create', 'done', 'test-ext', 'payments', '#8 Create t000000000-declared', NULL, NULL, 'Declared in main.', NULL, NULL),
	(39, '2026-12-29 08:53:43.870363+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-63e6-7177-8dc5-215f16e73cdd', 'request.create', 'done', 'test-ext', 'payments', '#5 Create t000000000-invoices-retry-dev, t000000000-invoices-dlq-dev for t000000000-reader', NULL, NULL, '', NULL, NULL),
	(44, '2026-12-29 08:53:44.146918+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-65f5-72c5-9612-f377b2393a8c', 'request.create', 'done', 'test-ext', 'payments', '#6 Edit t000000000-invoices-dev', NULL, NULL, '', NULL, NULL),
	(53, '2026-12-29 08:53:44.885549+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6907-7509-bf71-8a1024f446c6', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-unused-prod', '01a2c101-6938-7139-b6a7-b461b484c154', 32, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(61, '2026-12-29 08:53:45.563212+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6bb3-7091-bc57-7323a90901ba', 'user.create', 'done', 'prod-int', 'payments', 't000000000-client', NULL, NULL, '', NULL, '{"principal": "User:t000000000-client", "organisation": null}'),
	(47, '2026-12-29 08:53:44.263244+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6677-7442-8601-3198df78fdee', 'request.create', 'done', 'test-ext', 'payments', '#7 Create t000000000-reviewed-dev', NULL, NULL, '', NULL, NULL),
	(49, '2026-12-29 08:53:44.453848+00', 'bob', '01a2c101-555b-75f4-a10a-cbb701d3674d', NULL, '01a2c101-6742-752e-8a08-79f50056b6de', 'request.approve', 'done', 'test-ext', 'payments', '#7 Create t000000000-reviewed-dev', NULL, NULL, '', NULL, NULL),
	(56, '2026-12-29 08:53:45.082828+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-69e2-73af-a1c8-1868c7e246e2', 'request.create', 'done', 'prod-int', 'payments', '#9 Delete t000000000-unused-prod', NULL, NULL, 'Unused.', NULL, NULL),
	(57, '2026-12-29 08:53:45.150445+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6a23-71c9-a4d4-6ee6df6393ba', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-kept', '01a2c101-6a5a-750e-861c-79da0903624f', 35, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(58, '2026-12-29 08:53:45.150445+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6a23-71c9-a4d4-6ee6df6393ba', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-pruned', '01a2c101-6a5a-750e-861c-79db01e84f3b', 36, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(60, '2026-12-29 08:53:45.428992+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6b1e-719e-a8dc-6404a723166d', 'request.create', 'done', 'prod-int', 'payments', '#10 Delete t000000000-pruned', NULL, NULL, 'Declared in main.', NULL, NULL),
	(63, '2026-12-29 08:53:45.882482+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6cc6-7697-92eb-cd2183e9dbd4', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-restored-prod', '01a2c101-6d2a-72b1-bc57-4796cabc1561', 39, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(65, '2026-12-29 08:53:46.109778+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6ddc-7672-9b14-8763e3970631', 'grant.create', 'done', 'prod-int', 'payments', 't000000000-restored-prod', '01a2c101-6d2a-72b1-bc57-4796cabc1561', 41, 't000000000-client: producer of t000000000-restored-prod', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-restored-prod", "transactional_id": null}'),
	(67, '2026-12-29 08:53:46.298196+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-6e99-759b-9ecd-7762ad512c59', 'topic.quarantine', 'done', 'prod-int', 'payments', 't000000000-restored-prod', '01a2c101-6d2a-72b1-bc57-4796cabc1561', 43, 'For 7 days.', '{"configs": {}, "partitions": 1, "replication_factor": 3}', NULL),
	(69, '2026-12-29 08:53:46.470148+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6f25-74d7-bfdd-3d15011faecd', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-expired-prod', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', 45, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(71, '2026-12-29 08:53:46.633166+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-6fee-73c6-a075-bb89253b623c', 'grant.create', 'done', 'prod-int', 'payments', 't000000000-expired-prod', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', 47, 't000000000-client: producer of t000000000-expired-prod', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-expired-prod", "transactional_id": null}'),
	(73, '2026-12-29 08:53:46.746207+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-7061-747d-8aa5-93f02cbc6a68', 'topic.quarantine', 'done', 'prod-int', 'payments', 't000000000-expired-prod', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', 49, 'For 7 days.', '{"configs": {}, "partitions": 1, "replication_factor": 3}', NULL),
	(75, '2026-12-29 08:53:46.872432+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-70cf-75bd-a3db-4ba09fa8bef7', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-purged-prod', '01a2c101-7101-7040-a873-051bc6e2c25e', 51, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(77, '2026-12-29 08:53:47.062768+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7182-75ac-869a-8064b1d3b79e', 'grant.create', 'done', 'prod-int', 'payments', 't000000000-purged-prod', '01a2c101-7101-7040-a873-051bc6e2c25e', 53, 't000000000-client: producer of t000000000-purged-prod', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-purged-prod", "transactional_id": null}'),
	(79, '2026-12-29 08:53:47.183311+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-7214-7586-b79d-45d3eb423514', 'topic.quarantine', 'done', 'prod-int', 'payments', 't000000000-purged-prod', '01a2c101-7101-7040-a873-051bc6e2c25e', 55, 'For 7 days.', '{"configs": {}, "partitions": 1, "replication_factor": 3}', NULL),
	(83, '2026-12-29 08:53:47.458463+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7323-76e1-a2fc-ba9c833f9d27', 'grant.create', 'done', 'prod-int', 'payments', 't000000000-reopened-prod', '01a2c101-72b8-715a-9a12-0d9b275f7a84', 59, 't000000000-client: producer of t000000000-reopened-prod', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-reopened-prod", "transactional_id": null}'),
	(95, '2026-12-29 08:53:48.409288+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-76d3-732a-8bf5-f6549c80a4c6', 'topic.create', 'done', 'test-int', 'payments', 't000000000-edited-dev', '01a2c101-76fe-73c4-a806-77d2e4f44131', 71, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(97, '2026-12-29 08:53:48.526882+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-775c-7066-9e9c-0437d4e6e68c', 'topic.create', 'done', 'test-int', 'payments', 't000000000-doomed-dev', '01a2c101-7777-765d-8822-67009725da8c', 73, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(102, '2026-12-29 08:53:48.835779+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7894-7780-b858-8a0c438c88c3', 'user.create', 'done', 'test-int', 'payments', 't000000000-app', NULL, NULL, '', NULL, '{"principal": "User:t000000000-app", "organisation": null}'),
	(109, '2026-12-29 08:53:49.30176+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7a5f-71c5-ba81-276daed625dc', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 83, 't000000000-former: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(112, '2026-12-29 08:53:49.485842+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7b1e-713f-9b88-6f0f8499b778', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 85, 't000000000-leaver: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(115, '2026-12-29 08:53:49.706257+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7bf7-72f4-8275-9a7b7b15b03c', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 87, 't000000000-mended: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(122, '2026-12-29 08:53:50.25172+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7e22-7737-9736-07fa375d822f', 'user.rotate', 'done', 'test-int', 'payments', 't000000000-rotated', NULL, 92, '', NULL, '{"principal": "User:t000000000-rotated.2"}'),
	(81, '2026-12-29 08:53:47.314026+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7288-7550-acab-eacd38dddc61', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-reopened-prod', '01a2c101-72b8-715a-9a12-0d9b275f7a84', 57, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(91, '2026-12-29 08:53:48.051667+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-756d-7745-b237-9282b23c84aa', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-replicated-prod', '01a2c101-7598-74f2-8698-e1ffdb0b55e4', 67, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(93, '2026-12-29 08:53:48.247305+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7630-7420-a28a-923586ec79ee', 'topic.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 69, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(104, '2026-12-29 08:53:48.988181+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-791e-7706-a030-acf5dd844cfd', 'grant.create', 'done', 'test-int', 'payments', 't000000000-doomed-dev', '01a2c101-7777-765d-8822-67009725da8c', 79, 't000000000-app: producer of t000000000-doomed-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-doomed-dev", "transactional_id": null}'),
	(113, '2026-12-29 08:53:49.571359+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7b71-743d-b2b3-e1967a84ae8e', 'user.create', 'done', 'test-int', 'payments', 't000000000-mended', NULL, NULL, '', NULL, '{"principal": "User:t000000000-mended", "organisation": null}'),
	(85, '2026-12-29 08:53:47.5705+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-7394-7737-8f82-df53f56bf9eb', 'topic.quarantine', 'done', 'prod-int', 'payments', 't000000000-reopened-prod', '01a2c101-72b8-715a-9a12-0d9b275f7a84', 61, 'For 7 days.', '{"configs": {}, "partitions": 1, "replication_factor": 3}', NULL),
	(89, '2026-12-29 08:53:47.832673+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7489-753a-86e8-94379f27ade2', 'grant.create', 'done', 'prod-int', 'payments', 't000000000-closing-prod', '01a2c101-7416-7664-8f1e-2fd24ceadab6', 65, 't000000000-client: producer of t000000000-closing-prod', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-closing-prod", "transactional_id": null}'),
	(106, '2026-12-29 08:53:49.085879+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7984-722c-8cce-0a4e3cc00743', 'grant.create', 'done', 'test-int', 'payments', 't000000000-vanished-dev', '01a2c101-77e0-75af-b0b9-18e2829886a3', 81, 't000000000-app: producer of t000000000-vanished-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-vanished-dev", "transactional_id": null}'),
	(107, '2026-12-29 08:53:49.178015+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-79e9-714a-b03b-b769b2ddaf12', 'user.create', 'done', 'test-int', 'payments', 't000000000-former', NULL, NULL, '', NULL, '{"principal": "User:t000000000-former", "organisation": null}'),
	(110, '2026-12-29 08:53:49.39202+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7abc-750c-a801-064342b28af3', 'user.create', 'done', 'test-int', 'payments', 't000000000-leaver', NULL, NULL, '', NULL, '{"principal": "User:t000000000-leaver", "organisation": null}'),
	(116, '2026-12-29 08:53:49.806829+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7c5e-74af-8fd6-a191d0e4f424', 'user.create', 'done', 'test-int', 'payments', 't000000000-rotated', NULL, NULL, '', NULL, '{"principal": "User:t000000000-rotated", "organisation": null}'),
	(121, '2026-12-29 08:53:50.149288+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7db1-7694-ac06-c1e098967b87', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 91, 't000000000-rotating: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(87, '2026-12-29 08:53:47.668177+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-73f4-74ee-90fe-b2bc707c4ee6', 'topic.create', 'done', 'prod-int', 'payments', 't000000000-closing-prod', '01a2c101-7416-7664-8f1e-2fd24ceadab6', 63, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 3}'),
	(99, '2026-12-29 08:53:48.636769+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-77c9-7777-821a-f939c28ddee3', 'topic.create', 'done', 'test-int', 'payments', 't000000000-vanished-dev', '01a2c101-77e0-75af-b0b9-18e2829886a3', 75, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(101, '2026-12-29 08:53:48.74787+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-782e-76aa-b8d4-9f83322a130b', 'topic.create', 'done', 'test-int', 'payments', 't000000000-lost-dev', '01a2c101-784f-7335-aa5b-04b026837d3d', 77, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(118, '2026-12-29 08:53:49.931983+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7cd9-7094-9250-756cf9cdac61', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 89, 't000000000-rotated: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(119, '2026-12-29 08:53:50.026164+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-7d3c-7119-84f6-3f3942447441', 'user.create', 'done', 'test-int', 'payments', 't000000000-rotating', NULL, NULL, '', NULL, '{"principal": "User:t000000000-rotating", "organisation": null}'),
	(124, '2026-12-29 08:53:51.823623+00', 'token tests (made by an operator)', NULL, '01a2c101-60f9-7712-91d5-3e64eccb0029', '01a2c101-843f-70b4-845c-b78a5943decc', 'topic.quarantine', 'done', 'prod-int', 'payments', 't000000000-closing-prod', '01a2c101-7416-7664-8f1e-2fd24ceadab6', 97, 'For 7 days.', '{"configs": {}, "partitions": 1, "replication_factor": 3}', NULL),
	(125, '2026-12-29 08:53:51.846284+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8460-74c2-9e81-f34969810a2f', 'topic.restore', 'done', 'prod-int', 'payments', 't000000000-reopened-prod', '01a2c101-72b8-715a-9a12-0d9b275f7a84', 98, '', NULL, NULL),
	(127, '2026-12-29 08:53:51.867085+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8473-7126-a924-8f3ebdcae23a', 'topic.edit', 'done', 'prod-int', 'payments', 't000000000-replicated-prod', '01a2c101-7598-74f2-8698-e1ffdb0b55e4', 100, '', '{"replication_factor": 1}', '{"replication_factor": 2}'),
	(129, '2026-12-29 08:53:51.903698+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-848e-759e-b5b0-18a684500a0b', 'topic.create', 'done', 'test-int', 'payments', 't000000000-new-dev', '01a2c101-84a3-73bf-8ebb-4bafda30235f', 102, '', NULL, '{"configs": {}, "partitions": 1, "replication_factor": 1}'),
	(131, '2026-12-29 08:53:51.950649+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-84b6-7756-afa0-7c16e292c6a7', 'grant.create', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 104, 't000000000-app: producer of t000000000-orders-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}'),
	(133, '2026-12-29 08:53:51.985786+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-84e0-7669-ac63-5f8d48a1523f', 'grant.create', 'done', 'test-int', 'payments', 't000000000-new-dev', '01a2c101-84a3-73bf-8ebb-4bafda30235f', 106, 't000000000-app: producer of t000000000-new-dev', NULL, '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-new-dev", "transactional_id": null}'),
	(135, '2026-12-29 08:53:52.017644+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8505-75da-a4be-c9dbff8ee2b5', 'topic.edit', 'done', 'test-int', 'payments', 't000000000-edited-dev', '01a2c101-76fe-73c4-a806-77d2e4f44131', 108, '', '{"partitions": 1, "retention.ms": null}', '{"partitions": 2, "retention.ms": "2592000000"}'),
	(136, '2026-12-29 08:53:52.040298+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8526-7121-ac2c-f2b6a024e128', 'user.quota', 'done', 'test-int', 'payments', 't000000000-app', NULL, 109, '', '{"consumer_byte_rate": null, "producer_byte_rate": null, "request_percentage": null}', '{"consumer_byte_rate": null, "producer_byte_rate": null, "request_percentage": 50}'),
	(139, '2026-12-29 08:53:52.0931+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-854d-721d-bb40-b283ea5d7f9a', 'grant.revoke', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 112, 't000000000-former: producer of t000000000-orders-dev', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', NULL),
	(138, '2026-12-29 08:53:52.066063+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8534-735e-84b8-35ced7f520a4', 'topic.delete', 'done', 'test-int', 'payments', 't000000000-doomed-dev', '01a2c101-7777-765d-8822-67009725da8c', 111, '', '{"configs": {}, "partitions": 1, "replication_factor": 1}', NULL),
	(140, '2026-12-29 08:53:52.120899+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8577-7422-bba7-9dd1acce6205', 'user.delete', 'done', 'test-int', 'payments', 't000000000-leaver', NULL, 113, '', '{"grants": ["producer of t000000000-orders-dev"]}', NULL),
	(144, '2026-12-29 08:53:52.207808+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-85ce-747c-a63d-7827b988a6dd', 'drift.restore', 'done', 'test-int', 'payments', 't000000000-lost-dev', '01a2c101-784f-7335-aa5b-04b026837d3d', 117, 'The topic is gone from the broker', '{"kind": "missing_topic"}', NULL),
	(141, '2026-12-29 08:53:52.136352+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8586-77db-9760-7b6fc9013bd0', 'user.retire', 'done', 'test-int', 'payments', 't000000000-rotated', NULL, 114, '', '{"principal": "User:t000000000-rotated"}', NULL),
	(142, '2026-12-29 08:53:52.150961+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-8592-77b7-b0f5-449a7292bf2b', 'drift.restore', 'done', 'test-int', 'payments', 't000000000-orders-dev', '01a2c101-765f-7387-ba16-9e350e3fc2b6', 115, 'The broker lacks 1 ACL of User:t000000000-mended', '{"acls": [{"host": "*", "name": "t000000000-orders-dev", "pattern": "literal", "resource": "topic", "operation": "write", "principal": "User:t000000000-mended", "permission": "allow"}], "kind": "missing_acl", "principal": "User:t000000000-mended"}', NULL),
	(143, '2026-12-29 08:53:52.18499+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-85ae-7604-91ef-e2fc16914b16', 'drift.accept', 'done', 'test-int', 'payments', 't000000000-vanished-dev', '01a2c101-77e0-75af-b0b9-18e2829886a3', 116, 'The topic is gone from the broker', '{"kind": "missing_topic"}', NULL),
	(145, '2026-12-29 08:53:52.266319+00', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', '01a2c101-85f2-7680-a94e-15ca310918ea', 'user.rotate', 'done', 'test-int', 'payments', 't000000000-rotating', NULL, 119, '', NULL, '{"principal": "User:t000000000-rotating.2"}');
INSERT INTO public.changes OVERRIDING SYSTEM VALUE VALUES
	(35, 'prod-int', '01a2c101-6a5a-750e-861c-79da0903624f', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:45.150445+00', '2026-12-29 08:53:45.337082+00', '2026-12-29 08:53:45.150445+00'),
	(4, 'test-int', '01a2c101-5854-73f3-8919-5b5d761c285a', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:40.559053+00', '2026-12-29 08:53:40.679256+00', '2026-12-29 08:53:40.559053+00'),
	(36, 'prod-int', '01a2c101-6a5a-750e-861c-79db01e84f3b', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:45.150445+00', '2026-12-29 08:53:45.337121+00', '2026-12-29 08:53:45.150445+00'),
	(6, 'test-int', '01a2c101-5922-77c7-9127-abc893061a4b', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:40.759063+00', '2026-12-29 08:53:40.852261+00', '2026-12-29 08:53:40.759063+00'),
	(9, 'test-int', NULL, '{"kind": "scan"}', 'done', false, NULL, NULL, '2026-12-29 08:53:42.108661+00', '2026-12-29 08:53:42.231375+00', '2026-12-29 08:53:42.108661+00'),
	(10, 'test-ext', NULL, '{"kind": "scan"}', 'done', false, NULL, NULL, '2026-12-29 08:53:42.835847+00', '2026-12-29 08:53:42.944562+00', '2026-12-29 08:53:42.835847+00'),
	(12, 'test-ext', '01a2c101-61db-7150-99a6-206b88a7dec5', '{"kind": "grant", "grant": "01a2c101-62e5-768e-91cf-e69d5ee878b1"}', 'done', false, NULL, NULL, '2026-12-29 08:53:43.320163+00', '2026-12-29 08:53:43.502415+00', '2026-12-29 08:53:43.320163+00'),
	(32, 'prod-int', '01a2c101-6938-7139-b6a7-b461b484c154', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:44.885549+00', '2026-12-29 08:53:45.034131+00', '2026-12-29 08:53:44.885549+00'),
	(59, 'prod-int', '01a2c101-72b8-715a-9a12-0d9b275f7a84', '{"kind": "grant", "grant": "01a2c101-7326-73a0-b287-83f4e95cb80c"}', 'done', false, NULL, NULL, '2026-12-29 08:53:47.458463+00', '2026-12-29 08:53:47.531252+00', '2026-12-29 08:53:47.458463+00'),
	(39, 'prod-int', '01a2c101-6d2a-72b1-bc57-4796cabc1561', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:45.882482+00', '2026-12-29 08:53:46.053454+00', '2026-12-29 08:53:45.882482+00'),
	(41, 'prod-int', '01a2c101-6d2a-72b1-bc57-4796cabc1561', '{"kind": "grant", "grant": "01a2c101-6dde-756a-9820-a1e76ad776d9"}', 'done', false, NULL, NULL, '2026-12-29 08:53:46.109778+00', '2026-12-29 08:53:46.237794+00', '2026-12-29 08:53:46.109778+00'),
	(43, 'prod-int', '01a2c101-6d2a-72b1-bc57-4796cabc1561', '{"kind": "quarantine"}', 'done', false, NULL, NULL, '2026-12-29 08:53:46.298196+00', '2026-12-29 08:53:46.396514+00', '2026-12-29 08:53:46.298196+00'),
	(61, 'prod-int', '01a2c101-72b8-715a-9a12-0d9b275f7a84', '{"kind": "quarantine"}', 'done', false, NULL, NULL, '2026-12-29 08:53:47.5705+00', '2026-12-29 08:53:47.630319+00', '2026-12-29 08:53:47.5705+00'),
	(45, 'prod-int', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:46.470148+00', '2026-12-29 08:53:46.588924+00', '2026-12-29 08:53:46.470148+00'),
	(47, 'prod-int', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', '{"kind": "grant", "grant": "01a2c101-6ff0-7070-946c-f5be260225fd"}', 'done', false, NULL, NULL, '2026-12-29 08:53:46.633166+00', '2026-12-29 08:53:46.711893+00', '2026-12-29 08:53:46.633166+00'),
	(49, 'prod-int', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', '{"kind": "quarantine"}', 'done', false, NULL, NULL, '2026-12-29 08:53:46.746207+00', '2026-12-29 08:53:46.822197+00', '2026-12-29 08:53:46.746207+00'),
	(51, 'prod-int', '01a2c101-7101-7040-a873-051bc6e2c25e', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:46.872432+00', '2026-12-29 08:53:46.987058+00', '2026-12-29 08:53:46.872432+00'),
	(53, 'prod-int', '01a2c101-7101-7040-a873-051bc6e2c25e', '{"kind": "grant", "grant": "01a2c101-7187-735d-8aa5-e6d8ddc648f0"}', 'done', false, NULL, NULL, '2026-12-29 08:53:47.062768+00', '2026-12-29 08:53:47.141698+00', '2026-12-29 08:53:47.062768+00'),
	(55, 'prod-int', '01a2c101-7101-7040-a873-051bc6e2c25e', '{"kind": "quarantine"}', 'done', false, NULL, NULL, '2026-12-29 08:53:47.183311+00', '2026-12-29 08:53:47.267039+00', '2026-12-29 08:53:47.183311+00'),
	(57, 'prod-int', '01a2c101-72b8-715a-9a12-0d9b275f7a84', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:47.314026+00', '2026-12-29 08:53:47.410213+00', '2026-12-29 08:53:47.314026+00'),
	(73, 'test-int', '01a2c101-7777-765d-8822-67009725da8c', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.526882+00', '2026-12-29 08:53:48.603305+00', '2026-12-29 08:53:48.526882+00'),
	(63, 'prod-int', '01a2c101-7416-7664-8f1e-2fd24ceadab6', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:47.668177+00', '2026-12-29 08:53:47.775725+00', '2026-12-29 08:53:47.668177+00'),
	(65, 'prod-int', '01a2c101-7416-7664-8f1e-2fd24ceadab6', '{"kind": "grant", "grant": "01a2c101-748b-7327-bd73-222e8d1345d0"}', 'done', false, NULL, NULL, '2026-12-29 08:53:47.832673+00', '2026-12-29 08:53:47.992976+00', '2026-12-29 08:53:47.832673+00'),
	(67, 'prod-int', '01a2c101-7598-74f2-8698-e1ffdb0b55e4', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.051667+00', '2026-12-29 08:53:48.181345+00', '2026-12-29 08:53:48.051667+00'),
	(69, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.247305+00', '2026-12-29 08:53:48.348121+00', '2026-12-29 08:53:48.247305+00'),
	(83, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-7a61-723d-b275-c0d2550e978c"}', 'done', false, NULL, NULL, '2026-12-29 08:53:49.30176+00', '2026-12-29 08:53:49.36087+00', '2026-12-29 08:53:49.30176+00'),
	(71, 'test-int', '01a2c101-76fe-73c4-a806-77d2e4f44131', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.409288+00', '2026-12-29 08:53:48.497898+00', '2026-12-29 08:53:48.409288+00'),
	(75, 'test-int', '01a2c101-77e0-75af-b0b9-18e2829886a3', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.636769+00', '2026-12-29 08:53:48.70367+00', '2026-12-29 08:53:48.636769+00'),
	(77, 'test-int', '01a2c101-784f-7335-aa5b-04b026837d3d', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'done', true, NULL, NULL, '2026-12-29 08:53:48.74787+00', '2026-12-29 08:53:48.810703+00', '2026-12-29 08:53:48.74787+00'),
	(79, 'test-int', '01a2c101-7777-765d-8822-67009725da8c', '{"kind": "grant", "grant": "01a2c101-7920-7317-92c1-2bb47ab9b49a"}', 'done', false, NULL, NULL, '2026-12-29 08:53:48.988181+00', '2026-12-29 08:53:49.0513+00', '2026-12-29 08:53:48.988181+00'),
	(81, 'test-int', '01a2c101-77e0-75af-b0b9-18e2829886a3', '{"kind": "grant", "grant": "01a2c101-798c-77dd-a425-0f7e7236a08a"}', 'done', false, NULL, NULL, '2026-12-29 08:53:49.085879+00', '2026-12-29 08:53:49.150916+00', '2026-12-29 08:53:49.085879+00'),
	(85, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-7b20-77d6-9f5d-eb4137e9de00"}', 'done', false, NULL, NULL, '2026-12-29 08:53:49.485842+00', '2026-12-29 08:53:49.542865+00', '2026-12-29 08:53:49.485842+00'),
	(87, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-7bf8-7356-984c-2607effd1491"}', 'done', false, NULL, NULL, '2026-12-29 08:53:49.706257+00', '2026-12-29 08:53:49.779743+00', '2026-12-29 08:53:49.706257+00'),
	(89, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-7cde-7600-8335-5413482d32e0"}', 'done', false, NULL, NULL, '2026-12-29 08:53:49.931983+00', '2026-12-29 08:53:49.99842+00', '2026-12-29 08:53:49.931983+00'),
	(91, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-7db2-71f5-840f-11e3be3bb510"}', 'done', false, NULL, NULL, '2026-12-29 08:53:50.149288+00', '2026-12-29 08:53:50.23085+00', '2026-12-29 08:53:50.149288+00'),
	(92, 'test-int', NULL, '{"kind": "add_credential", "principal": "User:t000000000-rotated.2"}', 'done', false, NULL, NULL, '2026-12-29 08:53:50.25172+00', '2026-12-29 08:53:50.325193+00', '2026-12-29 08:53:50.25172+00'),
	(93, 'test-int', NULL, '{"kind": "scan"}', 'done', false, NULL, NULL, '2026-12-29 08:53:50.688064+00', '2026-12-29 08:53:51.299332+00', '2026-12-29 08:53:50.688064+00'),
	(94, 'test-int', NULL, '{"kind": "scan"}', 'done', false, NULL, NULL, '2026-12-29 08:53:51.31922+00', '2026-12-29 08:53:51.401681+00', '2026-12-29 08:53:51.31922+00'),
	(95, 'test-int', NULL, '{"kind": "scan"}', 'done', false, NULL, NULL, '2026-12-29 08:53:51.43401+00', '2026-12-29 08:53:51.539837+00', '2026-12-29 08:53:51.43401+00'),
	(97, 'prod-int', '01a2c101-7416-7664-8f1e-2fd24ceadab6', '{"kind": "quarantine"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.823623+00', NULL, '2026-12-29 08:53:51.823623+00'),
	(98, 'prod-int', '01a2c101-72b8-715a-9a12-0d9b275f7a84', '{"kind": "release"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.846284+00', NULL, '2026-12-29 08:53:51.846284+00'),
	(100, 'prod-int', '01a2c101-7598-74f2-8698-e1ffdb0b55e4', '{"kind": "replicate", "factor": 2, "planned": null}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.867085+00', NULL, '2026-12-29 08:53:51.867085+00'),
	(102, 'test-int', '01a2c101-84a3-73bf-8ebb-4bafda30235f', '{"kind": "create_topic", "again": false, "fit_replication": false}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.903698+00', NULL, '2026-12-29 08:53:51.903698+00'),
	(104, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "grant", "grant": "01a2c101-84b8-7471-82e8-bb5d46a09d1f"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.950649+00', NULL, '2026-12-29 08:53:51.950649+00'),
	(106, 'test-int', '01a2c101-84a3-73bf-8ebb-4bafda30235f', '{"kind": "grant", "grant": "01a2c101-84e2-76d0-b500-d3ce3a1f33c7"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:51.985786+00', NULL, '2026-12-29 08:53:51.985786+00'),
	(108, 'test-int', '01a2c101-76fe-73c4-a806-77d2e4f44131', '{"kind": "alter_topic", "delta": {"configs": {"retention.ms": "2592000000"}, "partitions": 2, "replication_factor": null}}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.017644+00', NULL, '2026-12-29 08:53:52.017644+00'),
	(111, 'test-int', '01a2c101-7777-765d-8822-67009725da8c', '{"kind": "delete_topic", "expired": false}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.066063+00', NULL, '2026-12-29 08:53:52.066063+00'),
	(113, 'test-int', NULL, '{"kind": "delete_user", "user": "01a2c101-7ad1-7442-bb4d-b47855cb3e21"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.120899+00', NULL, '2026-12-29 08:53:52.120899+00'),
	(117, 'test-int', '01a2c101-784f-7335-aa5b-04b026837d3d', '{"kind": "create_topic", "again": true, "fit_replication": false}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.207808+00', NULL, '2026-12-29 08:53:52.207808+00'),
	(109, 'test-int', NULL, '{"kind": "set_quota", "user": "01a2c101-78a9-74b9-a2d9-31b8fb2e2c46", "quota": {"consumer_byte_rate": null, "producer_byte_rate": null, "request_percentage": 50}}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.040298+00', NULL, '2026-12-29 08:53:52.040298+00'),
	(112, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "revoke", "grant": "01a2c101-7a61-723d-b275-c0d2550e978c"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.0931+00', NULL, '2026-12-29 08:53:52.0931+00'),
	(114, 'test-int', NULL, '{"kind": "retire_credential", "principal": "User:t000000000-rotated"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.136352+00', NULL, '2026-12-29 08:53:52.136352+00'),
	(115, 'test-int', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"acls": [{"host": "*", "name": "t000000000-orders-dev", "pattern": "literal", "resource": "topic", "operation": "write", "principal": "User:t000000000-mended", "permission": "allow"}], "kind": "repair_acls"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.150961+00', NULL, '2026-12-29 08:53:52.150961+00'),
	(116, 'test-int', '01a2c101-77e0-75af-b0b9-18e2829886a3', '{"kind": "clear_topic"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.18499+00', NULL, '2026-12-29 08:53:52.18499+00'),
	(118, 'test-int', NULL, '{"kind": "scan"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.258333+00', NULL, '2026-12-29 08:53:52.258333+00'),
	(119, 'test-int', NULL, '{"kind": "add_credential", "principal": "User:t000000000-rotating.2"}', 'pending', false, NULL, NULL, '2026-12-29 08:53:52.266319+00', NULL, '2026-12-29 08:53:52.266319+00');
INSERT INTO public.clusters VALUES
	('prod-int', '{"brokers": [{"id": 1, "rack": null}, {"id": 2, "rack": null}, {"id": 3, "rack": null}], "defaults": {"flush.ms": "9223372036854775807", "segment.ms": "604800000", "preallocate": "false", "retention.ms": "604800000", "segment.bytes": "1073741824", "cleanup.policy": "delete", "flush.messages": "9223372036854775807", "retention.bytes": "-1", "compression.type": "producer", "max.message.bytes": "1048588", "segment.jitter.ms": "0", "local.retention.ms": "-2", "remote.copy.lag.ms": "0", "delete.retention.ms": "86400000", "min.insync.replicas": "1", "segment.index.bytes": "65536", "file.delete.delay.ms": "60000", "index.interval.bytes": "4096", "compression.lz4.level": "9", "local.retention.bytes": "-2", "max.compaction.lag.ms": "9223372036854775807", "min.compaction.lag.ms": "0", "remote.copy.lag.bytes": "-1", "remote.storage.enable": "false", "compression.gzip.level": "-1", "compression.zstd.level": "3", "message.timestamp.type": "CreateTime", "remote.log.copy.disable": "false", "min.cleanable.dirty.ratio": "0.5", "remote.log.delete.on.disable": "false", "max.decompressed.message.bytes": "2147483639", "message.timestamp.after.max.ms": "3600000", "unclean.leader.election.enable": "false", "message.timestamp.before.max.ms": "9223372036854775807", "errors.deadletterqueue.group.enable": "false", "leader.replication.throttled.replicas": "", "follower.replication.throttled.replicas": ""}, "authorizer": true, "auto_create": false, "broker_count": 3, "acls_readable": true, "allow_everyone_set": false}', 'It has no leader.', '2026-12-29 08:53:39.883828+00', '2026-12-29 08:53:40.266731+00', NULL, false),
	('test-ext', '{"brokers": [{"id": 1, "rack": null}], "defaults": {"flush.ms": "9223372036854775807", "segment.ms": "604800000", "preallocate": "false", "retention.ms": "604800000", "segment.bytes": "1073741824", "cleanup.policy": "delete", "flush.messages": "9223372036854775807", "retention.bytes": "-1", "compression.type": "producer", "max.message.bytes": "1048588", "segment.jitter.ms": "0", "local.retention.ms": "-2", "remote.copy.lag.ms": "0", "delete.retention.ms": "86400000", "min.insync.replicas": "1", "segment.index.bytes": "65536", "file.delete.delay.ms": "60000", "index.interval.bytes": "4096", "compression.lz4.level": "9", "local.retention.bytes": "-2", "max.compaction.lag.ms": "9223372036854775807", "min.compaction.lag.ms": "0", "remote.copy.lag.bytes": "-1", "remote.storage.enable": "false", "compression.gzip.level": "-1", "compression.zstd.level": "3", "message.timestamp.type": "CreateTime", "remote.log.copy.disable": "false", "min.cleanable.dirty.ratio": "0.5", "remote.log.delete.on.disable": "false", "max.decompressed.message.bytes": "2147483639", "message.timestamp.after.max.ms": "3600000", "unclean.leader.election.enable": "false", "message.timestamp.before.max.ms": "9223372036854775807", "errors.deadletterqueue.group.enable": "false", "leader.replication.throttled.replicas": "", "follower.replication.throttled.replicas": ""}, "authorizer": true, "auto_create": false, "broker_count": 1, "acls_readable": true, "allow_everyone_set": false}', NULL, '2026-12-29 08:54:13.794996+00', '2026-12-29 08:54:13.92801+00', NULL, false),
	('test-int', '{"brokers": [{"id": 1, "rack": null}], "defaults": {"flush.ms": "9223372036854775807", "segment.ms": "604800000", "preallocate": "false", "retention.ms": "604800000", "segment.bytes": "1073741824", "cleanup.policy": "delete", "flush.messages": "9223372036854775807", "retention.bytes": "-1", "compression.type": "producer", "max.message.bytes": "1048588", "segment.jitter.ms": "0", "local.retention.ms": "-2", "remote.copy.lag.ms": "0", "delete.retention.ms": "86400000", "min.insync.replicas": "1", "segment.index.bytes": "65536", "file.delete.delay.ms": "60000", "index.interval.bytes": "4096", "compression.lz4.level": "9", "local.retention.bytes": "-2", "max.compaction.lag.ms": "9223372036854775807", "min.compaction.lag.ms": "0", "remote.copy.lag.bytes": "-1", "remote.storage.enable": "false", "compression.gzip.level": "-1", "compression.zstd.level": "3", "message.timestamp.type": "CreateTime", "remote.log.copy.disable": "false", "min.cleanable.dirty.ratio": "0.5", "remote.log.delete.on.disable": "false", "max.decompressed.message.bytes": "2147483639", "message.timestamp.after.max.ms": "3600000", "unclean.leader.election.enable": "false", "message.timestamp.before.max.ms": "9223372036854775807", "errors.deadletterqueue.group.enable": "false", "leader.replication.throttled.replicas": "", "follower.replication.throttled.replicas": ""}, "authorizer": true, "auto_create": false, "broker_count": 1, "acls_readable": true, "allow_everyone_set": false}', NULL, '2026-12-29 08:53:51.514679+00', '2026-12-29 08:53:51.729918+00', NULL, false);
INSERT INTO public.credentials VALUES
	('test-int', 'User:t000000000-guest', '01a2c101-5ad7-70f8-8236-7e90c55770b6', 'set', false, '2026-12-29 08:53:41.229918+00'),
	('test-ext', 'User:t000000000-reader', '01a2c101-6216-7277-9e07-80a8cd14527a', 'set', false, '2026-12-29 08:53:43.063841+00'),
	('prod-int', 'User:t000000000-client', '01a2c101-6be0-72cf-a362-d633d73ab6d2', 'set', false, '2026-12-29 08:53:45.56915+00'),
	('test-int', 'User:t000000000-app', '01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', 'set', false, '2026-12-29 08:53:48.843448+00'),
	('test-int', 'User:t000000000-former', '01a2c101-79fb-702e-b898-ae93403eed08', 'set', false, '2026-12-29 08:53:49.180784+00'),
	('test-int', 'User:t000000000-mended', '01a2c101-7b84-7584-a484-d06a7b72cf98', 'set', false, '2026-12-29 08:53:49.573414+00'),
	('test-int', 'User:t000000000-rotating', '01a2c101-7d4b-76a7-9a78-6261ca1d69f0', 'set', false, '2026-12-29 08:53:50.028474+00'),
	('test-int', 'User:t000000000-rotated.2', '01a2c101-7c70-70ce-a551-711c49cd68b8', 'set', false, '2026-12-29 08:53:50.253518+00'),
	('test-int', 'User:t000000000-leaver', '01a2c101-7ad1-7442-bb4d-b47855cb3e21', 'set', true, '2026-12-29 08:53:49.393973+00'),
	('test-int', 'User:t000000000-rotated', '01a2c101-7c70-70ce-a551-711c49cd68b8', 'set', true, '2026-12-29 08:53:49.809432+00'),
	('test-int', 'User:t000000000-rotating.2', '01a2c101-7d4b-76a7-9a78-6261ca1d69f0', 'unset', false, '2026-12-29 08:53:52.272069+00');
INSERT INTO public.grant_rules VALUES
	('01a2c101-62e5-768e-91cf-e69d5ee878b1', 'topic', 't000000000-invoices-dev', 'literal', 'read', 'allow', '*'),
	('01a2c101-62e5-768e-91cf-e69d5ee878b1', 'group', 't000000000-reader', 'literal', 'read', 'allow', '*'),
	('01a2c101-6dde-756a-9820-a1e76ad776d9', 'topic', 't000000000-restored-prod', 'literal', 'write', 'allow', '*'),
	('01a2c101-6ff0-7070-946c-f5be260225fd', 'topic', 't000000000-expired-prod', 'literal', 'write', 'allow', '*'),
	('01a2c101-7187-735d-8aa5-e6d8ddc648f0', 'topic', 't000000000-purged-prod', 'literal', 'write', 'allow', '*'),
	('01a2c101-7326-73a0-b287-83f4e95cb80c', 'topic', 't000000000-reopened-prod', 'literal', 'write', 'allow', '*'),
	('01a2c101-748b-7327-bd73-222e8d1345d0', 'topic', 't000000000-closing-prod', 'literal', 'write', 'allow', '*'),
	('01a2c101-7920-7317-92c1-2bb47ab9b49a', 'topic', 't000000000-doomed-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-798c-77dd-a425-0f7e7236a08a', 'topic', 't000000000-vanished-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-7a61-723d-b275-c0d2550e978c', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-7b20-77d6-9f5d-eb4137e9de00', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-7bf8-7356-984c-2607effd1491', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-7cde-7600-8335-5413482d32e0', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-7db2-71f5-840f-11e3be3bb510', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-84b8-7471-82e8-bb5d46a09d1f', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('01a2c101-84e2-76d0-b500-d3ce3a1f33c7', 'topic', 't000000000-new-dev', 'literal', 'write', 'allow', '*');
INSERT INTO public.grants VALUES
	('01a2c101-62e5-768e-91cf-e69d5ee878b1', 'test-ext', '01a2c101-6216-7277-9e07-80a8cd14527a', '01a2c101-61db-7150-99a6-206b88a7dec5', '{"kind": "topic", "role": "consumer", "group": "t000000000-reader", "topic": "t000000000-invoices-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:43.320163+00', NULL),
	('01a2c101-6dde-756a-9820-a1e76ad776d9', 'prod-int', '01a2c101-6be0-72cf-a362-d633d73ab6d2', '01a2c101-6d2a-72b1-bc57-4796cabc1561', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-restored-prod", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:46.109778+00', NULL),
	('01a2c101-6ff0-7070-946c-f5be260225fd', 'prod-int', '01a2c101-6be0-72cf-a362-d633d73ab6d2', '01a2c101-6f72-74dc-b379-7fd6ff6a8f97', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-expired-prod", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:46.633166+00', NULL),
	('01a2c101-7187-735d-8aa5-e6d8ddc648f0', 'prod-int', '01a2c101-6be0-72cf-a362-d633d73ab6d2', '01a2c101-7101-7040-a873-051bc6e2c25e', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-purged-prod", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:47.062768+00', NULL),
	('01a2c101-7326-73a0-b287-83f4e95cb80c', 'prod-int', '01a2c101-6be0-72cf-a362-d633d73ab6d2', '01a2c101-72b8-715a-9a12-0d9b275f7a84', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-reopened-prod", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:47.458463+00', NULL),
	('01a2c101-748b-7327-bd73-222e8d1345d0', 'prod-int', '01a2c101-6be0-72cf-a362-d633d73ab6d2', '01a2c101-7416-7664-8f1e-2fd24ceadab6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-closing-prod", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:47.832673+00', NULL),
	('01a2c101-7920-7317-92c1-2bb47ab9b49a', 'test-int', '01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', '01a2c101-7777-765d-8822-67009725da8c', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-doomed-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:48.988181+00', NULL),
	('01a2c101-7b20-77d6-9f5d-eb4137e9de00', 'test-int', '01a2c101-7ad1-7442-bb4d-b47855cb3e21', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:49.485842+00', NULL),
	('01a2c101-7bf8-7356-984c-2607effd1491', 'test-int', '01a2c101-7b84-7584-a484-d06a7b72cf98', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:49.706257+00', NULL),
	('01a2c101-7cde-7600-8335-5413482d32e0', 'test-int', '01a2c101-7c70-70ce-a551-711c49cd68b8', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:49.931983+00', NULL),
	('01a2c101-7db2-71f5-840f-11e3be3bb510', 'test-int', '01a2c101-7d4b-76a7-9a78-6261ca1d69f0', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'active', NULL, '2026-12-29 08:53:50.149288+00', NULL),
	('01a2c101-84b8-7471-82e8-bb5d46a09d1f', 'test-int', '01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'pending', NULL, '2026-12-29 08:53:51.950649+00', NULL),
	('01a2c101-84e2-76d0-b500-d3ce3a1f33c7', 'test-int', '01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', '01a2c101-84a3-73bf-8ebb-4bafda30235f', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-new-dev", "transactional_id": null}', 'pending', NULL, '2026-12-29 08:53:51.985786+00', NULL),
	('01a2c101-7a61-723d-b275-c0d2550e978c', 'test-int', '01a2c101-79fb-702e-b898-ae93403eed08', '01a2c101-765f-7387-ba16-9e350e3fc2b6', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-orders-dev", "transactional_id": null}', 'revoking', NULL, '2026-12-29 08:53:49.30176+00', NULL),
	('01a2c101-798c-77dd-a425-0f7e7236a08a', 'test-int', '01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', '01a2c101-77e0-75af-b0b9-18e2829886a3', '{"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-vanished-dev", "transactional_id": null}', 'revoking', NULL, '2026-12-29 08:53:49.085879+00', NULL);
INSERT INTO public.heartbeats VALUES
	('test-int', '6277', '2026-12-29 08:53:38.171673+00'),
	('test-ext', '6277', '2026-12-29 08:53:38.171673+00'),
	('prod-int', '6277', '2026-12-29 08:53:38.171673+00');
INSERT INTO public.kafka_users VALUES
	('01a2c101-5ad7-70f8-8236-7e90c55770b6', 'test-int', 't000000000-guest', 'logistics', NULL, '{}', false, 1, '2026-12-29 08:53:41.193696+00', NULL),
	('01a2c101-6216-7277-9e07-80a8cd14527a', 'test-ext', 't000000000-reader', 'payments', NULL, '{}', false, 1, '2026-12-29 08:53:43.057854+00', NULL),
	('01a2c101-6be0-72cf-a362-d633d73ab6d2', 'prod-int', 't000000000-client', 'payments', NULL, '{}', false, 1, '2026-12-29 08:53:45.563212+00', NULL),
	('01a2c101-78a9-74b9-a2d9-31b8fb2e2c46', 'test-int', 't000000000-app', 'payments', NULL, '{}', false, 1, '2026-12-29 08:53:48.835779+00', NULL),
	('01a2c101-79fb-702e-b898-ae93403eed08', 'test-int', 't000000000-former', 'payments', NULL, '{}', false, 1, '2026-12-29 08:53:49.178015+00', NULL),
	('01a2c101-7b84-7584-a484-d06a7b72cf98', 'test-int', 't000000000-mended', 'payments', NULL, '{}', false, 1, '2026-12-29 08:53:49.571359+00', NULL),
	('01a2c101-7c70-70ce-a551-711c49cd68b8', 'test-int', 't000000000-rotated', 'payments', NULL, '{}', false, 2, '2026-12-29 08:53:49.806829+00', NULL),
	('01a2c101-7ad1-7442-bb4d-b47855cb3e21', 'test-int', 't000000000-leaver', 'payments', NULL, '{}', true, 1, '2026-12-29 08:53:49.39202+00', NULL),
	('01a2c101-7d4b-76a7-9a78-6261ca1d69f0', 'test-int', 't000000000-rotating', 'payments', NULL, '{}', false, 2, '2026-12-29 08:53:50.026164+00', NULL);
INSERT INTO public.managed_acls VALUES
	('test-ext', 'User:t000000000-reader', 'topic', 't000000000-invoices-dev', 'literal', 'read', 'allow', '*', NULL),
	('test-ext', 'User:t000000000-reader', 'group', 't000000000-reader', 'literal', 'read', 'allow', '*', NULL),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-restored-prod', 'literal', 'write', 'allow', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-restored-prod', 'literal', 'read', 'deny', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-restored-prod', 'literal', 'write', 'deny', '*', NULL),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-expired-prod', 'literal', 'write', 'allow', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-expired-prod', 'literal', 'read', 'deny', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-expired-prod', 'literal', 'write', 'deny', '*', NULL),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-purged-prod', 'literal', 'write', 'allow', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-purged-prod', 'literal', 'read', 'deny', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-purged-prod', 'literal', 'write', 'deny', '*', NULL),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-reopened-prod', 'literal', 'write', 'allow', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-reopened-prod', 'literal', 'read', 'deny', '*', NULL),
	('prod-int', 'User:*', 'topic', 't000000000-reopened-prod', 'literal', 'write', 'deny', '*', NULL),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-closing-prod', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-app', 'topic', 't000000000-doomed-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-app', 'topic', 't000000000-vanished-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-former', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-leaver', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-mended', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-rotated', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-rotating', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL),
	('test-int', 'User:t000000000-rotated.2', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*', NULL);
INSERT INTO public.observed_acls VALUES
	('test-ext', 'User:t000000000-reader', 'topic', 't000000000-invoices-dev', 'literal', 'read', 'allow', '*'),
	('test-ext', 'User:t000000000-reader', 'group', 't000000000-reader', 'literal', 'read', 'allow', '*'),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-restored-prod', 'literal', 'write', 'allow', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-restored-prod', 'literal', 'read', 'deny', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-restored-prod', 'literal', 'write', 'deny', '*'),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-expired-prod', 'literal', 'write', 'allow', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-expired-prod', 'literal', 'read', 'deny', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-expired-prod', 'literal', 'write', 'deny', '*'),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-purged-prod', 'literal', 'write', 'allow', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-purged-prod', 'literal', 'read', 'deny', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-purged-prod', 'literal', 'write', 'deny', '*'),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-reopened-prod', 'literal', 'write', 'allow', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-reopened-prod', 'literal', 'read', 'deny', '*'),
	('prod-int', 'User:*', 'topic', 't000000000-reopened-prod', 'literal', 'write', 'deny', '*'),
	('prod-int', 'User:t000000000-client', 'topic', 't000000000-closing-prod', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-app', 'topic', 't000000000-doomed-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-app', 'topic', 't000000000-vanished-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-former', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-leaver', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-rotated', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-rotating', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*'),
	('test-int', 'User:t000000000-rotated.2', 'topic', 't000000000-orders-dev', 'literal', 'write', 'allow', '*');
INSERT INTO public.observed_names VALUES
	('test-int', 'user', 't000000000-guest'),
	('test-int', 'user', 't000000000-app'),
	('test-int', 'user', 't000000000-former'),
	('test-int', 'user', 't000000000-leaver'),
	('test-int', 'user', 't000000000-mended'),
	('test-int', 'user', 't000000000-rotated'),
	('test-int', 'user', 't000000000-rotated.2'),
	('test-int', 'user', 't000000000-rotating'),
	('test-ext', 'user', 't000000000-reader');
INSERT INTO public.observed_topics VALUES
	('prod-int', 't000000000-kept', DEFAULT, '{"id": "P6Z5NkKHQI6eqdWMen73vQ", "overrides": {}, "partitions": [{"id": 0, "leader": 2, "in_sync": [2, 3, 1], "replicas": [2, 3, 1]}]}', NULL, NULL, '2026-12-29 08:53:45.322185+00'),
	('prod-int', 't000000000-pruned', DEFAULT, '{"id": "YB0152N3RAWXaPekZuhbaQ", "overrides": {}, "partitions": [{"id": 0, "leader": 3, "in_sync": [3, 1, 2], "replicas": [3, 1, 2]}]}', NULL, NULL, '2026-12-29 08:53:45.322185+00'),
	('prod-int', 't000000000-restored-prod', DEFAULT, '{"id": "_AOgSUCuQd6uK0MBkrqdwQ", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1, 2, 3], "replicas": [1, 2, 3]}]}', NULL, NULL, '2026-12-29 08:53:46.023345+00'),
	('prod-int', 't000000000-expired-prod', DEFAULT, '{"id": "5u4C0Y4GQ9WBIQrHIt0kGg", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1, 2, 3], "replicas": [1, 2, 3]}]}', NULL, NULL, '2026-12-29 08:53:46.585097+00'),
	('prod-int', 't000000000-purged-prod', DEFAULT, '{"id": "4PtXSN3iT26R6Ef7GHdtrw", "overrides": {}, "partitions": [{"id": 0, "leader": 2, "in_sync": [2, 3, 1], "replicas": [2, 3, 1]}]}', NULL, NULL, '2026-12-29 08:53:46.981766+00'),
	('test-int', 't000000000-stray', DEFAULT, '{"id": "FmwEZLxARD6uelbzqVe9Ow", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:42.206568+00'),
	('test-int', 't000000000-moving-dev', DEFAULT, '{"id": "N23DEixnRIKieOZ3DWdziw", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:40.842769+00'),
	('test-int', 't000000000-shared-dev', DEFAULT, '{"id": "vV48McddTXGPTAo2GJtDxg", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:40.663184+00'),
	('prod-int', 't000000000-reopened-prod', DEFAULT, '{"id": "QkEUGxy4Q0atOKPV0E7Wew", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1, 2, 3], "replicas": [1, 2, 3]}]}', NULL, NULL, '2026-12-29 08:53:47.406589+00'),
	('test-ext', 't000000000-invoices-dev', DEFAULT, '{"id": "QZlmE5lXT5CuHgcnWUFRew", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:42.921927+00'),
	('prod-int', 't000000000-unused-prod', DEFAULT, '{"id": "mynmZYISROikLJBxBqxIzw", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1, 2, 3], "replicas": [1, 2, 3]}]}', NULL, NULL, '2026-12-29 08:53:45.022785+00'),
	('prod-int', 't000000000-closing-prod', DEFAULT, '{"id": "kV83bELsQKWa_EAsXHUCug", "overrides": {}, "partitions": [{"id": 0, "leader": 2, "in_sync": [2, 3, 1], "replicas": [2, 3, 1]}]}', NULL, NULL, '2026-12-29 08:53:47.764825+00'),
	('prod-int', 't000000000-replicated-prod', DEFAULT, '{"id": "WjIvlnkeRISQiZRGXuAl3w", "overrides": {}, "partitions": [{"id": 0, "leader": 3, "in_sync": [3], "replicas": [3]}]}', NULL, NULL, '2026-12-29 08:53:48.175087+00'),
	('test-int', 't000000000-doomed-dev', DEFAULT, '{"id": "H3R32qeaQAyLkIDOHfD72w", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:48.596689+00'),
	('test-int', 't000000000-edited-dev', DEFAULT, '{"id": "bFaVWZMZRNCUvVJgVcmjAA", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:48.495714+00'),
	('test-int', 't000000000-orders-dev', DEFAULT, '{"id": "McGy4LHlRCKapBSJJ1XS0g", "overrides": {}, "partitions": [{"id": 0, "leader": 1, "in_sync": [1], "replicas": [1]}]}', '{"groups": [], "written": 0, "messages": 0, "last_write": null}', 0, '2026-12-29 08:53:48.340311+00');
INSERT INTO public.people VALUES
	('01a2c101-555b-75f4-a10a-cbb701d3674d', 'http://127.0.0.1:8180/realms/topicdesk', '00000000-0000-4000-8000-000000000002', 'bob', 'bob@example.com', '{"listed": ["/teams/logistics"]}', '2026-12-29 08:53:39.800275+00');
INSERT INTO public.requests OVERRIDING SYSTEM VALUE VALUES
	(1, 'test-int', 'payments', 'Create t000000000-wide-dev', 'Beyond the rules: This cluster''s policy wants partitions to be at most 4, and it would be 6.', '{"pins": [], "action": {"kind": "create_topics", "team": "payments", "topics": [{"name": "t000000000-wide-dev", "configs": {}, "partitions": 6, "description": "", "organisation": null, "replication_factor": null}]}, "source": null}', '[{"sign": "add", "text": "topic t000000000-wide-dev: 6 partitions, 1 replica"}]', '[{"by": null, "party": "admin", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:40.422685+00'),
	(2, 'test-int', 'logistics', 'Access for t000000000-guest: consumer of t000000000-shared-dev', 'To ship.', '{"pins": ["01a2c101-5854-73f3-8919-5b5d761c285a", "01a2c101-5ad7-70f8-8236-7e90c55770b6"], "action": {"id": "01a2c101-5c21-7299-8d0c-343bb11f9840", "kind": "grant", "spec": {"kind": "topic", "role": "consumer", "group": null, "topic": "t000000000-shared-dev", "transactional_id": null}, "principal": "t000000000-guest", "expires_at": [2099, 1, 0, 0, 0, 0, 0, 0, 0]}, "source": null}', '[{"sign": "add", "text": "User:t000000000-guest: allow Read on topic t000000000-shared-dev"}, {"sign": "add", "text": "User:t000000000-guest: allow Read on group t000000000-guest"}, {"sign": "change", "text": "until 2099-01-01 00:00 UTC"}]', '[{"by": null, "team": "payments", "party": "owners", "person_id": null}]', 'bob', '01a2c101-555b-75f4-a10a-cbb701d3674d', NULL, 'open', '', '{}', '2026-12-29 08:53:41.604044+00'),
	(3, 'test-int', 'payments', 'Transfer t000000000-moving-dev to logistics', 'Yours.', '{"pins": ["01a2c101-5922-77c7-9127-abc893061a4b"], "action": {"to": "logistics", "kind": "transfer", "topic": "t000000000-moving-dev"}, "source": null}', '[{"sign": "change", "text": "owner of t000000000-moving-dev: payments → logistics. Its grants stay."}]', '[{"by": null, "team": "logistics", "party": "owners", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:41.824984+00'),
	(4, 'test-int', 'payments', 'Assign t000000000-stray to payments', 'Ours.', '{"pins": [], "action": {"kind": "claim", "team": "payments", "selection": {"groups": [], "prefix": null, "topics": ["t000000000-stray"], "principals": [], "transactional_ids": []}}, "source": null}', '[{"sign": "add", "text": "topic t000000000-stray goes to payments"}]', '[{"by": null, "party": "admin", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:42.247311+00'),
	(5, 'test-ext', 'payments', 'Create t000000000-invoices-retry-dev, t000000000-invoices-dlq-dev for t000000000-reader', '', '{"pins": ["01a2c101-6216-7277-9e07-80a8cd14527a", "01a2c101-6549-739d-84e5-26a744262685", "01a2c101-6549-739d-84e5-26a86af1cb0b"], "action": {"kind": "several", "title": "Create t000000000-invoices-retry-dev, t000000000-invoices-dlq-dev for t000000000-reader", "actions": [{"kind": "create_topics", "team": "payments", "topics": [{"name": "t000000000-invoices-retry-dev", "configs": {}, "partitions": 1, "description": "Messages of t000000000-invoices-dev that t000000000-reader has to try again.", "organisation": null, "replication_factor": null}, {"name": "t000000000-invoices-dlq-dev", "configs": {}, "partitions": 1, "description": "Messages of t000000000-invoices-dev that t000000000-reader gave up on.", "organisation": null, "replication_factor": null}]}, {"id": "01a2c101-6420-7792-b2ba-ab34920ba2d2", "kind": "grant", "spec": {"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-invoices-retry-dev", "transactional_id": null}, "principal": "t000000000-reader", "expires_at": null}, {"id": "01a2c101-6420-7792-b2ba-ab35d935a7a8", "kind": "grant", "spec": {"kind": "topic", "role": "consumer", "group": "t000000000-reader", "topic": "t000000000-invoices-retry-dev", "transactional_id": null}, "principal": "t000000000-reader", "expires_at": null}, {"id": "01a2c101-6420-7792-b2ba-ab3631fceeff", "kind": "grant", "spec": {"kind": "topic", "role": "producer", "group": null, "topic": "t000000000-invoices-dlq-dev", "transactional_id": null}, "principal": "t000000000-reader", "expires_at": null}, {"id": "01a2c101-6420-7792-b2ba-ab3764c85e22", "kind": "grant", "spec": {"kind": "topic", "role": "consumer", "group": "t000000000-reader", "topic": "t000000000-invoices-dlq-dev", "transactional_id": null}, "principal": "t000000000-reader", "expires_at": null}]}, "source": null}', '[{"sign": "add", "text": "topic t000000000-invoices-retry-dev: 1 partition, 1 replica"}, {"sign": "add", "text": "topic t000000000-invoices-dlq-dev: 1 partition, 1 replica"}, {"sign": "add", "text": "User:t000000000-reader: allow Write on topic t000000000-invoices-retry-dev"}, {"sign": "add", "text": "User:t000000000-reader: allow Read on topic t000000000-invoices-retry-dev"}, {"sign": "add", "text": "User:t000000000-reader: allow Read on group t000000000-reader"}, {"sign": "add", "text": "User:t000000000-reader: allow Write on topic t000000000-invoices-dlq-dev"}, {"sign": "add", "text": "User:t000000000-reader: allow Read on topic t000000000-invoices-dlq-dev"}, {"sign": "add", "text": "User:t000000000-reader: allow Read on group t000000000-reader"}]', '[{"by": null, "team": "logistics", "party": "reviewers", "person_id": null}, {"by": null, "team": "payments", "party": "reviewers", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:43.870363+00'),
	(6, 'test-ext', 'payments', 'Edit t000000000-invoices-dev', '', '{"pins": ["01a2c101-61db-7150-99a6-206b88a7dec5"], "action": {"edit": {"reason": "", "configs": {"segment.ms": "1 day"}, "version": null, "partitions": null, "description": "Sent.", "organisation": null, "replication_factor": null}, "kind": "edit_topic", "topic": "t000000000-invoices-dev"}, "source": null}', '[{"sign": "change", "text": "description: \"\" → \"Sent.\""}, {"sign": "change", "text": "segment.ms: the cluster''s default → 1 day"}]', '[{"by": null, "team": "logistics", "party": "reviewers", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:44.146918+00'),
	(7, 'test-ext', 'payments', 'Create t000000000-reviewed-dev', '', '{"pins": [], "action": {"kind": "create_topics", "team": "payments", "topics": [{"name": "t000000000-reviewed-dev", "configs": {}, "partitions": 1, "description": "", "organisation": "Acme", "replication_factor": null}]}, "source": null}', '[{"sign": "add", "text": "topic t000000000-reviewed-dev: 1 partition, 1 replica"}]', '[{"by": "bob", "team": "logistics", "party": "reviewers", "person_id": "01a2c101-555b-75f4-a10a-cbb701d3674d"}, {"by": null, "team": "payments", "party": "reviewers", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:44.263244+00'),
	(8, 'test-ext', 'payments', 'Create t000000000-declared', 'Declared in main.', '{"pins": [], "action": {"kind": "create_topics", "team": "payments", "topics": [{"name": "t000000000-declared", "configs": {}, "partitions": 1, "description": "", "organisation": null, "replication_factor": null}]}, "source": "01a2c101-685f-72a9-96bd-4fca34dc9007"}', '[{"sign": "add", "text": "topic t000000000-declared: 1 partition, 1 replica"}]', '[{"by": null, "team": "logistics", "party": "reviewers", "person_id": null}, {"by": null, "team": "payments", "party": "reviewers", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:44.646646+00'),
	(9, 'prod-int', 'payments', 'Delete t000000000-unused-prod', 'Unused.', '{"pins": ["01a2c101-6938-7139-b6a7-b461b484c154"], "action": {"kind": "delete_topic", "topic": "t000000000-unused-prod", "immediately": false}, "source": null}', '[{"sign": "add", "text": "User:*: DENY Read on topic t000000000-unused-prod"}, {"sign": "add", "text": "User:*: DENY Write on topic t000000000-unused-prod"}, {"sign": "change", "text": "after 7 days of quarantine, unless it is restored:"}, {"sign": "remove", "text": "topic t000000000-unused-prod and all its messages"}]', '[{"by": null, "party": "admin", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:45.082828+00'),
	(10, 'prod-int', 'payments', 'Delete t000000000-pruned', 'Declared in main.', '{"pins": ["01a2c101-6a5a-750e-861c-79db01e84f3b"], "action": {"kind": "delete_topic", "topic": "t000000000-pruned", "immediately": false}, "source": "01a2c101-6a43-709f-a716-69237bb07ca9"}', '[{"sign": "add", "text": "User:*: DENY Read on topic t000000000-pruned"}, {"sign": "add", "text": "User:*: DENY Write on topic t000000000-pruned"}, {"sign": "change", "text": "after 7 days of quarantine, unless it is restored:"}, {"sign": "remove", "text": "topic t000000000-pruned and all its messages"}]', '[{"by": null, "party": "admin", "person_id": null}]', 'token tests (made by an operator)', NULL, '01a2c101-5720-7407-81e0-948756636bba', 'open', '', '{}', '2026-12-29 08:53:45.428992+00');
INSERT INTO public.reservations VALUES
	('test-int', 'group', 'literal', 't000000000-guest', 'logistics', false, NULL),
	('test-ext', 'group', 'literal', 't000000000-reader', 'payments', false, NULL),
	('prod-int', 'group', 'literal', 't000000000-client', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-app', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-former', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-leaver', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-mended', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-rotated', 'payments', false, NULL),
	('test-int', 'group', 'literal', 't000000000-rotating', 'payments', false, NULL);
INSERT INTO public.sources VALUES
	('01a2c101-685f-72a9-96bd-4fca34dc9007', 'test-ext', 'payments', 'main', NULL),
	('01a2c101-6a43-709f-a716-69237bb07ca9', 'prod-int', 'payments', 'main', NULL);
INSERT INTO public.teams VALUES
	('logistics', true, false, DEFAULT),
	('payments', true, false, DEFAULT);
INSERT INTO public.tokens VALUES
	('01a2c101-5720-7407-81e0-948756636bba', '\xf61c561d7b404ee83f55429b6165eb8c8bc229fbffabd481336c09d718600118', 'tests', 'payments', false, 'an operator', NULL, '2026-12-29 08:53:40.254058+00', '2027-03-29 08:53:40.256069+00', '2026-12-29 08:53:40.330648+00', NULL, false, NULL),
	('01a2c101-5a6a-7133-ac70-e5b6e5949442', '\xd1bd0385a18d580cbdefd95a24ac4d487d7973ee670259c8d0753dc0e96ac143', 'tests', 'logistics', false, 'an operator', NULL, '2026-12-29 08:53:41.096184+00', '2027-03-29 08:53:41.098401+00', '2026-12-29 08:53:41.148837+00', NULL, false, NULL),
	('01a2c101-60f9-7712-91d5-3e64eccb0029', '\xa488f30730508e9f075e14f19bd8cbf4d6920558c1c4627db2e672cbf08b19a6', 'tests', NULL, false, 'an operator', NULL, '2026-12-29 08:53:42.775676+00', '2027-03-29 08:53:42.777821+00', '2026-12-29 08:53:42.832029+00', NULL, false, NULL);
INSERT INTO public.topics VALUES
	('01a2c101-5854-73f3-8919-5b5d761c285a', 'test-int', 't000000000-shared-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'vV48McddTXGPTAo2GJtDxg', NULL, false, 1, '2026-12-29 08:53:40.559053+00', NULL),
	('01a2c101-5922-77c7-9127-abc893061a4b', 'test-int', 't000000000-moving-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'N23DEixnRIKieOZ3DWdziw', NULL, false, 1, '2026-12-29 08:53:40.759063+00', NULL),
	('01a2c101-61db-7150-99a6-206b88a7dec5', 'test-ext', 't000000000-invoices-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'QZlmE5lXT5CuHgcnWUFRew', NULL, false, 1, '2026-12-29 08:53:42.953785+00', NULL),
	('01a2c101-6f72-74dc-b379-7fd6ff6a8f97', 'prod-int', 't000000000-expired-prod', DEFAULT, 'payments', 'quarantined', '', NULL, 1, 3, '{}', '5u4C0Y4GQ9WBIQrHIt0kGg', '2027-01-05 08:53:46.754786+00', false, 2, '2026-12-29 08:53:46.470148+00', NULL),
	('01a2c101-6938-7139-b6a7-b461b484c154', 'prod-int', 't000000000-unused-prod', DEFAULT, 'payments', 'active', '', NULL, 1, 3, '{}', 'mynmZYISROikLJBxBqxIzw', NULL, false, 1, '2026-12-29 08:53:44.885549+00', NULL),
	('01a2c101-6a5a-750e-861c-79da0903624f', 'prod-int', 't000000000-kept', DEFAULT, 'payments', 'active', '', NULL, 1, 3, '{}', 'P6Z5NkKHQI6eqdWMen73vQ', NULL, false, 1, '2026-12-29 08:53:45.150445+00', '01a2c101-6a43-709f-a716-69237bb07ca9'),
	('01a2c101-6a5a-750e-861c-79db01e84f3b', 'prod-int', 't000000000-pruned', DEFAULT, 'payments', 'active', '', NULL, 1, 3, '{}', 'YB0152N3RAWXaPekZuhbaQ', NULL, false, 1, '2026-12-29 08:53:45.150445+00', '01a2c101-6a43-709f-a716-69237bb07ca9'),
	('01a2c101-6d2a-72b1-bc57-4796cabc1561', 'prod-int', 't000000000-restored-prod', DEFAULT, 'payments', 'quarantined', '', NULL, 1, 3, '{}', '_AOgSUCuQd6uK0MBkrqdwQ', '2027-01-05 08:53:46.315016+00', false, 2, '2026-12-29 08:53:45.882482+00', NULL),
	('01a2c101-7101-7040-a873-051bc6e2c25e', 'prod-int', 't000000000-purged-prod', DEFAULT, 'payments', 'quarantined', '', NULL, 1, 3, '{}', '4PtXSN3iT26R6Ef7GHdtrw', '2027-01-05 08:53:47.199703+00', false, 2, '2026-12-29 08:53:46.872432+00', NULL),
	('01a2c101-765f-7387-ba16-9e350e3fc2b6', 'test-int', 't000000000-orders-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'McGy4LHlRCKapBSJJ1XS0g', NULL, false, 1, '2026-12-29 08:53:48.247305+00', NULL),
	('01a2c101-784f-7335-aa5b-04b026837d3d', 'test-int', 't000000000-lost-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'NfVYTIGJQOqYTZzy6kF7Lg', NULL, false, 1, '2026-12-29 08:53:48.74787+00', NULL),
	('01a2c101-7416-7664-8f1e-2fd24ceadab6', 'prod-int', 't000000000-closing-prod', DEFAULT, 'payments', 'quarantined', '', NULL, 1, 3, '{}', 'kV83bELsQKWa_EAsXHUCug', '2027-01-05 08:53:51.828877+00', false, 2, '2026-12-29 08:53:47.668177+00', NULL),
	('01a2c101-72b8-715a-9a12-0d9b275f7a84', 'prod-int', 't000000000-reopened-prod', DEFAULT, 'payments', 'active', '', NULL, 1, 3, '{}', 'QkEUGxy4Q0atOKPV0E7Wew', NULL, false, 3, '2026-12-29 08:53:47.314026+00', NULL),
	('01a2c101-7598-74f2-8698-e1ffdb0b55e4', 'prod-int', 't000000000-replicated-prod', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'WjIvlnkeRISQiZRGXuAl3w', NULL, false, 2, '2026-12-29 08:53:48.051667+00', NULL),
	('01a2c101-84a3-73bf-8ebb-4bafda30235f', 'test-int', 't000000000-new-dev', DEFAULT, 'payments', 'pending', '', NULL, 1, 1, '{}', NULL, NULL, false, 1, '2026-12-29 08:53:51.903698+00', NULL),
	('01a2c101-76fe-73c4-a806-77d2e4f44131', 'test-int', 't000000000-edited-dev', DEFAULT, 'payments', 'active', '', NULL, 1, 1, '{}', 'bFaVWZMZRNCUvVJgVcmjAA', NULL, false, 2, '2026-12-29 08:53:48.409288+00', NULL),
	('01a2c101-7777-765d-8822-67009725da8c', 'test-int', 't000000000-doomed-dev', DEFAULT, 'payments', 'deleting', '', NULL, 1, 1, '{}', 'H3R32qeaQAyLkIDOHfD72w', NULL, false, 2, '2026-12-29 08:53:48.526882+00', NULL),
	('01a2c101-77e0-75af-b0b9-18e2829886a3', 'test-int', 't000000000-vanished-dev', DEFAULT, 'payments', 'deleting', '', NULL, 1, 1, '{}', 'rnpTMNxRRbC2e43HSQRlSg', NULL, false, 2, '2026-12-29 08:53:48.636769+00', NULL);
INSERT INTO public.usage_clocks VALUES
	('prod-int', '2026-12-29 08:53:40.272081+00', '2026-12-29 08:53:40.272081+00'),
	('test-int', '2026-12-29 08:53:51.730262+00', '2026-12-29 08:53:51.730262+00'),
	('test-ext', '2026-12-29 08:54:13.928457+00', '2026-12-29 08:54:13.928457+00');
INSERT INTO public.usage_days VALUES
	('2026-12-29', 'test-int', 't000000000-moving-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-int', 't000000000-shared-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-int', 't000000000-stray', '', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-ext', 't000000000-invoices-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-int', 't000000000-doomed-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-int', 't000000000-edited-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false),
	('2026-12-29', 'test-int', 't000000000-orders-dev', 'payments', '', 0, 0, 0, 0, 0, 0, false);
INSERT INTO public.usage_meters VALUES
	('test-int', 't000000000-stray', '{"team": "", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "FmwEZLxARD6uelbzqVe9Ow", "namespace": "", "partitions": 1}', '2026-12-29 08:53:42.688738+00'),
	('test-int', 't000000000-moving-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "N23DEixnRIKieOZ3DWdziw", "namespace": "", "partitions": 1}', '2026-12-29 08:53:42.688738+00'),
	('test-int', 't000000000-shared-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "vV48McddTXGPTAo2GJtDxg", "namespace": "", "partitions": 1}', '2026-12-29 08:53:42.688738+00'),
	('test-ext', 't000000000-invoices-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "QZlmE5lXT5CuHgcnWUFRew", "namespace": "", "partitions": 1}', '2026-12-29 08:53:43.07874+00'),
	('test-int', 't000000000-doomed-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "H3R32qeaQAyLkIDOHfD72w", "namespace": "", "partitions": 1}', '2026-12-29 08:53:51.420564+00'),
	('test-int', 't000000000-edited-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "bFaVWZMZRNCUvVJgVcmjAA", "namespace": "", "partitions": 1}', '2026-12-29 08:53:51.420564+00'),
	('test-int', 't000000000-orders-dev', '{"team": "payments", "bytes": 0, "counters": {"kept": 0, "written": 0, "consumed": {}, "kept_bytes": 0}, "kafka_id": "McGy4LHlRCKapBSJJ1XS0g", "namespace": "", "partitions": 1}', '2026-12-29 08:53:51.420564+00');
SELECT pg_catalog.setval('public.audit_id_seq', 145, true);
SELECT pg_catalog.setval('public.changes_id_seq', 119, true);
SELECT pg_catalog.setval('public.drift_id_seq', 3, true);
SELECT pg_catalog.setval('public.requests_id_seq', 10, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (cluster, principal);
ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_code_hash_key UNIQUE (code_hash);
ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_pkey PRIMARY KEY (device_hash);
ALTER TABLE ONLY public.drift
    ADD CONSTRAINT drift_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.grant_rules
    ADD CONSTRAINT grant_rules_pkey PRIMARY KEY (grant_id, resource, name, pattern, operation, permission, host);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.heartbeats
    ADD CONSTRAINT heartbeats_pkey PRIMARY KEY (cluster);
ALTER TABLE ONLY public.kafka_users
    ADD CONSTRAINT kafka_users_cluster_name_key UNIQUE (cluster, name);
ALTER TABLE ONLY public.kafka_users
    ADD CONSTRAINT kafka_users_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.managed_acls
    ADD CONSTRAINT managed_acls_pkey PRIMARY KEY (cluster, principal, resource, name, pattern, operation, permission, host);
ALTER TABLE ONLY public.notification_targets
    ADD CONSTRAINT notification_targets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.observed_topics
    ADD CONSTRAINT observed_topics_pkey PRIMARY KEY (cluster, name);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_issuer_subject_key UNIQUE (issuer, subject);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (cluster, resource, pattern, name);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id_hash);
ALTER TABLE ONLY public.sign_in_attempts
    ADD CONSTRAINT sign_in_attempts_pkey PRIMARY KEY (state_hash);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_cluster_team_name_key UNIQUE NULLS NOT DISTINCT (cluster, team, name);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.team_limits
    ADD CONSTRAINT team_limits_pkey PRIMARY KEY (cluster, team);
ALTER TABLE ONLY public.team_members
    ADD CONSTRAINT team_members_pkey PRIMARY KEY (person_id, team);
ALTER TABLE ONLY public.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_cluster_name_key UNIQUE (cluster, name);
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.trusts
    ADD CONSTRAINT trusts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.usage_clocks
    ADD CONSTRAINT usage_clocks_pkey PRIMARY KEY (cluster);
ALTER TABLE ONLY public.usage_days
    ADD CONSTRAINT usage_days_pkey PRIMARY KEY (cluster, day, topic, team);
ALTER TABLE ONLY public.usage_meters
    ADD CONSTRAINT usage_meters_pkey PRIMARY KEY (cluster, topic);
CREATE INDEX audit_change_id_idx ON public.audit USING btree (change_id) WHERE (change_id IS NOT NULL);
CREATE INDEX audit_cluster_id_idx ON public.audit USING btree (cluster, id);
CREATE INDEX audit_lower_idx ON public.audit USING gin (lower(object) public.gin_trgm_ops) WITH (gin_pending_list_limit='1024');
CREATE INDEX audit_person_id_id_idx ON public.audit USING btree (person_id, id);
CREATE INDEX audit_team_id_idx ON public.audit USING btree (team, id);
CREATE INDEX audit_topic_id_id_idx ON public.audit USING btree (topic_id, id);
CREATE INDEX changes_cluster_id_idx ON public.changes USING btree (cluster, id) WHERE (state = 'pending'::text);
CREATE INDEX changes_created_at_idx ON public.changes USING btree (created_at) WHERE (state = 'refused'::text);
CREATE INDEX changes_settled_at_idx ON public.changes USING btree (settled_at);
CREATE INDEX changes_topic_id_idx ON public.changes USING btree (topic_id) WHERE (state = 'pending'::text);
CREATE INDEX credentials_user_id_idx ON public.credentials USING btree (user_id);
CREATE INDEX drift_cluster_idx ON public.drift USING btree (cluster);
CREATE INDEX drift_topic_id_idx ON public.drift USING btree (topic_id);
CREATE INDEX grant_rules_name_idx ON public.grant_rules USING btree (name);
CREATE INDEX grant_rules_resource_idx ON public.grant_rules USING btree (resource) WHERE (pattern = 'prefixed'::text);
CREATE INDEX grants_cluster_expires_at_idx ON public.grants USING btree (cluster, expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX grants_topic_id_idx ON public.grants USING btree (topic_id);
CREATE INDEX grants_user_id_idx ON public.grants USING btree (user_id);
CREATE INDEX kafka_users_team_idx ON public.kafka_users USING btree (team);
CREATE INDEX observed_acls_cluster_idx ON public.observed_acls USING btree (cluster) WHERE (pattern = 'prefixed'::text);
CREATE INDEX observed_acls_name_idx ON public.observed_acls USING hash (name);
CREATE INDEX observed_acls_principal_idx ON public.observed_acls USING hash (principal);
CREATE INDEX observed_names_name_idx ON public.observed_names USING hash (name);
CREATE INDEX observed_topics_cluster_collision_key_idx ON public.observed_topics USING btree (cluster, collision_key);
CREATE INDEX observed_topics_lower_idx ON public.observed_topics USING gin (lower(name) public.gin_trgm_ops) WITH (gin_pending_list_limit='128');
CREATE INDEX observed_topics_name_cluster_idx ON public.observed_topics USING btree (name, cluster);
CREATE INDEX outbox_target_id_due_at_idx ON public.outbox USING btree (target_id, due_at);
CREATE INDEX requests_id_idx ON public.requests USING btree (id) WHERE (state = 'open'::text);
CREATE INDEX reservations_cluster_idx ON public.reservations USING btree (cluster) WHERE is_namespace;
CREATE INDEX reservations_cluster_resource_replace_idx ON public.reservations USING btree (cluster, resource, replace(name, '.'::text, '_'::text)) WHERE (pattern = 'literal'::text);
CREATE INDEX sessions_person_id_idx ON public.sessions USING btree (person_id);
CREATE INDEX tokens_trust_id_expires_at_idx ON public.tokens USING btree (trust_id, expires_at);
CREATE INDEX topics_cluster_collision_key_idx ON public.topics USING btree (cluster, collision_key);
CREATE INDEX topics_cluster_name_idx ON public.topics USING btree (cluster, name) WHERE (status = 'pending'::text);
CREATE INDEX topics_cluster_purge_at_idx ON public.topics USING btree (cluster, purge_at) WHERE (purge_at IS NOT NULL);
CREATE INDEX topics_lower_idx ON public.topics USING gin (lower(name) public.gin_trgm_ops) WITH (gin_pending_list_limit='128');
CREATE INDEX topics_name_cluster_idx ON public.topics USING btree (name, cluster);
CREATE INDEX topics_team_name_idx ON public.topics USING btree (team, name);
CREATE UNIQUE INDEX trusts_issuer_project_id_team_coalesce_coalesce1_idx ON public.trusts USING btree (issuer, project_id, team, COALESCE(git_ref, ''::text), COALESCE(environment, ''::text));
CREATE INDEX usage_days_team_day_idx ON public.usage_days USING btree (team, day);
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.kafka_users(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.people(id);
ALTER TABLE ONLY public.drift
    ADD CONSTRAINT drift_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES public.topics(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grant_rules
    ADD CONSTRAINT grant_rules_grant_id_fkey FOREIGN KEY (grant_id) REFERENCES public.grants(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_topic_id_fkey FOREIGN KEY (topic_id) REFERENCES public.topics(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.kafka_users(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.heartbeats
    ADD CONSTRAINT heartbeats_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.kafka_users
    ADD CONSTRAINT kafka_users_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.kafka_users
    ADD CONSTRAINT kafka_users_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id);
ALTER TABLE ONLY public.kafka_users
    ADD CONSTRAINT kafka_users_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.notification_targets
    ADD CONSTRAINT notification_targets_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_target_id_fkey FOREIGN KEY (target_id) REFERENCES public.notification_targets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.people(id);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.team_limits
    ADD CONSTRAINT team_limits_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.team_limits
    ADD CONSTRAINT team_limits_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.team_members
    ADD CONSTRAINT team_members_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.people(id);
ALTER TABLE ONLY public.team_members
    ADD CONSTRAINT team_members_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.people(id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_trust_id_fkey FOREIGN KEY (trust_id) REFERENCES public.trusts(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_cluster_fkey FOREIGN KEY (cluster) REFERENCES public.clusters(name);
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_source_id_fkey FOREIGN KEY (source_id) REFERENCES public.sources(id);
ALTER TABLE ONLY public.topics
    ADD CONSTRAINT topics_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
ALTER TABLE ONLY public.trusts
    ADD CONSTRAINT trusts_team_fkey FOREIGN KEY (team) REFERENCES public.teams(name);
