-- What each transaction of a large import has made. The rows go when the import finishes, or is undone.
CREATE TABLE import_slices (
    id UUID PRIMARY KEY NOT NULL,
    import_id UUID NOT NULL,
    company_id UUID NOT NULL REFERENCES companies ON DELETE CASCADE,
    made JSONB NOT NULL,
    created_at TIMESTAMPTZ NOT NULL
);
CREATE INDEX import_slices_by_import ON import_slices (import_id, id);
