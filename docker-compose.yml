# Two gateway replicas on PostgreSQL, in front of three simulated clusters. docs/deployment.md describes it.
name: heddle

x-heddle: &heddle
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-check: &check
  interval: 3s
  timeout: 6s
  retries: 5
  start_period: 20s

x-cluster: &cluster
  <<: *heddle
  healthcheck:
    <<: *check
    test: [CMD, heddle, health, --url, "http://127.0.0.1:8088", --path, /isActive]

x-gateway: &gateway
  <<: *heddle
  # Jobs' tracking URLs and /conf name the gateway's host, and a container's own name resolves nowhere else.
  hostname: localhost
  command: serve --config /etc/heddle/heddle.toml
  volumes: ["./router-config/compose/heddle.toml:/etc/heddle/heddle.toml:ro"]
  secrets: [store-password]
  # Longer than shutdown.delay and shutdown.grace together.
  stop_grace_period: 30s
  healthcheck:
    <<: *check
    test: [CMD, heddle, health, --url, "http://127.0.0.1:8088"]
  depends_on:
    postgres: { condition: service_healthy }
    east: { condition: service_healthy }
    west: { condition: service_healthy }
    north: { condition: service_healthy }

services:
  # Without Kerberos, callers are who they say they are. So the ports are open to this machine only.
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8088:8088", "127.0.0.1:8032:8032", "127.0.0.1:8030:8030"]
  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:9088:8088", "127.0.0.1:9032:8032", "127.0.0.1:9030:8030"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: heddle
      POSTGRES_DB: heddle
      POSTGRES_PASSWORD_FILE: /run/secrets/store-password
    secrets: [store-password]
    volumes: ["store:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      # Over TCP: the server that the image runs while it creates the database has only a socket.
      test: [CMD, pg_isready, --dbname, "postgres://heddle@127.0.0.1:5432/heddle"]

  east:
    <<: *cluster
    command: sim --http 0.0.0.0:8088 --rpc 0.0.0.0:8032 --nodes 'w[1-16].east= res=32768:16' --workload 30 --seed 1
  west:
    <<: *cluster
    command: sim --http 0.0.0.0:8088 --rpc 0.0.0.0:8032 --nodes 'w[1-10].west= res=32768:16' --workload 20 --seed 2
  north:
    <<: *cluster
    command: sim --http 0.0.0.0:8088 --rpc 0.0.0.0:8032 --nodes 'w[1-3].north= res=16384:8' --workload 8 --seed 3

secrets:
  store-password:
    file: ${STORE_PASSWORD_FILE:-./router-config/compose/trial-password}

volumes:
  store:
