"""The manual's examples against `ticketing serve`, and a worker that is killed during a delivery."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.site.buyer import Buyer
from tests.site.harness import PATIENCE_SECONDS, wait_for
from tests.webhooks.steps import HANG, bare_listener
from ticketing.rehearsal.scratch import free_port

DOCS = Path(__file__).parents[2] / "docs"
SHOW = ["--venue", "Hall", "--title", "Play", "--starts", "2099-05-01 19:30", "--price", "25", "--json"]
RECEIVER = """INSERT INTO bookings_receiver (name, url, topics, secret, is_active, version)
              VALUES ('Shop', %s, '{order.confirmed}', %s, true, 1)"""
TICKETS = """SELECT code, number FROM bookings_ticket t JOIN bookings_place p ON p.id = t.place_id
             JOIN venues_seat s ON s.id = p.seat_id"""
IS_DUE = "SELECT 1 FROM bookings_delivery HAVING bool_and(coalesce(leased_until < now(), true))"
VARIABLES = {"PAYMENT_PROVIDER": "sandbox", "ALLOW_PRIVATE_WEBHOOKS": "yes", "LEASE_SECONDS": "3"}


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def shell(command, **variables):
    environment = {"PATH": os.environ["PATH"]} | {name: str(value) for name, value in variables.items()}
    return json.loads(
        subprocess.check_output(["sh", "-c", command], env=environment, timeout=PATIENCE_SECONDS)
    )


def callers_of(server, port):
    family = psutil.Process(server.process.pid).children(recursive=True)
    return [each for each in family if any(line.raddr[1:] == (port,) for line in each.net_connections())]


def has_loaded_the_api(server):
    family = psutil.Process(server.process.pid).children(recursive=True)
    return any("pydantic_core" in part.path for each in family for part in each.memory_maps())


def test_the_manuals_examples_sell_a_seat_and_hear_of_it_and_a_killed_worker_loses_nothing(
    real_site, tmp_path
):
    (plan := tmp_path / "plan.csv").write_text("section,row,seat\nStalls,A,1\nStalls,A,2\n")
    real_site.run("import_plan", str(plan), "--venue", "Hall")
    show = json.loads(real_site.run("add_show", *SHOW).stdout)["url"]
    key = json.loads(real_site.run("add_api_key", "--name", "Shop", "--json").stdout)["key"]
    (list_seats, hold, confirm), (program,), port = (
        examples("api.md", "sh"),
        examples("webhooks.md", "python"),
        free_port(),
    )
    with (
        bare_listener() as hanging,
        subprocess.Popen(
            [sys.executable, "-c", program],
            env={"SECRET": hanging.secret, "PORT": str(port)},
            stdout=subprocess.PIPE,
            text=True,
        ) as receiver,
    ):
        try:
            with real_site.serve(**VARIABLES) as server:
                hanging.answer = HANG
                for url in (f"http://127.0.0.1:{port}/", hanging.url):
                    real_site.sql(RECEIVER, [url, hanging.secret])
                with Buyer(server.url) as buyer:
                    buyer.get(show)
                assert sys.platform != "linux" or not has_loaded_the_api(server)

                known = {"SITE": server.url, "KEY": key, "SHOW": show.split("/")[2]}
                seat = shell(list_seats, **known)["results"][1]
                held = shell(hold, **known, SEAT=seat["id"])
                assert shell(hold, **known, SEAT=seat["id"]) == held
                sold = shell(confirm, **known, HOLD=held["reference"], DUE=held["due_minor"])
                assert [(sold["tickets"][0]["code"], "2")] == real_site.sql(TICKETS)
                assert sys.platform != "linux" or has_loaded_the_api(server)

                wait_for(
                    lambda: real_site.sql("SELECT 1 FROM bookings_delivery WHERE status = 'sent'"),
                    "the example",
                )
                assert re.fullmatch(
                    rf"evt_\w+ order.confirmed .*{held['reference']}.*\n", receiver.stdout.readline()
                )

                assert hanging.called.wait(PATIENCE_SECONDS)
                for worker in callers_of(server, hanging.server_port):
                    worker.send_signal(signal.SIGKILL)
                hanging.answer = 204
                wait_for(lambda: real_site.sql(IS_DUE), "the lease to end")
                # In place of the schedule, which would take up to a minute.
                real_site.run("shell", "-c", "from bookings.sweeps import nudge; nudge('send_webhooks')")
                wait_for(lambda: hanging.accepted, "the next worker")
                assert len({event_id for _path, event_id, _event in hanging.calls}) == 1

                too_large = server.request("POST", "/api/v1/holds/", headers={"Content-Length": str(2**21)})
                assert (too_large.status, json.loads(too_large.body)["code"]) == (413, "too_large")
        finally:
            receiver.kill()
