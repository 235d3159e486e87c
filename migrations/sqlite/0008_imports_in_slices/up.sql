-- What each transaction of a large import has made. The rows go when the import finishes, or is undone.
CREATE TABLE import_slices (
    id TEXT PRIMARY KEY NOT NULL,
    import_id TEXT NOT NULL,
    company_id TEXT NOT NULL REFERENCES companies ON DELETE CASCADE,
    made TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX import_slices_by_import ON import_slices (import_id, id);
