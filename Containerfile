# Warmwire's Debian packages, built and installed. docs/kubernetes.md has the arguments.
ARG BASE=docker.io/library/debian:12-slim
ARG BUILD_BASE=${BASE}

FROM ${BUILD_BASE} AS build
ARG DEBIAN_FRONTEND=noninteractive
ARG DEB_BUILD_PROFILES=
WORKDIR /build/source
COPY debian/control debian/
RUN apt-get update -qq && \
    apt-get build-dep -y -qq --no-install-recommends \
        --build-profiles "$(echo ${DEB_BUILD_PROFILES} | tr ' ' ,)" ./
COPY . .
ARG DEB_BUILD_OPTIONS=
RUN DEB_BUILD_OPTIONS="noautodbgsym terse ${DEB_BUILD_OPTIONS}" \
        dpkg-buildpackage --build=binary --no-sign && \
    mkdir /packages && mv ../*.deb /packages/

FROM ${BASE}
ARG DEBIAN_FRONTEND=noninteractive
ARG PACKAGES=
RUN --mount=type=bind,from=build,source=/packages,target=/packages \
    apt-get update -qq && \
    apt-get install -y -qq --no-install-recommends /packages/*.deb ca-certificates ${PACKAGES} && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/* && \
    install -d -o 65532 -g 65532 /var/lib/warmwire
LABEL org.opencontainers.image.title=Warmwire org.opencontainers.image.licenses=Apache-2.0
ENV STATE_DIRECTORY=/var/lib/warmwire
USER 65532:65532
EXPOSE 9797
ENTRYPOINT ["/usr/sbin/warmwired"]
CMD ["--config", "/etc/warmwire/warmwire.conf"]
