"""What each row of an export means: a Ct, a non-detect, a control, or nothing."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from sigfold.arrays import Floats
from sigfold.errors import InputError
from sigfold.readers.cells import NON_DETECT, DecimalMark, bare, caseless, is_stand_in, to_numbers
from sigfold.readers.delimited import Row
from sigfold.readers.qpcr.export import WellTable, cell_at

UNNAMED_TARGET = "target"

_BLANK = re.compile(
    r"(?i)(ntc|nrt|nac|no[ _-]?rt|-rt|rt-|no[ _-]?template( control)?|water|h2o|blank)([ _-]*\d+)?"
)
_NEGATIVE_TASK = re.compile(r"(?i)(ntc|nrt|nac|neg(ative)?[ _.]*(ctrl|control))\b.*")
_CONTROL_TASK = re.compile(r"(?i)(std|standard|pos(itive)?[ _.]*(ctrl|control)|blocked.?ipc)\b.*")
_FLAG_COLUMNS = {"flag", "flags", "ampstatus", "status", "call", "ctcall", "qc", "quality"}
_YES, _NO = {"true", "y", "yes", "1", "wahr", "vrai"}, {"false", "n", "no", "0", "falsch", "faux"}
_INSTRUMENT_COLUMN = re.compile(
    r"(avg|mean|delta|auto(matic)?|endo|log|starting)*"
    r"(c[tqp](mean|avg|sd|se|stddev|conf(idence)?|threshold|quality)?|rq(min|max)?|rn|sq(mean|stddev)?"
    r"|quantity.*|threshold.*|baseline.*)|omit|include|quencher|colou?r|well|ampscore|setpoint"
    r"|yintercept|rsuperscript2|slope|efficiency|standard|"
)


@dataclass(frozen=True)
class Well:
    sample: str
    gene: str
    ct: float  # +inf for a non-detect, NaN where there is no result.
    facts: dict[str, str]  # The columns that may describe the sample.


@dataclass
class Wells:
    kept: list[Well] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _spelling: dict[str, str] = field(default_factory=dict)  # Targets are typed on each plate anew.

    def add(
        self, table: WellTable, plate: str | None, mark: DecimalMark | None, use_flags: bool
    ) -> None:
        """`plate` names the file, where there are several."""
        keys = [bare(name) for name in table.header.cells]
        taken = {place for role, place in table.roles.items() if role != "plate"}
        facts = {
            name: place
            for place, (name, key) in enumerate(zip(table.header.cells, keys, strict=True))
            if place not in taken and key not in _FLAG_COLUMNS
            if not _INSTRUMENT_COLUMN.fullmatch(key)
        }
        is_roche = {"pos", "standard"} <= set(keys)  # Only their names tell its standards.
        has_targets = any(table.cell(row, "target") for row in table.rows)
        for row, ct in zip(table.rows, _cts(table, keys, mark).tolist(), strict=True):
            sample, task = table.cell(row, "sample"), table.cell(row, "task")
            gene = table.cell(row, "target" if has_targets else "dye")
            gene = gene or ("" if has_targets else UNNAMED_TARGET)
            gene = self._spelling.setdefault(caseless(gene), gene)
            label = f"{sample} {gene}".strip() if sample else f"row {row.number}"
            if _NEGATIVE_TASK.fullmatch(task) or _BLANK.fullmatch(sample):
                self.remarks["Left out as negative controls"].append(label)
                if np.isfinite(ct):
                    self.remarks["Negative controls that amplified"].append(
                        f"{label} (Ct {ct:.1f})"
                    )
            elif _CONTROL_TASK.fullmatch(sample if is_roche else task):
                self.remarks["Left out as standards or positive controls"].append(label)
            elif not (sample and gene):
                self.remarks["Left out for want of a sample or target name"].append(
                    f"row {row.number}"
                )
            else:
                ct, remark = _judged(ct, dict(zip(keys, row.cells, strict=False)), use_flags)
                if remark:
                    self.remarks[remark].append(label)
                known = {name: cell_at(row, place) for name, place in facts.items()}
                self.kept.append(Well(sample, gene, ct, known | ({"file": plate} if plate else {})))


def _cts(table: WellTable, keys: list[str], mark: DecimalMark | None) -> Floats:
    cells = [table.cell(row, "ct") for row in table.rows]
    # No Ct reaches a thousand, so a comma can only be a decimal mark.
    mark = mark or ("," if any("," in cell for cell in cells) else ".")
    cts, is_text = to_numbers([cell.replace(mark, ".") for cell in cells], ".")
    # Bio-Rad and Roche write nothing, or NaN, for a well that did not amplify.
    if "fluor" in keys or {"cp", "pos"} <= set(keys):
        cts[np.isnan(cts)] = np.inf
    for k in np.flatnonzero(is_text).tolist():
        if not NON_DETECT.fullmatch(cells[k]):
            raise _not_a_ct(table, table.rows[k])
    cts[is_text | is_stand_in(cts)] = np.inf
    return cts


def _not_a_ct(table: WellTable, row: Row) -> InputError:
    return InputError(
        f"{table.source}, row {row.number}: {table.cell(row, 'ct')!r} is not a Ct. Put a number "
        "there, Undetermined if the well did not amplify, or NA if it has no result."
    )


def _judged(ct: float, cells: dict[str, str], use_flags: bool) -> tuple[float, str | None]:
    """The Ct once the row's flags are heeded, and what to say of it."""
    said = {key: cell.strip().casefold() for key, cell in cells.items()}
    if said.get("omit") in _YES or said.get("include") in _NO:
        return np.nan, "Left out as omitted in the export"
    if not use_flags or not np.isfinite(ct):
        return ct, None
    flags = [said[key] for key in _FLAG_COLUMNS & said.keys()]
    if said.get("noamp") in _YES or any(map(NON_DETECT.fullmatch, flags)):
        return np.inf, "Taken as non-detects, being flagged as not amplified beside a Ct"
    if {"fail", "failed", "invalid"}.intersection(flags):
        return np.nan, "Left out as flagged to have failed"
    if {"flagged", "inconclusive", "unreliable"}.intersection(flags):
        return ct, "Kept, though flagged as doubtful"
    return ct, None
