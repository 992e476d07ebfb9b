FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY . /src
RUN sh /src/docs/deploy/install /src /opt/ticketing

FROM debian:12-slim
# PostgreSQL's client programs are for backup, restore and dbshell. The server is another container.
# The fonts are for Chinese, Japanese and Korean on tickets.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates fonts-noto-cjk postgresql-client python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 900 --user-group --create-home --skel /dev/null --home-dir /var/lib/ticketing ticketing
COPY --from=build /opt/ticketing /opt/ticketing
ENV PATH=/opt/ticketing/bin:$PATH TICKETING_HOME=/var/lib/ticketing LANG=C.UTF-8
USER ticketing
WORKDIR /var/lib/ticketing
VOLUME /var/lib/ticketing
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python3", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=10)"]
ENTRYPOINT ["ticketing"]
CMD ["serve", "--host", "0.0.0.0"]
