"""Writes small Parquet files of every encoding, from which the `parquet` target starts."""

import datetime
import decimal
import itertools
import pathlib

import pyarrow as pa
import pyarrow.parquet as pq

ITEM = pa.struct([("int", pa.int32()), ("string", pa.string())])
COLUMNS = {
    "boolean": (pa.bool_(), lambda n: n % 3 == 0, "RLE"),
    "int": (pa.int32(), lambda n: n * n % 50, "DELTA_BINARY_PACKED"),
    "long": (pa.int64(), lambda n: n % 9 << 40, "DELTA_BINARY_PACKED"),
    "double": (pa.float64(), lambda n: n % 7 / 3, "BYTE_STREAM_SPLIT"),
    "decimal": (pa.decimal128(30, 2), lambda n: decimal.Decimal(n % 11), "DELTA_BYTE_ARRAY"),
    "timestamp": (pa.timestamp("us", "UTC"), lambda n: datetime.datetime(2000 + n, 1, 1), "PLAIN"),
    "string": (pa.string(), lambda n: "é" * (n % 9), "DELTA_LENGTH_BYTE_ARRAY"),
    "list": (pa.list_(ITEM), lambda n: [{"int": n, "string": None}] * (n % 3), "PLAIN"),
    "map": (pa.map_(pa.string(), pa.int64()), lambda n: [("k", n)] * (n % 2), "PLAIN"),
}

folder = pathlib.Path(__file__).parent / "corpus" / "parquet"
folder.mkdir(parents=True, exist_ok=True)
for (name, (kind, value, special)), encoding, version, codec in itertools.product(
    COLUMNS.items(), ["dictionary", "plain", "special"], ["1.0", "2.0"], ["none", "snappy"]
):
    pq.write_table(
        pa.table({name: pa.array([value(n) if n % 13 else None for n in range(130)], kind)}),
        folder / f"{name}-{encoding}-{version}-{codec}",
        use_dictionary=encoding == "dictionary",
        column_encoding={name: special} if encoding == "special" else None,
        use_deprecated_int96_timestamps=version == "1.0",
        data_page_version=version,
        compression=codec,
        store_schema=False,
    )
