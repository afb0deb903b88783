# PyTorch's default Linux build carries its own CUDA libraries, so one image serves CPU and GPU.
FROM python:3.11-slim AS build
RUN python -m venv /opt/handful
ENV PATH=/opt/handful/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
# The largest layer changes least.
COPY constraints.txt .
RUN pip install --constraint constraints.txt torch
COPY . .
RUN pip install --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/handful handful \
    && install --directory --owner handful /var/cache/handful
COPY --from=build /opt/handful /opt/handful
ENV PATH=/opt/handful/bin:$PATH HF_HOME=/var/cache/handful PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/handful
EXPOSE 8000
CMD ["handful", "serve", "--host", "0.0.0.0"]
