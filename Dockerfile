# For a machine with Docker and no Go. `make image` gives the same image with no daemon.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel TARGETARCH
RUN make image VERSION=$VERSION ARCHES=$TARGETARCH && mkdir /image && tar -xpf dist/image/$TARGETARCH/files.tar -C /image

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
EXPOSE 9464 9465
ENTRYPOINT ["/binlog2kafka"]
