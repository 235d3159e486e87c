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

# Drive the real Claude Code, Codex, Gemini CLI and OpenCode against a scripted model. It needs npm, and Linux.
test-agents:
    .ci/agents

# Simulate more and longer than the tests do. `just simulate 17..18` replays a seed.
simulate seeds="0..100" steps="500":
    SIMULATION_SEEDS={{seeds}} SIMULATION_STEPS={{steps}} cargo test --workspace --test api simulation::on_sqlite

# Run a cascade of 1,000 tasks on five machines, under faults. It needs root. `just chaos short` is what CI runs.
chaos *words:
    .ci/chaos {{words}}

# Look for a 500 with schemathesis.
schema examples="100":
    .ci/schema {{examples}}

# Fuzz the condition parser and the package reader.
fuzz seconds="300":
    .ci/fuzz {{seconds}}

# Check formatting, lints, docs and dependencies.
lint:
    .ci/lint
    .ci/deny

# Check on Linux that everything compiles for a Mac. It needs micromamba.
darwin:
    .ci/darwin

# Time the real server, as in `just bench sqlite wake`. `just bench --help` says how to time another beside it.
[positional-arguments]
bench *words:
    cargo build --profile dist --workspace --bins --bench server
    cargo bench --profile dist --workspace --bench server -- "$@"

# Give five small goals to a real model, as in `just trial http://localhost:8080`.
[positional-arguments]
trial *words:
    cargo bench --profile dev --workspace --bench trial -- "$@"

# Take the built-in prices from LiteLLM's latest table.
prices:
    .ci/prices

# Time the core's rules.
bench-core:
    cargo bench --profile dist --workspace --bench rules

# Pack the fastest binaries into target/archives, with a checksum.
dist:
    .ci/dist
