-- +goose Up

ALTER TABLE runs
    -- The headline of a run that is sure of its verdict and has yet to explain it.
    ADD early_verdict   text NOT NULL DEFAULT '',
    -- GitHub adds an annotation each time that it is sent one.
    ADD check_annotated boolean NOT NULL DEFAULT false;

-- When GitHub was last asked whether the App still has the repository.
ALTER TABLE repositories ADD checked_at timestamptz NOT NULL DEFAULT '-infinity';

-- Memory outlives pull requests, so it is the only trace of a repository that has long been idle.
INSERT INTO repositories (id, installation_id, name)
SELECT DISTINCT ON (repository_id) repository_id, 0, key FROM memory_nodes WHERE kind = 'repository'
ORDER BY repository_id, data ->> 'at' DESC
ON CONFLICT DO NOTHING;

ALTER TABLE repositories ALTER checked_at SET DEFAULT now();

-- +goose Down
ALTER TABLE repositories DROP checked_at;
ALTER TABLE runs DROP early_verdict, DROP check_annotated;
