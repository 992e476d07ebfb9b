"""Plain inserts and reads for the busiest paths, where building a query costs more than running it.

The columns come from the models, so these cannot drift from them. Locks and state changes stay with the ORM.
"""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.expressions import DatabaseDefault
from django.db.models.functions import Now
from psycopg.types.json import Jsonb

M = TypeVar("M", bound=models.Model)

_EMPTY: dict[type, str] = {int: "0", bool: "false", str: "''", list: "'{}'"}


@cache
def _fields(model: type[models.Model]) -> list[models.Field]:
    return list(model._meta.concrete_fields)


@cache
def _columns(model: type[models.Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in _fields(model))


@cache
def _json_positions(model: type[models.Model]) -> list[int]:
    return [index for index, field in enumerate(_fields(model)) if isinstance(field, models.JSONField)]


def run(statement: str, values: Any = None) -> list[list[tuple[Any, ...]]]:
    """One round trip. Returns the rows of each statement in it that has a result."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(statement, values)
        return [each.fetchall() for each in cursor.results() if each.rownumber is not None]


def insert(*batches: Sequence[models.Model]) -> None:
    """Store new rows, a batch per table, in one round trip. Each gets its id, and no other value back.

    If the first batch is a single row, later rows may point at it.
    """
    batches = tuple(batch for batch in batches if batch)
    parent = batches[0][0] if len(batches[0]) == 1 else None
    values: list[Any] = []
    statements = [f"{_insertion(batch, values, parent)} RETURNING id" for batch in batches]
    children = [(row, field) for batch in batches[1:] for row in batch for field in _links(row, parent)]
    for batch, ids in zip(batches, run("; ".join(statements), values), strict=True):
        for row, (row_id,) in zip(batch, ids, strict=True):
            row.pk, row._state.adding, row._state.db = row_id, False, DEFAULT_DB_ALIAS
    for row, field in children:
        setattr(row, field.name, parent)


def insert_unless_there(row: models.Model) -> bool:
    """False if a unique constraint finds the row there already. A new row gets its id."""
    values: list[Any] = []
    (stored,) = run(
        f"{_insertion([row], values, None)} ON CONFLICT DO NOTHING RETURNING {row._meta.pk.column}", values
    )
    if stored:
        row.pk, row._state.adding, row._state.db = stored[0][0], False, DEFAULT_DB_ALIAS
    return bool(stored)


def _links(row: models.Model, parent: models.Model | None) -> list[Any]:
    cached = row._state.fields_cache if parent else {}
    return [row._meta.get_field(name) for name, related in cached.items() if related is parent]


def _insertion(batch: Sequence[models.Model], values: list[Any], parent: models.Model | None) -> str:
    model = type(batch[0])
    tuples = []
    for row in batch:
        links = _links(row, parent)
        slots = [
            _new_id(field) if links and field in links else _slot(getattr(row, field.attname), field, values)
            for field in _fields(model)
        ]
        tuples.append(f"({', '.join(slots)})")
    return f'INSERT INTO "{model._meta.db_table}" ({_columns(model)}) VALUES {", ".join(tuples)}'


def _new_id(link: Any) -> str:
    return f"currval(pg_get_serial_sequence('{link.related_model._meta.db_table}', 'id'))"


def _slot(value: object, field: models.Field, values: list[Any]) -> str:
    if value is None:
        return "DEFAULT" if field.primary_key else "NULL"
    if isinstance(value, DatabaseDefault):
        return "DEFAULT"
    if isinstance(value, Now):
        return "statement_timestamp()"
    # Most of a new row is zeros, and a literal costs nothing to adapt.
    if not value and (literal := _EMPTY.get(type(value))) and not isinstance(field, models.JSONField):
        return literal
    values.append(Jsonb(value) if isinstance(field, models.JSONField) else value)
    return "%s"


def select(model: type[M], where: str, *values: object, **also: str) -> list[M]:
    """The rows that match, by id. `also` adds attributes, such as now="statement_timestamp()"."""
    (found,) = run(_selection(model, where, *also.values()), values)
    return [_instance(model, row, also) for row in found]


def select_each(kinds: Sequence[type[models.Model]], where: str, *values: object) -> list[list[Any]]:
    """`select` from several tables by the same condition, in one round trip."""
    results = run("; ".join(_selection(model, where) for model in kinds), values * len(kinds))
    return [[_instance(model, row, {}) for row in found] for model, found in zip(kinds, results, strict=True)]


def _selection(model: type[models.Model], where: str, *also: str) -> str:
    columns = ", ".join([_columns(model), *also])
    return f'SELECT {columns} FROM "{model._meta.db_table}" b WHERE {where} ORDER BY id'


def _instance(model: type[M], row: tuple[Any, ...], also: dict[str, str]) -> M:
    count = len(_fields(model))
    values = list(row[:count])
    for position in _json_positions(model):
        values[position] = values[position] and json.loads(values[position])
    instance = model.from_db(DEFAULT_DB_ALIAS, [], values)
    instance.__dict__.update(zip(also, row[count:], strict=True))
    return instance
