# `docker compose up` runs one server on SQLite.
# `docker compose up proxy` runs the `postgres` profile: PostgreSQL, two replicas and a proxy. See docs/postgres.md.

x-confined: &confined
  restart: unless-stopped
  # Time to finish the requests in flight, and then to bring the files up to date.
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  memoryd:
    <<: *confined
    build: .
    ports:
      - "127.0.0.1:8750:8750"
    environment:
      # Left empty, memoryd makes a key. Show it with: docker compose exec memoryd cat /data/api_key
      MEMORY_API_KEY: ${MEMORY_API_KEY:-}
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
        EXTRAS: "[postgres]"
    deploy:
      replicas: 2
    # Without a key, each would make one of its own, which the other refuses.
    command: [sh, -c, ": $${MEMORY_API_KEY:?must be set} && exec memoryd serve --host 0.0.0.0"]
    environment:
      MEMORY_DATABASE_URL: postgresql://memoryd@postgres/memoryd
      PGPASSWORD: ${POSTGRES_PASSWORD:-}  # apart from the URL, so that it needs no percent-encoding
      MEMORY_API_KEY: ${MEMORY_API_KEY:-}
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
