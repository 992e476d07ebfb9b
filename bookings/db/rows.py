"""Plain inserts and reads for the busiest paths, where building a query costs more than running it.

The columns come from the models, so these cannot drift from them. Locks and state changes stay with the ORM.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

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


class Statement(NamedTuple):
    """One that changes rows, and has no RETURNING of its own."""

    text: str
    values: Sequence[object]


def insert(*batches: Sequence[models.Model], alongside: Sequence[Statement] = ()) -> list[bool]:
    """Store new rows, a batch per table, in one statement. Each gets its id, and no other value back.

    A row may point at an earlier one that is alone in its batch. What is run `alongside` costs no round trip
    of its own: the result says for each whether it changed a row.
    """
    batches = tuple(batch for batch in batches if batch)
    parents = {id(batch[0]): f"(SELECT id FROM new{n})" for n, batch in enumerate(batches) if len(batch) == 1}
    values: list[Any] = []
    steps = [
        f"new{n} AS ({_insertion(batch, values, parents)} RETURNING id)" for n, batch in enumerate(batches)
    ]
    results = [f"ARRAY(SELECT id FROM new{n})" for n in range(len(batches))]
    for n, statement in enumerate(alongside):
        steps.append(f"other{n} AS ({statement.text} RETURNING 1)")
        results.append(f"EXISTS(SELECT FROM other{n})")
        values += statement.values
    [[found]] = run(f"WITH {', '.join(steps)} SELECT {', '.join(results)}", values)
    for batch, ids in zip(batches, found, strict=False):
        for row, row_id in zip(batch, ids, strict=True):
            row.pk, row._state.adding, row._state.db = row_id, False, DEFAULT_DB_ALIAS
            for name, related in list(row._state.fields_cache.items()):
                if id(related) in parents:
                    setattr(row, name, related)
    return list(found[len(batches) :])


def unless_there(row: models.Model) -> Statement:
    values: list[Any] = []
    return Statement(f"{_insertion([row], values, {})} ON CONFLICT DO NOTHING", values)


def insert_unless_there(row: models.Model) -> bool:
    """False if a unique constraint finds the row there already. A new row gets its id."""
    text, values = unless_there(row)
    (stored,) = run(f"{text} RETURNING {row._meta.pk.column}", values)
    if stored:
        row.pk, row._state.adding, row._state.db = stored[0][0], False, DEFAULT_DB_ALIAS
    return bool(stored)


def _insertion(batch: Sequence[models.Model], values: list[Any], parents: Mapping[int, str]) -> str:
    """`parents` has the SQL for the id of each row that is stored by the same statement."""
    model = type(batch[0])
    tuples = []
    for row in batch:
        links = {name: parents.get(id(related)) for name, related in row._state.fields_cache.items()}
        slots = [
            links.get(field.name) or _slot(getattr(row, field.attname), field, values)
            for field in _fields(model)
        ]
        tuples.append(f"({', '.join(slots)})")
    return f'INSERT INTO "{model._meta.db_table}" ({_columns(model)}) VALUES {", ".join(tuples)}'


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


def update(batch: Sequence[models.Model], *names: str) -> None:
    """Store those fields of rows that are locked, or that only this transaction writes. No JSON or arrays."""
    model = type(batch[0])
    fields = [field for field in _fields(model) if field.primary_key or field.name in names]
    arrays = ", ".join(f"%s::{field.db_type(connections[DEFAULT_DB_ALIAS])}[]" for field in fields)
    changes = ", ".join(f'"{field.column}" = new{n}' for n, field in enumerate(fields) if n)
    run(
        f"""UPDATE "{model._meta.db_table}" SET {changes}
            FROM unnest({arrays}) new ({", ".join(f"new{n}" for n in range(len(fields)))}) WHERE id = new0""",
        [[getattr(row, field.attname) for row in batch] for field in fields],
    )


def select(model: type[M], where: str, *values: object, **also: str) -> list[M]:
    """The rows that match, by id. The table is called `b`. `also` adds attributes, such as now="now()"."""
    (found,) = run(_selection(model, where, *also.values()), values)
    return [_instance(model, row, also) for row in found]


def read(model: type[M], statement: str, values: Sequence[object]) -> list[M]:
    """For a statement that selects all the model's columns, as the ORM writes one."""
    return [_instance(model, row, {}) for row in run(statement, values)[0]]


class Query(NamedTuple):
    """The arguments of `select`."""

    model: type[models.Model]
    where: str
    values: Sequence[object] = ()
    also: Mapping[str, str] = {}


def select_each(*queries: Query) -> list[list[Any]]:
    """Several selections in one round trip."""
    statements = [_selection(each.model, each.where, *each.also.values()) for each in queries]
    results = run("; ".join(statements), [value for each in queries for value in each.values])
    return [
        [_instance(each.model, row, each.also) for row in found]
        for each, found in zip(queries, results, strict=True)
    ]


def _selection(model: type[models.Model], where: str, *also: str) -> str:
    columns = ", ".join([_columns(model), *also])
    return f'SELECT {columns} FROM "{model._meta.db_table}" b WHERE {where} ORDER BY id'


def _instance(model: type[M], row: tuple[Any, ...], also: Mapping[str, str]) -> M:
    count = len(_fields(model))
    values = list(row[:count])
    for position in _json_positions(model):
        values[position] = values[position] and json.loads(values[position])
    instance = model.from_db(DEFAULT_DB_ALIAS, [], values)
    instance.__dict__.update(zip(also, row[count:], strict=True))
    return instance
