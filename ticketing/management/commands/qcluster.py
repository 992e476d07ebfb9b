from typing import Any

from django_q.management.commands import qcluster


class Command(qcluster.Command):
    help = "Run the task cluster alone, beside `serve --no-tasks`."

    def handle(self, *args: Any, run_once: bool, **options: Any) -> None:
        from ticketing.serving.task_cluster import run_cluster

        run_cluster(once=run_once)
