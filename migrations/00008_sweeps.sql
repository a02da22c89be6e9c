-- +goose Up

-- A repository's sweeps hang on one row, which is neither a pull request nor a merge group.
ALTER TABLE pulls
    ADD swept_branch text,
    DROP CONSTRAINT pulls_check,
    ADD CONSTRAINT pulls_check CHECK (num_nonnulls(number, merge_group, swept_branch) = 1);
CREATE UNIQUE INDEX pulls_of_sweeps ON pulls (repository_id) WHERE swept_branch IS NOT NULL;

ALTER TABLE runs ADD sweep boolean NOT NULL DEFAULT false;

ALTER TABLE repositories
    -- When GitHub was last asked whether the default branch has moved from swept_commit.
    ADD sweep_checked_at timestamptz NOT NULL DEFAULT now(),
    ADD swept_commit     text NOT NULL DEFAULT '';

-- +goose Down
ALTER TABLE repositories DROP sweep_checked_at, DROP swept_commit;
DELETE FROM pulls WHERE swept_branch IS NOT NULL;
ALTER TABLE runs DROP sweep;
ALTER TABLE pulls
    DROP CONSTRAINT pulls_check,
    DROP swept_branch,
    ADD CONSTRAINT pulls_check CHECK ((number IS NULL) <> (merge_group IS NULL));
