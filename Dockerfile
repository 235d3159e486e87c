FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --profile dist --locked -p paperclip-server -p paperclip-worker -p paperclip-cli \
    && install -D -t /binaries target/dist/paperclip-server target/dist/paperclip-worker target/dist/paperclip

FROM debian:bookworm-slim
# git is for worktrees, curl and jq for shell agents, and tini reaps the processes that agents leave behind.
# Debian drops old versions from its archive, so a pinned one would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git jq tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 paperclip \
    && useradd --create-home --uid 1001 agents \
    && install -d -m 700 -o paperclip -g paperclip /var/lib/paperclip
COPY --from=build /binaries/ /usr/local/bin/
COPY LICENSE /usr/share/doc/paperclip/
ENV PAPERCLIP_DATA_DIR=/var/lib/paperclip PAPERCLIP_LISTEN=0.0.0.0:3100
USER 1000:1000
VOLUME /var/lib/paperclip
EXPOSE 3100
ENTRYPOINT ["tini", "--"]
CMD ["paperclip-server"]
