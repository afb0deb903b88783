# Needs three secrets, in the environment or in a file `.env`: see docs/deployment.md.
name: handful

x-handful: &handful
  image: handful
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:size=16m"]  # Only for a library that ignores TMPDIR.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - models:/var/cache/handful
    # The image's TMPDIR, where uploads and downloads wait. With no name, each container has its own.
    - /var/tmp/handful
  # A crash can leave users' text there, so every start empties it.
  entrypoint: [sh, -c, 'find /var/tmp/handful -mindepth 1 -delete && exec "$$@"', sh]
  stop_grace_period: 35s

x-environment: &environment
  HANDFUL_DATABASE_URL: postgresql://handful@postgres:5432/handful
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD, for example to the output of openssl rand -hex 24}
  HANDFUL_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD to letters and digits}@redis:6379/0
  HANDFUL_MODELS: ${HANDFUL_MODELS:-}
  HANDFUL_READER: ${HANDFUL_READER:-}
  HANDFUL_WEBHOOKS: ${HANDFUL_WEBHOOKS:-}
  WEBHOOK_SECRET: ${WEBHOOK_SECRET:-}

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

services:
  api:
    <<: *handful
    command: [handful, serve]
    environment:
      <<: *environment
      HANDFUL_HOST: 0.0.0.0
      HANDFUL_PORT: "8000"
    ports: ["${HANDFUL_PUBLISH:-127.0.0.1:8000}:8000"]
    depends_on: *after-migration
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 5m  # the first start downloads the backbone

  worker:
    <<: *handful
    command: [handful, worker]
    environment:
      <<: *environment
      HANDFUL_HOST: 0.0.0.0
      HANDFUL_WORKER_METRICS_PORT: "9100"
    depends_on: *after-migration
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/metrics')"]
      interval: 10s
      timeout: 5s
      start_period: 5m

  migrate:
    <<: *handful
    # The only service that builds the image: several that build one tag collide.
    build:
      context: .
      dockerfile: docker/Dockerfile
    command: [handful, migrate]
    environment:
      <<: *environment
      HANDFUL_ADMIN_KEY: ${HANDFUL_ADMIN_KEY:?set HANDFUL_ADMIN_KEY, for example to the output of openssl rand -hex 24}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: handful
      POSTGRES_DB: handful
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Over TCP: during its first start the image runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, handful]
      interval: 5s
      timeout: 5s
      retries: 12

  redis:
    image: redis:7
    # Nothing in Redis needs to survive. Only entries that expire, the cache's, are evicted.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?}
      - --save
      - ""
      - --maxmemory
      - 512mb
      - --maxmemory-policy
      - volatile-lru
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  database:
  models:
