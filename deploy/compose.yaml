# Three replicas on one PostgreSQL, behind nginx. See docs/operations.md.
name: casemate

x-replica: &replica
  build: ..
  # To serve your own files, mount them in every replica and name them here.
  command: [serve]
  environment:
    CASEMATE_STORE: postgresql://casemate@postgres/casemate
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    CASEMATE_ADMIN_TOKEN: ${CASEMATE_ADMIN_TOKEN:?set it in deploy/.env}
    CASEMATE_PLAY_TOKEN: ${CASEMATE_PLAY_TOKEN:?set it in deploy/.env}
    CASEMATE_SIGNING_KEY: ${CASEMATE_SIGNING_KEY:?set it in deploy/.env}
  depends_on:
    postgres: {condition: service_healthy}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 15s

services:
  casemate-0: *replica
  casemate-1: *replica
  casemate-2: *replica

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: casemate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=casemate]
      interval: 2s
      retries: 30
    restart: unless-stopped

  nginx:
    image: nginx:1.28
    user: "101:101"
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    # On this machine only. Add TLS to nginx.conf before you publish them further.
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8050:8050"]
    # nginx looks the replicas up once, when it starts.
    depends_on:
      casemate-0: &healthy {condition: service_healthy, restart: true}
      casemate-1: *healthy
      casemate-2: *healthy
    cap_drop: [ALL]
    restart: unless-stopped

volumes:
  postgres:
