"""The standard suites' tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Suite:
    name: str
    tables: tuple[str, ...]
    title: str
    partition_columns: Mapping[str, str] = field(default_factory=dict)
    #: The name that the generator has for its `|`-separated format.
    text_format: str = ""
    #: Columns that the generator and the query texts name differently.
    renamed_columns: Mapping[str, str] = field(default_factory=dict)
    #: Queries that may reach the cap. They run last, so that the restart slows no other.
    run_last: tuple[str, ...] = ()


_TPCDS_TABLES = """call_center catalog_page catalog_returns catalog_sales customer customer_address
    customer_demographics date_dim household_demographics income_band inventory item promotion
    reason ship_mode store store_returns store_sales time_dim warehouse web_page web_returns
    web_sales web_site"""
_TPCH_TABLES = "customer lineitem nation orders part partsupp region supplier"
_ETL_TABLES = """events customers customer_changes orders wide access_log ngrams transfers ip_blocks
    invoices_csv app_log_jsonl readings"""

SUITES = {
    "tpcds": Suite(
        "tpcds",
        tuple(_TPCDS_TABLES.split()),
        "TPC-DS at {:g} GB",
        partition_columns={
            "catalog_returns": "cr_returned_date_sk",
            "catalog_sales": "cs_sold_date_sk",
            "inventory": "inv_date_sk",
            "store_returns": "sr_returned_date_sk",
            "store_sales": "ss_sold_date_sk",
            "web_returns": "wr_returned_date_sk",
            "web_sales": "ws_sold_date_sk",
        },
        text_format="dat",
        renamed_columns={"c_last_review_date_sk": "c_last_review_date"},
        run_last=("q72",),
    ),
    "tpch": Suite(
        "tpch",
        tuple(_TPCH_TABLES.split()),
        "TPC-H at {:g} GB",
        partition_columns={"lineitem": "l_shipdate", "orders": "o_orderdate"},
        text_format="tbl",
    ),
    "etl": Suite("etl", tuple(_ETL_TABLES.split()), "Everyday jobs at scale {:g}"),
}
