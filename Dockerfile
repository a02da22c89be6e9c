# The server, with toolchains for Go, Node, Python and Java. To add another, build on this image.

# tree-sitter needs cgo, so the program is built on the Debian release that runs it.
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=1 go build -trimpath -ldflags '-s -w' -o /out/loadgate ./cmd/loadgate

# k6 is a separate program from Grafana Labs, under the AGPL-3.0. It is copied unchanged.
FROM grafana/k6:1.2.3 AS k6

FROM mambaorg/micromamba:2.3.2 AS micromamba

FROM debian:trixie-slim
# Postgres serves `service.postgres`, and the server itself when it is given no database. Its
# major version is named, since another one cannot open the data folder. MariaDB serves
# `service.mysql`, and Redis a service's `needs`. The compilers and headers are for cgo and for native modules.
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/none.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl git openssh-client tini unzip \
        postgresql-17 mariadb-server-core mariadb-client-core redis-server \
        build-essential pkg-config libpq-dev libmariadb-dev \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 loadgate \
    && useradd --uid 10001 --gid 10001 --create-home loadgate \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/loadgate
RUN --mount=from=micromamba,source=/bin/micromamba,target=/usr/local/bin/micromamba \
    --mount=source=scripts/toolchains,target=/tmp/toolchains \
    /tmp/toolchains/install.sh /opt/toolchains
ENV PATH=/opt/toolchains/bin:$PATH
COPY --from=k6 /usr/bin/k6 /usr/local/bin/k6
COPY --from=build /out/loadgate /usr/local/bin/loadgate
COPY LICENSE /usr/share/doc/loadgate/LICENSE

LABEL org.opencontainers.image.title="loadgate" \
      org.opencontainers.image.description="Load-tests every pull request. Includes k6, which is under the AGPL-3.0; its source is in the grafana/k6 repository on GitHub. MariaDB, OpenJDK and the other programs keep their own licences." \
      org.opencontainers.image.licenses="Apache-2.0 AND AGPL-3.0-only"

ENV LOADGATE_DATA_DIR=/var/lib/loadgate
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/loadgate
EXPOSE 8080
ENTRYPOINT ["tini", "--", "loadgate"]
CMD ["serve"]
