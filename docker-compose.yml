services:
  memoryd:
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
    restart: unless-stopped
    # Time to finish the requests in flight, and then to bring the files up to date.
    stop_grace_period: 30s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
