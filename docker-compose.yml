# `docker compose up` runs one server on SQLite.
# `docker compose up proxy` runs the `postgres` profile: PostgreSQL, two replicas and a proxy. See docs/postgres.md.

x-confined: &confined
  restart: unless-stopped
  # Time to finish the requests in flight, and then to bring the files up to date.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# A name with no value is taken from your shell or .env, and stays unset if neither has it. Compose has no wildcard.
# Left out are paths on your machine, and the settings of commands and hooks.
x-settings: &settings
  MEMORY_ENABLED:
  MEMORY_DATABASE_URL:
  MEMORY_KEEP_FILES:
  MEMORY_READ_TIMEOUT_SECONDS:
  MEMORY_MAX_MATCHES:
  MEMORY_REDACT_SECRETS:
  MEMORY_DEDUP_WINDOW_SECONDS:
  MEMORY_RETENTION_DAYS:
  MEMORY_STALE_GRACE_DAYS:
  MEMORY_ARCHIVE_DAYS:
  MEMORY_LIFETIMES:
  MEMORY_COMPACT_INTERVAL_SECONDS:
  MEMORY_COMPACT_THRESHOLD:
  MEMORY_API_KEY:
  MEMORY_REQUESTS_PER_MINUTE:
  MEMORY_LOG_REQUESTS:
  MEMORY_PHASES:
  MEMORY_EMBEDDING_MODEL:
  MEMORY_EMBEDDING_API_KEY:
  MEMORY_EMBEDDING_MIN_SIMILARITY:
  MEMORY_EMBEDDING_WAIT_SECONDS:

services:
  memoryd:
    <<: *confined
    build:
      context: .
      args:
        EXTRAS: ${MEMORYD_EXTRAS:-}
    ports:
      - "127.0.0.1:8750:8750"
    environment:
      # Without MEMORY_API_KEY, memoryd makes a key. Show it with: docker compose exec memoryd cat /data/api_key
      <<: *settings
      # Other services of this file reach it as http://memoryd:8750.
      MEMORY_ALLOWED_HOSTS: memoryd,${MEMORY_ALLOWED_HOSTS:-}
    volumes:
      - data:/data

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: memoryd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}  # the image refuses to start without one
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image keeps closed while it sets up a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memoryd]
      interval: 2s
      retries: 30

  replica:
    <<: *confined
    profiles: [postgres]
    build:
      context: .
      args:
        EXTRAS: postgres,${MEMORYD_EXTRAS:-}
    deploy:
      replicas: 2
    # Without a key, each would make one of its own, which the other refuses.
    command: [sh, -c, ": $${MEMORY_API_KEY_FILE:-$${MEMORY_API_KEY:?must be set}} && exec memoryd serve --host 0.0.0.0"]
    environment:
      <<: *settings
      MEMORY_DATABASE_URL: postgresql://memoryd@postgres/memoryd
      PGPASSWORD: ${POSTGRES_PASSWORD:-}  # apart from the URL, so that it needs no percent-encoding
      MEMORY_ALLOWED_HOSTS: proxy,${MEMORY_ALLOWED_HOSTS:-}
    depends_on:
      postgres:
        condition: service_healthy

  proxy:
    profiles: [postgres]
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports:
      - "127.0.0.1:8751:8750"
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on: [replica]

volumes:
  data:
  postgres:
