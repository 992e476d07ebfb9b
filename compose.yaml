# Settings come from .env beside this file. See docs/deploy.md.
name: ticketing

services:
  site:
    build: .
    init: true
    restart: unless-stopped
    env_file: .env
    environment:
      TICKETING_HOME: /var/lib/ticketing
      DATABASE_URL: postgres://ticketing:${POSTGRES_PASSWORD:?Set it in .env}@database/ticketing
      # The host's proxy arrives from the gateway of the network below.
      TRUSTED_PROXIES: 172.30.80.1
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - home:/var/lib/ticketing
    depends_on:
      database:
        condition: service_healthy

  database:
    # No newer than the client programs in the site's image, or backups fail.
    image: postgres:15
    restart: unless-stopped
    # Statements and the details of errors carry booking tokens.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256mb
    environment:
      POSTGRES_USER: ticketing
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username ticketing
      interval: 5s
      start_period: 1m

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.80.0/24
          gateway: 172.30.80.1

volumes:
  home:
  database:
