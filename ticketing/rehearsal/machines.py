"""Two nodes behind nginx, sharing PostgreSQL through PgBouncer, as on several machines."""

import os

from ticketing.errors import SiteError
from ticketing.postgres.cluster import NAME, PORT
from ticketing.programs import find_program
from ticketing.rehearsal.browser import HOST, IDLE_SECONDS
from ticketing.rehearsal.scratch import (
    ScratchSite,
    free_port,
    is_healthy,
    is_listening,
    wait_until,
)

PROGRAMS = ("nginx", "pgbouncer", "redis-server")


def require_programs() -> None:
    if missing := [name for name in PROGRAMS if not find_program(name)]:
        raise SiteError(f"A rehearsal on two nodes needs {', '.join(missing)}. Install that first.")


def serve_on_two_nodes(site: ScratchSite) -> None:
    database_port, ports = _start_pgbouncer(site), [free_port(), free_port()]
    for number, port in enumerate(ports):
        own = {
            "TICKETING_HOME": str(site.folder / f"node{number}"),
            "DATABASE_URL": f"postgres://{NAME}@{HOST}:{database_port}/{NAME}",
        }
        site.serve("--workers", "1", port=port, **own)
    _start_nginx(site, ports)


def _start_pgbouncer(site: ScratchSite) -> int:
    port, config = free_port(), site.folder / "pgbouncer.ini"
    lines = [
        "[databases]",
        f"{NAME} = host={site.cluster.socket_folder} port={PORT} user={NAME}",
        "[pgbouncer]",
        f"listen_addr = {HOST}",
        f"listen_port = {port}",
        "unix_socket_dir =",
        "auth_type = any",
        "pool_mode = transaction",
        "server_login_retry = 1",
        "log_connections = 0",
        "log_disconnections = 0",
    ]
    config.write_text("\n".join(lines))
    user = ["--user", "postgres"] if os.geteuid() == 0 else []
    site.helpers.append(site.launch("PgBouncer", [str(find_program("pgbouncer")), *user, str(config)]))
    wait_until(lambda: is_listening(port), "PgBouncer")
    return port


def _start_nginx(site: ScratchSite, ports: list[int]) -> None:
    config = site.folder / "nginx.conf"
    temporary = " ".join(
        f"{kind}_temp_path {site.folder}/nginx;"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config.write_text(
        f"""daemon off; master_process off; pid {site.folder}/nginx.pid; error_log stderr crit;
        worker_rlimit_nofile 16384;
        events {{ worker_connections 8192; }}
        http {{
            access_log off; {temporary}
            proxy_max_temp_file_size 0;
            upstream nodes {{
                {" ".join(f"server {HOST}:{port};" for port in ports)}
                keepalive 64; keepalive_timeout {IDLE_SECONDS}s;
            }}
            server {{
                listen {HOST}:{site.port} backlog=4096;
                location / {{
                    proxy_pass http://nodes;
                    proxy_http_version 1.1;
                    proxy_set_header Connection "";
                    proxy_set_header Host $http_host;
                    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
                }}
            }}
        }}"""
    )
    site.helpers.append(site.launch("nginx", [str(find_program("nginx")), "-e", "stderr", "-c", str(config)]))
    wait_until(lambda: is_healthy(site.port), "nginx")
