# Any image with Python 3.11 or later, as `python3`, and its venv module.
ARG BASE=python:3.13-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/casemate \
    && /opt/casemate/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]" \
    && cp deploy/image/health.py deploy/image/warm_up.py /opt/casemate/

FROM ${BASE}
RUN useradd --no-log-init --uid 10001 --user-group --home-dir /data casemate \
    && install -d -o casemate -g casemate /data /var/cache/casemate
COPY --from=build /opt/casemate /opt/casemate
# Where the kernel cache is read-only, Numba falls back on the home folder, which is the volume.
ENV PATH=/opt/casemate/bin:$PATH \
    HOME=/data \
    NUMBA_CACHE_DIR=/var/cache/casemate \
    CASEMATE_DATA=/data \
    CASEMATE_HOST=0.0.0.0 \
    CASEMATE_HTTP_PORT=8050
USER 10001:10001
WORKDIR /data
# Compiles the kernels now, so that a container on a like processor starts at once.
RUN ["python", "/opt/casemate/warm_up.py"]
VOLUME /data
EXPOSE 50051 8050
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "/opt/casemate/health.py"]
STOPSIGNAL SIGTERM
ENTRYPOINT ["casemate"]
CMD ["serve"]
