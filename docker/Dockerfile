# Dependencies and our code are separate layers, so an upgrade of the code moves only megabytes.
FROM python:3.11-slim AS base
RUN python -m venv /opt/handful
ENV PATH=/opt/handful/bin:$PATH PIP_NO_CACHE_DIR=1

FROM base AS dependencies
# PyTorch's default Linux build carries CUDA, and serves CPU and GPU. TORCH=cpu leaves CUDA out.
ARG TORCH
WORKDIR /source
COPY constraints.txt pyproject.toml ./
RUN pip install --constraint constraints.txt --target /tools uv
RUN /tools/bin/uv pip install --python /opt/handful --no-cache --compile-bytecode \
    --constraint constraints.txt --requirement pyproject.toml ${TORCH:+--torch-backend $TORCH}

FROM base AS code
WORKDIR /source
COPY . .
RUN pip install --no-deps --prefix /code .

FROM python:3.11-slim
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home --home-dir /var/lib/handful handful \
    && install --directory --owner handful --mode 700 /var/cache/handful /var/tmp/handful
COPY --from=dependencies /opt/handful /opt/handful
COPY --from=code /code /opt/handful
ENV PATH=/opt/handful/bin:$PATH HF_HOME=/var/cache/handful TMPDIR=/var/tmp/handful PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/handful
EXPOSE 8000
CMD ["handful", "serve", "--host", "0.0.0.0"]
