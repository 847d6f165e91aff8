"""How a log was read. A model keeps this, and reads each later slice and test file the same way."""

from dataclasses import dataclass, field, replace

from gtnrec.io.tables.table import Opening


@dataclass(frozen=True)
class Reading:
    options: dict[str, str] = field(default_factory=dict)  # user_col and the like, as given or as found
    named: list[str] = field(default_factory=list)  # the columns that were given, which mark the header
    header: list[str] = field(default_factory=list)  # every column's name; empty if there was no header
    time_form: str | None = None  # a strptime format, or one of the forms of numbers in times.py
    decimal_mark: str | None = None  # of the weights
    event_weights: dict[str, float] = field(default_factory=dict)  # those that were given
    encoding: str | None = None  # of text that is not UTF-8
    sheet: str | None = None  # if one was given
    baskets: bool = False  # whether each line was a basket
    keep: list[str] = field(default_factory=list)  # the conditions of --keep
    missing_ids: dict[str, list[str]] = field(default_factory=dict)  # by role, the ids that stand for none
    keep_charges: bool = False
    charges: list[str] = field(default_factory=list)  # the ids of the items that were left out as such
    excluded: list[str] = field(default_factory=list)  # the ids given to --exclude

    def for_other_table(self, *named: str | None) -> Opening:
        """How to open a table about this log's users or items. It was probably saved as the log was."""
        return Opening(
            [name for name in named if name and not name.isdecimal()], usual_encoding=self.encoding
        )

    def extended(self, later: Reading) -> Reading:
        """With what reading a slice added. The columns, and the forms that the log settled, stay."""
        return replace(
            self,
            time_form=self.time_form or later.time_form,
            decimal_mark=self.decimal_mark or later.decimal_mark,
            encoding=self.encoding or later.encoding,
            event_weights=later.event_weights,
            keep_charges=later.keep_charges,
            charges=later.charges,
            excluded=later.excluded,
        )
