# From the top of the checkout: docker build --file jobs/Dockerfile --tag fireproc .
# Add `--build-arg EXTRAS=[torch]` for the segmentation networks.
FROM python:3.11-slim
ARG EXTRAS=""
RUN apt-get update && apt-get install --yes --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY fireproc /source/fireproc
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}" && rm -rf /source
RUN useradd --create-home fireproc
USER fireproc
WORKDIR /home/fireproc
COPY catalogs catalogs
