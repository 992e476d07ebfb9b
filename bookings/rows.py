"""Plain inserts and reads for the busiest paths, where building a query costs more than running it.

The columns come from the models, so these cannot drift from them. Locks and state changes stay with the ORM.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connection, models
from django.db.models.expressions import DatabaseDefault
from psycopg.types.json import Jsonb

M = TypeVar("M", bound=models.Model)


@cache
def _fields(model: type[models.Model]) -> list[models.Field]:
    return list(model._meta.concrete_fields)


@cache
def _columns(model: type[models.Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in _fields(model))


def insert(*batches: Sequence[models.Model]) -> None:
    """Store new rows, a batch per table, in one round trip. Each gets its id, and no other value back."""
    batches = tuple(batch for batch in batches if batch)
    statements: list[str] = []
    values: list[Any] = []
    for batch in batches:
        model = type(batch[0])
        tuples = ", ".join(
            f"({', '.join(_slot(row, field, values) for field in _fields(model))})" for row in batch
        )
        statements.append(
            f'INSERT INTO "{model._meta.db_table}" ({_columns(model)}) VALUES {tuples} RETURNING id'
        )
    with connection.cursor() as cursor:
        cursor.execute("; ".join(statements), values)
        for batch in batches:
            for row, (row_id,) in zip(batch, cursor.fetchall(), strict=True):
                row.pk, row._state.adding, row._state.db = row_id, False, connection.alias
            cursor.nextset()


def _slot(row: models.Model, field: models.Field, values: list[Any]) -> str:
    value = getattr(row, field.attname)
    if isinstance(value, DatabaseDefault) or (value is None and field.primary_key):
        return "DEFAULT"
    if value is None:
        return "NULL"
    values.append(Jsonb(value) if isinstance(field, models.JSONField) else value)
    return "%s"


def select(model: type[M], where: str, *values: object, also: str = "") -> list[M]:
    """The rows that match, by id. `also` adds a column, such as "now() AS now", as an attribute."""
    columns = f"{_columns(model)}, {also}" if also else _columns(model)
    query = f'SELECT {columns} FROM "{model._meta.db_table}" WHERE {where} ORDER BY id'
    return list(model._default_manager.raw(query, values))
