# Prometheus alert rules for lockbrokerd. They expect a scrape job named "lockbroker".
groups:
  - name: lockbroker
    rules:
      - alert: LockbrokerDown
        expr: up{job="lockbroker"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "lockbrokerd on {{ $labels.instance }} does not answer."

      - alert: LockbrokerRedisDown
        expr: lockbroker_redis_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis and grants no locks; its log says why."

      - alert: LockbrokerLocksLost
        expr: increase(lockbroker_losses_total{reason=~"unreachable|removed"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.instance }} lost locks in use ({{ $labels.reason }})."

      - alert: LockbrokerRequestsFailing
        expr: sum by (instance) (rate(lockbroker_unavailable_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering ERR UNAVAILABLE."

      - alert: LockbrokerRedisSlow
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le) (rate(lockbroker_redis_round_trip_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred trips from {{ $labels.instance }} to Redis takes over 250 ms."

      - alert: LockbrokerQueueStuck
        expr: >
          sum by (prefix) (min_over_time(lockbroker_waiters[15m])) > 0
          and sum by (prefix) (increase(lockbroker_grants_total[15m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Clients wait for {{ $labels.prefix }}* and none is granted; see lockbroker top."

      - alert: LockbrokerClientsRejected
        expr: increase(lockbroker_connections_rejected_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has reached clients.max."

      - alert: LockbrokerAuthFailing
        expr: increase(lockbroker_auth_failures_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.instance }} keep sending wrong passwords."
