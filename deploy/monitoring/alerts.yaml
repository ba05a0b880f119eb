groups:
  - name: feedmesh
    rules:
      - alert: FeedmeshServiceGone
        expr: count by (service) (feedmesh_rpc_duration_seconds_count offset 1h) unless count by (service) (feedmesh_rpc_duration_seconds_count)
        for: 1m
        labels: {severity: page}
        annotations: {summary: "No replica of {{ $labels.service }} can be scraped"}
      - alert: FeedmeshCallsFailing
        expr: >-
          sum by (service) (rate(feedmesh_rpc_errors_total{code=~"UNAVAILABLE|INTERNAL"}[5m]))
          / sum by (service) (rate(feedmesh_rpc_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 1% of calls to {{ $labels.service }} fail"}
      - alert: FeedmeshShedding
        expr: sum by (service) (rate(feedmesh_rpc_errors_total{reason="OVERLOADED"}[5m])) > 1
        for: 10m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.service }} is overloaded and rejecting calls; add replicas"}
      - alert: FeedmeshHomeFeedSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(feedmesh_rpc_duration_seconds_bucket{rpc="FeedService/GetHomeFeed"}[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The p99 latency of GetHomeFeed exceeds 250 ms"}
      - alert: FeedmeshStoreDown
        expr: min by (store) (feedmesh_store_up) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.store }} is unreachable from at least one replica"}
      - alert: FeedmeshOutboxStuck
        expr: max by (service) (feedmesh_outbox_age_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations: {summary: "The outbox of {{ $labels.service }} has an event that has been unpublished for over 60 s"}
      - alert: FeedmeshConsumerBehind
        expr: max by (consumer) (feedmesh_consumer_age_seconds{consumer!~".*bulk.*"}) > 60
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The lag of consumer {{ $labels.consumer }} exceeds 60 s"}
      - alert: FeedmeshDeliverySlow
        expr: histogram_quantile(0.99, sum by (le) (rate(feedmesh_delivery_lag_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The p99 fan-out delivery lag exceeds 10 s"}
      - alert: FeedmeshDegraded
        expr: sum by (source) (rate(feedmesh_degradations_total[5m])) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Responses are degraded: {{ $labels.source }} is unavailable"}
      - alert: FeedmeshEventsParked
        expr: max by (service) (feedmesh_parked_events) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.service }} has dead-letter events; see `feedmesh events`"}
