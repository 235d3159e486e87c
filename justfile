# Start the server, on SQLite unless DATABASE_URL is set.
run *flags:
    cargo run --release -- {{flags}}

# Watch scripted agents audit a source tree.
demo *flags:
    cargo run --release -- demo {{flags}}

# Run every test, on both engines.
test *filter:
    cargo test --workspace {{filter}}

# Test the pages in Chromium. It needs npm.
test-pages:
    .ci/pages

# Remake the pictures in docs/images.
screenshots:
    .ci/pages screenshots

# Drive the real Claude Code and Codex against a scripted model. It needs npm, and Linux.
test-agents:
    .ci/agents

# Simulate more and longer than the tests do. `just simulate 17..18` replays a seed.
simulate seeds="0..100" steps="500":
    SIMULATION_SEEDS={{seeds}} SIMULATION_STEPS={{steps}} cargo test --workspace --test api simulation::on_sqlite

# Check formatting, lints and docs.
lint:
    .ci/lint

# Time the real server. Words pick engines and workloads, as in `just bench sqlite wake`.
bench *words:
    cargo bench --bench server -- {{words}}

# Pack the release binaries into target/dist, with a checksum.
dist:
    .ci/dist
