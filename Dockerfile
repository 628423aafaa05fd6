ARG BASE=python:3.11-slim

# No source goes into this stage, so an edit to memoryd does not install its dependencies again.
FROM $BASE AS dependencies
WORKDIR /src
COPY pyproject.toml constraints.txt deploy/requirements.py ./
# Such as "semantic" or "postgres,semantic".
ARG EXTRAS=""
RUN python requirements.py "$EXTRAS" > requirements.txt \
    && python -m venv /opt/memoryd \
    && /opt/memoryd/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt

FROM dependencies AS package
COPY . .
# As variables, the pins reach the build backend.
RUN PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
    /opt/memoryd/bin/pip install --no-cache-dir --no-deps --prefix /package .

FROM $BASE
RUN useradd --uid 10001 --user-group --create-home memoryd \
    && install -d -o memoryd -g memoryd -m 700 /data
# HF_HOME keeps a downloaded embedding model on the volume.
ENV PATH=/opt/memoryd/bin:$PATH MEMORY_STATE_DIR=/data HF_HOME=/data/models
USER 10001:10001
VOLUME /data
EXPOSE 8750
# http.client, because urllib would send this to a proxy named in the environment.
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8750); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["memoryd", "serve", "--host", "0.0.0.0", "--port", "8750"]
COPY --from=dependencies /opt/memoryd /opt/memoryd
COPY --from=package /package /opt/memoryd
