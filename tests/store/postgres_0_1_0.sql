-- The tables as release 0.1.0 made them.
CREATE SCHEMA IF NOT EXISTS dent8;

-- An entry names its source, authority, write path, times and verdict, and each assertion in it
-- has a subject, a predicate, a value and evidence. jsonb cannot hold NUL, hence the replace.
CREATE OR REPLACE FUNCTION dent8.complete(data bytea, place bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog AS $$
    SELECT coalesce(
        entry #>> '{write,source}' <> ''
        AND entry #>> '{write,authority}' <> ''
        AND entry #>> '{stamp,path}' <> ''
        AND entry #>> '{verdict,status}' <> ''
        AND entry #> '{stamp,position}' = to_jsonb(place)
        AND jsonb_typeof(entry #> '{write,at}') = 'number'
        AND jsonb_typeof(entry #> '{stamp,recorded_at}') = 'number'
        AND entry @? '$.write.events[0].kind'
        AND NOT entry @? '$.write.events[*] ? (@.kind == "fact.asserted" && !(
            exists(@.subject) && exists(@.predicate) && exists(@.body) && exists(@.evidence[0])))',
        false)
    FROM (SELECT replace(convert_from(data, 'UTF8'), E'\\u0000', E'\\u0001')::jsonb) AS e (entry)
$$;

CREATE TABLE IF NOT EXISTS dent8.entries (
    project bytea NOT NULL CHECK (length(project) = 32),
    position bigint NOT NULL CHECK (position >= 0),
    hash bytea NOT NULL CHECK (length(hash) = 32),
    write_id bytea NOT NULL CHECK (length(write_id) = 32),
    seq bigint CHECK (seq BETWEEN 0 AND position),
    data bytea NOT NULL,
    PRIMARY KEY (project, position),
    UNIQUE (write_id, project),
    CONSTRAINT required_fields CHECK (dent8.complete(data, position))
);
CREATE UNIQUE INDEX IF NOT EXISTS chain ON dent8.entries (project, seq) WHERE seq IS NOT NULL;

CREATE TABLE IF NOT EXISTS dent8.bodies (
    project bytea NOT NULL,
    position bigint NOT NULL,
    event bigint NOT NULL CHECK (event >= 0),
    data bytea NOT NULL,
    PRIMARY KEY (project, position, event),
    FOREIGN KEY (project, position) REFERENCES dent8.entries ON DELETE CASCADE
);

-- The rest is indexes, which `dent8 verify --repair` rebuilds. A key is UTF-8, whose bytes sort
-- as its code points do, whatever the database's collation.
CREATE TABLE IF NOT EXISTS dent8.rows (
    project bytea NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (project, key)
);
CREATE TABLE IF NOT EXISTS dent8.documents (
    project bytea NOT NULL,
    tier text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    fact_id text NOT NULL,
    words text COLLATE "C" NOT NULL,
    length integer NOT NULL,
    PRIMARY KEY (project, tier, number) INCLUDE (length)
);
CREATE TABLE IF NOT EXISTS dent8.postings (
    project bytea NOT NULL,
    tier text COLLATE "C" NOT NULL,
    word text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL,
    PRIMARY KEY (project, tier, word, number) INCLUDE (count, length)
);
