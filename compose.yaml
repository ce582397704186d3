# Two web processes and two workers on PostgreSQL and Valkey. See docs/deployment.md.
x-cuga: &cuga
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env  # the model's and the tools' secrets, and CUGA_<SECTION>__<KEY> settings
      required: false
  environment:
    DATABASE_URL: postgresql://cuga:${POSTGRES_PASSWORD:?Set it in .env, to letters and digits}@postgres/cuga
    REDIS_URL: redis://valkey:6379/0
    # The local model listens on loopback, where other containers cannot reach it.
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:?Set it in .env, with OPENAI_API_KEY and MODEL_NAME}
    CUGA_SERVER__LOG_FORMAT: json
  volumes:
    - home:/data
    - models:/home/cuga/.cache
  depends_on:
    postgres:
      condition: service_healthy
    valkey:
      condition: service_healthy

services:
  web:
    <<: *cuga
    ports: ["127.0.0.1:7860:7860"]

  web-2:
    <<: *cuga
    ports: ["127.0.0.1:7861:7860"]

  worker:
    <<: *cuga
    command: ["worker"]
    stop_grace_period: 45s
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=300"]
    shm_size: 256m
    environment:
      POSTGRES_USER: cuga
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "cuga"]
      interval: 5s
      start_period: 60s

  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: ["valkey-server", "--save", ""]  # it holds nothing that the database lacks
    healthcheck:
      test: ["CMD", "valkey-cli", "ping"]
      interval: 5s

volumes:
  home:
  models:
  postgres:
