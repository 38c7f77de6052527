-- Made at the first start, in the first schema of the search path.

CREATE TABLE casemate_format (version integer NOT NULL);

CREATE TABLE casemate_case_bases (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    -- Rises at every claim. A write takes effect only under the epoch that its journal was claimed at.
    epoch bigint NOT NULL DEFAULT 0,
    -- The replica that holds the lease, where the others reach it, and until when, by this server's clock.
    owner text NOT NULL DEFAULT '',
    address text NOT NULL DEFAULT '',
    expires timestamptz NOT NULL DEFAULT '-infinity',
    -- Names the definition that was last applied.
    edition text NOT NULL DEFAULT '',
    position bigint NOT NULL DEFAULT 0,
    first_part bigint NOT NULL DEFAULT 1,
    last_part bigint NOT NULL DEFAULT 0,
    -- The last journal position that the parts replace.
    checkpointed bigint NOT NULL DEFAULT 0,
    checksum bigint NOT NULL
) WITH (fillfactor = 20);  -- Every append rewrites its row, which then stays in its page.

CREATE TABLE casemate_parts (
    number bigint REFERENCES casemate_case_bases ON DELETE CASCADE,
    position bigint,
    checksum bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (number, position)
);

CREATE TABLE casemate_journal (
    number bigint REFERENCES casemate_case_bases ON DELETE CASCADE,
    position bigint,
    checksum bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (number, position)
);

-- An entry is read once at most, so compressing it would cost more than it saves.
ALTER TABLE casemate_journal ALTER content SET STORAGE EXTERNAL;
