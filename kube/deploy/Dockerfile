# From the root of the repository:
#   docker build -f kube/deploy/Dockerfile -t clustermeter-kube .
#
# Without a registry, a folder takes the place of the first stage:
#   CGO_ENABLED=0 go -C kube build -trimpath -ldflags=-s -o /tmp/image/clustermeter-kube ./cmd/clustermeter-kube
#   cp --parents /etc/ssl/certs/ca-certificates.crt /tmp/image
#   buildah build --build-context build=/tmp/image -f kube/deploy/Dockerfile -t clustermeter-kube .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go -C kube build -trimpath -ldflags=-s -o /clustermeter-kube ./cmd/clustermeter-kube

FROM scratch
# For a collector, a Prometheus or a database behind TLS. The time zones are in the program.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /clustermeter-kube /
USER 65532:65532
# After USER, so that the user owns it. SQLite writes the usage record and its temporary files here.
WORKDIR /var/lib/clustermeter
ENTRYPOINT ["/clustermeter-kube"]
