FROM rust:1.95-bookworm AS build
WORKDIR /heddle
COPY . .
RUN cargo install --locked --path . --root /out && strip /out/bin/heddle

FROM debian:bookworm-slim
# The authorities that TLS trusts by default, and the Kerberos library that Heddle loads under [kerberos].
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates libgssapi-krb5-2 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/heddle --shell /usr/sbin/nologin heddle \
 && install -d -o heddle -g heddle -m 700 /var/lib/heddle
COPY --from=build /out/bin/heddle /usr/local/bin/heddle
# As numbers, so that Kubernetes can see that it is not root.
USER 10001:10001
# The default SQLite store and Kerberos's replay cache go here.
WORKDIR /var/lib/heddle
ENV KRB5RCACHEDIR=/var/lib/heddle
EXPOSE 8088 8032 8030
HEALTHCHECK --interval=10s --timeout=6s CMD ["heddle", "health"]
ENTRYPOINT ["heddle"]
CMD ["serve", "--config", "/etc/heddle/heddle.toml", "--http", "0.0.0.0:8088"]
