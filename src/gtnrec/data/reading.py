"""How a log was read. A model keeps this, and reads each later slice and test file the same way."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Reading:
    options: dict[str, str] = field(default_factory=dict)  # user_col and the like, as given or as found
    named: list[str] = field(default_factory=list)  # the columns that were given, which mark the header
    header: list[str] = field(default_factory=list)  # every column's name; empty if there was no header
    time_form: str | None = None  # a strptime format, or one of the forms of numbers in times.py
    decimal_mark: str | None = None  # of the weights
    event_weights: dict[str, float] = field(default_factory=dict)  # those that were given
    keep_charges: bool = False
    charges: list[str] = field(default_factory=list)  # the ids of the items that were left out as such
    excluded: list[str] = field(default_factory=list)  # the ids given to --exclude

    def extended(self, later: "Reading") -> "Reading":
        """With what reading a slice added. The columns, and the forms that the log settled, stay."""
        return replace(
            self,
            time_form=self.time_form or later.time_form,
            decimal_mark=self.decimal_mark or later.decimal_mark,
            event_weights=later.event_weights,
            keep_charges=later.keep_charges,
            charges=later.charges,
            excluded=later.excluded,
        )
