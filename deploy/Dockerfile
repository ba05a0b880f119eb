# From the repository's root: docker build -f deploy/Dockerfile -t feedmesh .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY libs libs
COPY services services
RUN python -m venv /opt/feedmesh && /opt/feedmesh/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.14-slim
COPY --from=build /opt/feedmesh /opt/feedmesh
ENV PATH=/opt/feedmesh/bin:$PATH
# A volume that is mounted here inherits this directory's owner.
RUN install -d -o 10001 -g 10001 /var/lib/feedmesh
USER 10001:10001
ENTRYPOINT ["feedmesh"]
CMD ["--help"]
