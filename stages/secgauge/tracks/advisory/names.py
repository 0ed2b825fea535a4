"""Comparing package names by each ecosystem's own rule."""

import polars as pl

_CASE_MATTERS = [
    *("npm", "maven", "go", "rubygems", "cran", "hackage"),
    *("almalinux", "red hat", "rocky linux", "suse", "opensuse", "rpm"),
]
_SHORTEST_NEAR_MISS = 3


def _canonical(name: pl.Expr) -> pl.Expr:
    ecosystem = pl.col("ecosystem").str.to_lowercase().str.replace(":.*", "")
    folded = name.str.to_lowercase()
    return (
        pl.when(ecosystem == "pypi")
        .then(folded.str.replace_all(r"[-_.]+", "-"))  # PEP 503
        .when(ecosystem == "crates.io")
        .then(folded.str.replace_all("_", "-"))
        .when(ecosystem.is_in(_CASE_MATTERS))
        .then(name)
        .otherwise(folded)
    )


def compare(rows: pl.DataFrame) -> pl.DataFrame:
    """For each `row` that has both `packages` and `answered_packages`: is the answer right?

    It is right if every name in it is affected, so that listing many earns nothing. It is near
    if, punctuation and case apart, one of its wrong names contains or is part of a right one.
    """
    given, true = pl.col("answered_packages"), pl.col("name")
    given_letters, true_letters = (
        name.str.to_lowercase().str.replace_all(r"[\W_]", "") for name in (given, true)
    )
    overlap = given_letters.str.contains(true_letters, literal=True) | true_letters.str.contains(
        given_letters, literal=True
    )
    shorter = pl.min_horizontal(given_letters.str.len_chars(), true_letters.str.len_chars())
    return (
        rows.lazy()
        .select("row", "packages", "answered_packages")
        .filter(pl.col("packages").list.len() > 0, given.list.len() > 0)
        .explode("answered_packages")
        .explode("packages")
        .unnest("packages")
        .with_columns(
            same=_canonical(given) == _canonical(true),
            near=overlap & (shorter >= _SHORTEST_NEAR_MISS),
        )
        .group_by("row", "answered_packages")
        .agg(pl.col("same", "near").any())
        .with_columns(near=pl.col("near") & ~pl.col("same"))
        .group_by("row")
        .agg(package_right=pl.col("same").all(), package_near=pl.col("near").any())
        .collect()
    )
