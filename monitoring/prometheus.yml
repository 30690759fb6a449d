# Use one route for each process, or it is counted twice. For OTLP straight into
# Prometheus, start it with --web.enable-otlp-receiver; that needs no job here.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Through the Collector of collector.yaml.
  - job_name: collector
    honor_labels: true # keeps each process's own job and instance
    static_configs:
      - targets: [localhost:8889]

  # A process with OTEL_METRICS_EXPORTER=prometheus.
  - job_name: clustermeter
    static_configs:
      - targets: [localhost:9464]
