# The image that `cargo xtask dist` also makes, without Docker.
FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo fetch --locked && cargo xtask image-root /image --ca-bundle /etc/ssl/certs/ca-certificates.crt

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin
ENV TRIMTAB_CACHE_DIR=/var/cache/trimtab
ENV TRIMTAB_PRECOMPILED_DIR=/usr/lib/trimtab/precompiled
USER 65532:65532
ENTRYPOINT ["/usr/bin/trimtab"]
CMD ["--help"]
