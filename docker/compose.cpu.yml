# docker compose -f docker-compose.yml -f docker/compose.cpu.yml up --build
services:
  migrate:
    build:
      args:
        TORCH: cpu
