# PostgreSQL, a server, and a worker for each of two pools. docs/install.md says how to start it.
name: paperclip

x-environment: &environment
  DATABASE_URL: postgres://paperclip:${POSTGRES_PASSWORD:?see docs/install.md}@postgres/paperclip
  # Each container would otherwise make a key of its own, and no worker could read the server's secrets.
  PAPERCLIP_SECRET_KEY: ${PAPERCLIP_SECRET_KEY:?see docs/install.md}

x-worker: &worker
  build: .
  # Root can start agents as another user, who cannot read the two values above.
  user: root
  environment:
    <<: *environment
    PAPERCLIP_API_URL: http://server:3100
    PAPERCLIP_RUN_AS: agents
  depends_on:
    server:
      condition: service_healthy
  restart: unless-stopped
  # Agents get up to 20 s to stop.
  stop_grace_period: 30s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: paperclip
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/install.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the temporary server of the first start listens on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=paperclip]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  server:
    build: .
    command: [paperclip-server, --no-worker]
    environment:
      <<: *environment
      PAPERCLIP_PUBLIC_URL: ${PAPERCLIP_PUBLIC_URL:-http://127.0.0.1:3100}
    ports:
      - 127.0.0.1:3100:3100
    volumes:
      - server:/var/lib/paperclip
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:3100/api/health"]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  worker-default:
    <<: *worker
    command: [paperclip-worker, --pool, default]
    volumes:
      - worker-default:/home/agents

  worker-builds:
    <<: *worker
    command: [paperclip-worker, --pool, builds]
    volumes:
      - worker-builds:/home/agents

volumes:
  postgres:
  server:
  worker-default:
  worker-builds:
