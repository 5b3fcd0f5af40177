"""The report of a first look at a cohort."""

from collections.abc import Iterator

from sigfold.report.exploration_summary import CAUTION, exploration_verdict
from sigfold.report.page import Block, Card, Page, Text, table
from sigfold.report.parts import differences, overview, structure, survival
from sigfold.report.parts.calls import by
from sigfold.report.parts.overview import Tables
from sigfold.report.setting_in_words import scaling_text
from sigfold.report.verdict import SIGNIFICANCE
from sigfold.storage.records import Record


def page(result: Record, tables: Tables) -> Page:
    found = result["n_significant"]
    provenance = [
        ("Values", scaling_text(result["scaling"])),
        ("Version", f"sigfold {result['version']}"),
        ("Seed", str(result["seed"])),
        ("SHA-256 of the analysed values", result["values_sha256"]),
    ]
    return Page(
        f"A first look at {result['outcome']}",
        exploration_verdict(result),
        None,
        [
            Card(
                "Genes with p of 0.05 or less",
                f"{found['p']:,}",
                f"chance alone gives about {SIGNIFICANCE * result['n_genes']:,.0f}",
            ),
            Card(
                "After Benjamini-Hochberg",
                f"{found['bh']:,}",
                "up to 5% of them are expected to be false",
            ),
            Card(
                "After Bonferroni",
                f"{found['bonferroni']:,}",
                "at most a 5% chance that any is false",
            ),
        ],
        [overview.cohort_line(result), Text(CAUTION)],
        {
            "Samples": [
                *overview.sample_flow(result, tables),
                *differences.cohort(tables["cohort"]),
                *overview.notes(result["notes"]),
            ],
            "Genes": list(differences.genes(result, tables["gene_tests"])),
            "Principal components": list(structure.components(result, tables["pca"])),
            "Clusters": list(structure.clusters(result, tables)),
            "Survival": list(_survival(result, tables)),
            "Provenance": list(table("Settings", ["Item", "Value"], provenance)),
        },
    )


def _survival(result: Record, tables: Tables) -> Iterator[Block]:
    if "kaplan_meier" not in tables:
        return
    for k, (column, steps) in enumerate(by(tables["kaplan_meier"], "column")):
        title = f"Kaplan-Meier curves by {column}" if k else "Kaplan-Meier curve"
        name = "kaplan_meier" + f"_{k}" * bool(k)
        yield survival.curves(steps, result["outcome"], name, title, result["log_rank"].get(column))
