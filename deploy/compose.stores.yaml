# The stores of compose.yaml. MySQL is the source of truth; the data in Redis and NATS can be rebuilt from it.
services:
  mysql:
    image: mariadb:10.11
    command: [--max-connections=500, --max-allowed-packet=64M, --innodb-buffer-pool-size=1G]
    environment:
      MARIADB_DATABASE: feedmesh
      MARIADB_USER: feedmesh
      MARIADB_PASSWORD: ${MYSQL_PASSWORD:?}
      MARIADB_RANDOM_ROOT_PASSWORD: "yes"
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 2s
      retries: 60
    volumes: [mysql:/var/lib/mysql]
    restart: unless-stopped
  redis:
    image: redis:7.0
    command: [--requirepass, "${REDIS_PASSWORD:?}", --save, "", --maxmemory, 2gb, --maxmemory-policy, allkeys-lru]
    restart: unless-stopped
  nats:
    image: nats:2.10
    command: [--jetstream, --store_dir, /data, --user, feedmesh, --pass, "${NATS_PASSWORD:?}"]
    volumes: [nats:/data]
    restart: unless-stopped
volumes:
  mysql:
  nats:
