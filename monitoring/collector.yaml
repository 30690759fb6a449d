# An OpenTelemetry Collector that takes OTLP and serves it to Prometheus. It needs
# the contrib distribution, and listens on loopback until you say otherwise.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

exporters:
  prometheus:
    endpoint: localhost:8889
    # How long the series of a killed process stay. Keep it over twice the export interval.
    metric_expiration: 150s

service:
  pipelines:
    metrics:
      receivers: [otlp]
      exporters: [prometheus]
