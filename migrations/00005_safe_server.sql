-- +goose Up

-- When the pull request was last found closed. Null while it is open.
ALTER TABLE pulls ADD closed_at timestamptz;
CREATE INDEX pulls_by_closing ON pulls (closed_at) WHERE closed_at IS NOT NULL;

ALTER TABLE runs
    -- The run gets no secrets, because a bot made its commit and no writer has approved it.
    ADD withheld boolean NOT NULL DEFAULT false,
    -- A busy server has looked at whether the queued run needs the machine.
    ADD screened boolean NOT NULL DEFAULT false,
    -- What the running step is waiting for, if anything.
    ADD waiting  text NOT NULL DEFAULT '';

-- Each repository that may have data here. It outlives the repository's pull requests, as memory does.
CREATE TABLE repositories (
    id              bigint PRIMARY KEY,
    installation_id bigint NOT NULL,
    name            text NOT NULL,
    -- When the App lost its access. Null while it is installed.
    removed_at      timestamptz
);
INSERT INTO repositories
SELECT DISTINCT ON (repository_id) repository_id, installation_id, repository FROM pulls ORDER BY repository_id, changed_at DESC;

-- When each owner last had a run started. An owner has one installation.
CREATE TABLE owner_turns (
    installation_id bigint PRIMARY KEY,
    served_at       timestamptz NOT NULL
);

-- +goose Down
DROP TABLE owner_turns, repositories;
ALTER TABLE runs DROP withheld, DROP screened, DROP waiting;
ALTER TABLE pulls DROP closed_at;
