# Written by `make manifests`; edit deploy/render.py.
name: feedmesh
include:
- compose.stores.yaml
services:
  migrate:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
    - migrate
    depends_on:
      mysql:
        condition: service_healthy
  feedmesh-profile:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - profile
    ports:
    - 127.0.0.1:50052:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-relation:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - relation
    ports:
    - 127.0.0.1:50053:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-post:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - post
    ports:
    - 127.0.0.1:50054:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-counter:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - counter
    ports:
    - 127.0.0.1:50055:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-fanout:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - fanout
    ports:
    - 127.0.0.1:50056:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-search:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
      FEEDMESH_SEARCH_FOLDER: /var/lib/feedmesh
      MALLOC_ARENA_MAX: '2'
    read_only: true
    volumes:
    - /tmp
    - search:/var/lib/feedmesh
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - search
    ports:
    - 127.0.0.1:50057:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-discovery:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - discovery
    ports:
    - 127.0.0.1:50058:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-notification:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - notification
    ports:
    - 127.0.0.1:50059:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-feed:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50051
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_MYSQL_URL: mysql://feedmesh:${MYSQL_PASSWORD:?}@mysql:3306/feedmesh
      FEEDMESH_REDIS_URL: redis://default:${REDIS_PASSWORD:?}@redis:6379
      FEEDMESH_NATS_URL: nats://feedmesh:${NATS_PASSWORD:?}@nats:4222
      FEEDMESH_TOKEN: ${FEEDMESH_TOKEN:?}
      FEEDMESH_CLIENT_TOKEN: ${GATEWAY_TOKEN:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - feed
    ports:
    - 127.0.0.1:50051:50051
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
  feedmesh-gateway:
    image: feedmesh
    pull_policy: never
    environment:
      FEEDMESH_PROFILE_ADDRESS: feedmesh-profile:50051
      FEEDMESH_RELATION_ADDRESS: feedmesh-relation:50051
      FEEDMESH_POST_ADDRESS: feedmesh-post:50051
      FEEDMESH_COUNTER_ADDRESS: feedmesh-counter:50051
      FEEDMESH_FANOUT_ADDRESS: feedmesh-fanout:50051
      FEEDMESH_SEARCH_ADDRESS: feedmesh-search:50051
      FEEDMESH_DISCOVERY_ADDRESS: feedmesh-discovery:50051
      FEEDMESH_NOTIFICATION_ADDRESS: feedmesh-notification:50051
      FEEDMESH_FEED_ADDRESS: feedmesh-feed:50051
      FEEDMESH_LISTEN: 0.0.0.0:50080
      FEEDMESH_METRICS_HOST: 0.0.0.0
      FEEDMESH_METRICS_PORTS: profile=9464,relation=9464,post=9464,counter=9464,fanout=9464,search=9464,discovery=9464,notification=9464,feed=9464
      FEEDMESH_TOKEN: ${GATEWAY_TOKEN:?}
      FEEDMESH_JWT_SECRET: ${JWT_SECRET:?}
    read_only: true
    volumes:
    - /tmp
    cap_drop:
    - ALL
    security_opt:
    - no-new-privileges:true
    command:
    - serve
    - gateway
    ports:
    - 127.0.0.1:50080:50080
    depends_on:
      migrate:
        condition: service_completed_successfully
    restart: unless-stopped
volumes:
  search: {}
