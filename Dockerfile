FROM rust:1.95-slim-bookworm AS build
# librdkafka is compiled from source, against OpenSSL and zlib.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make perl pkg-config libssl-dev zlib1g-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/topicdesk /usr/local/bin/

FROM debian:bookworm-slim
# curl serves health checks and the demo's sample data.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libssl3 zlib1g \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin topicdesk
COPY --from=build /usr/local/bin/topicdesk /usr/local/bin/
# Numeric, so that Kubernetes can tell that it isn't root.
USER 10001:10001
# Mount the config file here as topicdesk.toml.
WORKDIR /etc/topicdesk
EXPOSE 8080
ENTRYPOINT ["topicdesk"]
CMD ["serve"]
