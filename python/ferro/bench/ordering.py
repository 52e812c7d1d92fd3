"""What a query's text promises about the order and number of its rows."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp


@dataclass(frozen=True)
class Ordering:
    #: The leading `ORDER BY` keys that are output columns, by position.
    keys: tuple[int, ...] = ()
    #: Whether more keys follow that are not output columns.
    hidden_keys: bool = False
    limit: int | None = None


def ordering_of(sql: str, columns: list[str]) -> Ordering:
    try:
        query = sqlglot.parse_one(sql, read="spark")
    except sqlglot.errors.SqlglotError:
        return Ordering()
    if not isinstance(query, exp.Query):
        return Ordering()
    clause = query.args.get("limit")
    limit = int(clause.expression.name) if clause and clause.expression.is_int else None
    order = query.args.get("order")
    keys: list[int] = []
    for key in order.expressions if order else ():
        position = _position(key.this, query, [column.lower() for column in columns])
        if position is None:
            return Ordering(tuple(keys), True, limit)
        keys.append(position)
    return Ordering(tuple(keys), False, limit)


def _position(key: exp.Expression, query: exp.Query, columns: list[str]) -> int | None:
    if key.is_int:
        return int(key.name) - 1
    name = key.name.lower() if isinstance(key, exp.Column) else None
    if name and columns.count(name) == 1 and not key.args.get("table"):
        return columns.index(name)
    selected = [item.unalias().sql().lower() for item in query.selects]
    if len(selected) == len(columns) and key.sql().lower() in selected:
        return selected.index(key.sql().lower())
    return columns.index(name) if name and columns.count(name) == 1 else None
