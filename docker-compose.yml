# `make up` writes the secrets to .env and starts this. docs/operating.md has the rest.
name: evenlink

x-settings: &settings
  EVENLINK_DATABASE_URL: postgresql://evenlink:${POSTGRES_PASSWORD:?run make up}@postgres:5432/evenlink
  EVENLINK_REDIS_URL: redis://:${REDIS_PASSWORD:?run make up}@redis:6379/0
  EVENLINK_STORAGE_URL: s3://evenlink/files
  EVENLINK_WEBHOOK_HOSTS: ${EVENLINK_WEBHOOK_HOSTS:-}
  AWS_ENDPOINT_URL: http://s3-relay:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: evenlink
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run make up}

x-confined: &confined
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-evenlink: &evenlink
  <<: *confined
  build: .
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    s3-relay: {condition: service_started}

x-ray: &ray
  <<: *confined
  profiles: [ray]
  build: {context: ., args: {PACKAGE: ".[ray]"}}
  # Ray runs whatever code it is sent, so its nodes cannot reach the database or the store.
  networks: [ray]
  shm_size: 2gb
  entrypoint: [sh, -c]
  # A node refuses to start without the token.
  environment: &ray-settings
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:-}
  healthcheck: {disable: true}

x-checked: &checked
  interval: 5s
  timeout: 10s
  start_period: 60s

services:
  api:
    <<: *evenlink
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000", --processes, "${EVENLINK_PROCESSES:-1}"]
    environment:
      <<: *settings
      EVENLINK_ADMIN_KEY: ${EVENLINK_ADMIN_KEY:?run make up}
    ports: ["127.0.0.1:${EVENLINK_PORT:-8000}:8000"]

  worker:
    <<: *evenlink
    command: [worker]
    environment: *settings
    # The image's check asks the API. A worker that hangs loses its lease to another instead.
    healthcheck: {disable: true}

  # `make up-ray` runs these three in place of `worker`.
  ray-head:
    <<: *ray
    command:
      - >-
        exec python -m evenlink.compute.ray_node --host ray-head --num-cpus=0
        --object-store-memory=500000000
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import socket; socket.create_connection(('ray-head', 6379), 5)"]

  ray-node:
    <<: *ray
    command:
      - >-
        exec python -m evenlink.compute.ray_node --join ray-head:6379
        --object-store-memory=1500000000
    depends_on:
      ray-head: {condition: service_healthy}

  # It reaches the cluster through a node of its own, which takes no work. If either of the two
  # ends, so does the container, which is then started again.
  ray-worker:
    <<: *ray
    networks: [default, ray]
    entrypoint: [bash, -c]
    command:
      - |
        python -m evenlink.compute.ray_node --join ray-head:6379 \
          --num-cpus=0 --object-store-memory=1500000000 &
        evenlink worker &
        worker=$$!
        trap : TERM
        wait -n
        kill "$$worker"
        wait "$$worker"
    environment:
      <<: [*settings, *ray-settings]
      EVENLINK_RAY_ADDRESS: ray-head:6379
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3-relay: {condition: service_started}
      ray-head: {condition: service_healthy}

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    # A failed statement may hold node ids, so it stays out of the log.
    # The default of 100 connections would allow only a few workers.
    command:
      [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, max_connections=300]
    environment:
      POSTGRES_USER: evenlink
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, evenlink]

  # It only wakes workers, so it keeps nothing.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run make up}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up}
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    # Its other ports check no key, and no option closes the gateway's own gRPC port. So it is
    # on no network, and `s3-relay` passes on the gateway's socket alone.
    network_mode: none
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.port=9333
      # Without it the filer connects twice, can then miss new volumes, and deletes nothing in them.
      - -master.port.grpc=19333
      # Deleted objects stay readable until their volume is compacted, so any garbage is enough.
      - -master.garbageThreshold=1e-12
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.port=8080
      - -volume.max=0
      - -filer.port=8888
      - -s3
      - -s3.ip.bind=127.0.0.1
      - -s3.localSocket=/sockets/s3.sock
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: evenlink
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run make up}
    volumes: ["s3:/data", "sockets:/sockets"]
    # Healthy once the gateway answers and the bucket is there, which the first check sees to.
    healthcheck:
      <<: *checked
      test:
        - CMD-SHELL
        - >-
          wget -qO /dev/null http://127.0.0.1:8333/healthz &&
          { wget -qO /dev/null http://127.0.0.1:8888/buckets/evenlink/ ||
          echo s3.bucket.create -name evenlink | weed shell -master=127.0.0.1:9333 | grep -q created; }

  s3-relay:
    image: nginx:1.28-alpine
    restart: unless-stopped
    entrypoint: [sh, -c]
    command: ['echo "$$CONFIG" > /tmp/relay.conf && exec nginx -e stderr -c /tmp/relay.conf']
    environment:
      # Only root may open the socket.
      CONFIG: |
        daemon off;
        user root;
        pid /tmp/relay.pid;
        error_log stderr;
        events { worker_connections 4096; }
        stream { server { listen 0.0.0.0:8333; proxy_pass unix:/sockets/s3.sock; } }
    volumes: ["sockets:/sockets"]
    depends_on:
      s3: {condition: service_healthy}

networks:
  ray: {internal: true}

volumes:
  postgres:
  s3:
  sockets:
