-- Run this on every shard: clickhouse-client --multiquery < schema.sql
-- It needs a cluster called etwlens in the servers' configuration. docs/fleet.md explains the columns.
--
-- Each host writes to the NAME_local tables of the one shard that its name chooses. A row can arrive twice, so read the
-- views, which span the shards and count each row once.

CREATE DATABASE IF NOT EXISTS etwlens;

CREATE TABLE IF NOT EXISTS etwlens.events_local (
    host String, trace String, id Int64, time DateTime('UTC'), time_ns Int64,
    ts Int64,
    cpu Int64,
    pid Nullable(Int64),
    tid Nullable(Int64),
    process String,
    provider String,
    provider_name String,
    name String,
    level Int64,
    fields String
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(time) ORDER BY (host, trace, id);

CREATE TABLE IF NOT EXISTS etwlens.interrupts_local (
    host String, trace String, id Int64, time DateTime('UTC'), time_ns Int64,
    ts Int64,
    cpu Int64,
    kind String,
    duration_ns Int64,
    driver String,
    driver_key String,
    routine_offset String
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(time) ORDER BY (host, trace, id);

-- A row is the latest judgement of one process, with an element in each array for each of its leaks. It has no
-- partitions, because a judgement must replace those of earlier months. The highest revision wins, here and in
-- faults_local, since an insert that timed out may be stored after a later one.
CREATE TABLE IF NOT EXISTS etwlens.leaks_local (
    host String, trace String, id Int64, time DateTime('UTC'), time_ns Int64,
    revision UInt64,
    source String,
    origin String,
    process String,
    pid Nullable(Int64),
    snapshots Int64,
    duration_ns Int64,
    verdicts Array(String),
    places Array(String),
    stacks Array(String),
    leaked Array(Int64)
) ENGINE = ReplacingMergeTree(revision) ORDER BY (host, trace, id, source);

CREATE TABLE IF NOT EXISTS etwlens.faults_local (
    host String, trace String, id Int64, time DateTime('UTC'), time_ns Int64,
    revision UInt64,
    dump String,
    process String,
    code String,
    code_name String,
    signature String,
    signature_text String,
    basis String
) ENGINE = ReplacingMergeTree(revision) ORDER BY (host, trace, id);

-- A host whose rules.db was replaced uses its ids again, so they alone do not tell firings apart.
CREATE TABLE IF NOT EXISTS etwlens.firings_local (
    host String, trace String, id Int64, time DateTime('UTC'), time_ns Int64,
    ts Int64,
    rule String,
    pid Nullable(Int64),
    value Nullable(Float64),
    details String,
    kept_as String
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(time) ORDER BY (host, trace, id, rule, ts);

CREATE TABLE IF NOT EXISTS etwlens.events_all AS etwlens.events_local
ENGINE = Distributed(etwlens, etwlens, events_local);
CREATE TABLE IF NOT EXISTS etwlens.interrupts_all AS etwlens.interrupts_local
ENGINE = Distributed(etwlens, etwlens, interrupts_local);
CREATE TABLE IF NOT EXISTS etwlens.leaks_all AS etwlens.leaks_local
ENGINE = Distributed(etwlens, etwlens, leaks_local);
CREATE TABLE IF NOT EXISTS etwlens.faults_all AS etwlens.faults_local
ENGINE = Distributed(etwlens, etwlens, faults_local);
CREATE TABLE IF NOT EXISTS etwlens.firings_all AS etwlens.firings_local
ENGINE = Distributed(etwlens, etwlens, firings_local);

CREATE VIEW IF NOT EXISTS etwlens.events AS SELECT * FROM etwlens.events_all FINAL;
CREATE VIEW IF NOT EXISTS etwlens.interrupts AS SELECT * FROM etwlens.interrupts_all FINAL;
CREATE VIEW IF NOT EXISTS etwlens.faults AS SELECT * FROM etwlens.faults_all FINAL;
CREATE VIEW IF NOT EXISTS etwlens.firings AS SELECT * FROM etwlens.firings_all FINAL;

CREATE VIEW IF NOT EXISTS etwlens.leaks AS
SELECT host, trace, id, time, time_ns, source, origin, process, pid, snapshots, duration_ns,
    verdict, place, stack, leaked_bytes
FROM (SELECT * FROM etwlens.leaks_all FINAL)
ARRAY JOIN verdicts AS verdict, places AS place, stacks AS stack, leaked AS leaked_bytes;
