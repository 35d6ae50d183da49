"""PostgreSQL's tables. Hashed bytes are `bytea`, since `jsonb` would rewrite them."""

# By table, the column that holds a value's text, words or digest, and its type.
TEXT_COLUMNS = {
    "dent8.bodies": ("data", "bytea"),
    "dent8.rows": ("key", "bytea"),
    "dent8.documents": ("words", 'text COLLATE "C"'),
    "dent8.postings": ("word", 'text COLLATE "C"'),
}
NO_SAMPLES = [
    f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0"
    for table, (column, _) in TEXT_COLUMNS.items()
]
# Giving a column the type that it has rewrites nothing, and drops its statistics.
DROP_SAMPLES = [
    f"ALTER TABLE {table} ALTER {column} TYPE {kind}"
    for table, (column, kind) in TEXT_COLUMNS.items()
]
STATISTICS = "pg_catalog.pg_statistic"

TABLES = r"""
CREATE SCHEMA IF NOT EXISTS dent8;

-- An entry names its source, authority, write path, times and verdict, and each assertion in it
-- has a subject, a predicate, a value and evidence. jsonb cannot hold NUL, hence the replace.
-- A session plans a PL/pgSQL function once, and one in plain SQL for every insert.
CREATE OR REPLACE FUNCTION dent8.complete(data bytea, place bigint) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog AS $$
DECLARE
    entry jsonb := replace(convert_from(data, 'UTF8'), E'\\u0000', E'\\u0001')::jsonb;
BEGIN
    RETURN coalesce(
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
        false);
END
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

-- ANALYZE would copy samples of these columns into the catalog, which no erasure reaches.
""" + "".join(f"{statement};\n" for statement in NO_SAMPLES)

WRITER_ROLE = """
-- What dent8 runs as: CREATE ROLE dent8 LOGIN IN ROLE dent8_writer. It must not own the tables.
-- It adds entries and never changes one. It deletes a body only to erase it.
DO $$ BEGIN
    IF to_regrole('dent8_writer') IS NULL THEN CREATE ROLE dent8_writer NOLOGIN; END IF;
END $$;
GRANT USAGE ON SCHEMA dent8 TO dent8_writer;
GRANT SELECT, INSERT ON dent8.entries TO dent8_writer;
GRANT SELECT, INSERT, DELETE ON dent8.bodies TO dent8_writer;
GRANT SELECT, INSERT, UPDATE, DELETE ON dent8.rows, dent8.documents, dent8.postings TO dent8_writer;
-- From PostgreSQL 17 on, it can also rewrite the tables' files after an erasure.
DO $$ BEGIN
    IF current_setting('server_version_num')::int >= 170000 THEN
        GRANT MAINTAIN ON dent8.bodies, dent8.rows, dent8.documents, dent8.postings TO dent8_writer;
    END IF;
END $$;
"""
