# An image of the .deb that `./dev package` leaves in dist/. It has never been built or run.
FROM debian:12-slim

RUN --mount=type=bind,source=dist,target=/dist \
  apt-get update \
  && apt-get install --yes --no-install-recommends /dist/martsync_*.deb tdsodbc \
  && rm -rf /var/lib/apt/lists/*

USER martsync
WORKDIR /var/lib/martsync
VOLUME /var/lib/martsync
EXPOSE 8484
ENTRYPOINT ["martsync"]
CMD ["serve", "--log-format", "json"]
