# From the root of the repository:
#   docker build -f kube/deploy/Dockerfile -t clustermeter-kube .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go -C kube build -trimpath -ldflags=-s -o /clustermeter-kube ./cmd/clustermeter-kube

FROM scratch
# For a collector behind TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /clustermeter-kube /
USER 65532:65532
ENTRYPOINT ["/clustermeter-kube"]
