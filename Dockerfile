FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
# Such as "[postgres]".
ARG EXTRAS=""
# As variables, the pins reach the build backend too.
RUN python -m venv /opt/memoryd \
    && PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
       /opt/memoryd/bin/pip install --no-cache-dir ".$EXTRAS"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home memoryd \
    && install -d -o memoryd -g memoryd -m 700 /data
COPY --from=build /opt/memoryd /opt/memoryd
ENV PATH=/opt/memoryd/bin:$PATH MEMORY_STATE_DIR=/data
USER 10001:10001
VOLUME /data
EXPOSE 8750
# http.client, because urllib would send this to a proxy named in the environment.
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8750); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["memoryd", "serve", "--host", "0.0.0.0", "--port", "8750"]
