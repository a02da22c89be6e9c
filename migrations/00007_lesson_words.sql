-- +goose Up

-- The words by which a confirmed lesson is found: its own, and those of the causes that it explains.
-- Names such as MaxOpenConns and orders.customer_id are split first.
ALTER TABLE memory_nodes ADD COLUMN words tsvector GENERATED ALWAYS AS (
    CASE WHEN kind = 'lesson' AND data ->> 'status' = 'confirmed' OR kind = 'cause' AND data ? 'lesson_ids' THEN
        to_tsvector('english', regexp_replace(regexp_replace(
            coalesce(data ->> 'text', '') || ' ' || coalesce(data ->> 'error', '') || ' ' || coalesce(data ->> 'suspected', ''),
            '([a-z])([A-Z])', '\1 \2', 'g'), '[[:punct:]]+', ' ', 'g'))
    END) STORED;
CREATE INDEX memory_nodes_searchable ON memory_nodes (repository_id) WHERE words IS NOT NULL;

-- +goose Down
ALTER TABLE memory_nodes DROP COLUMN words;
