"""Writing files so that no failure, race or kill loses one or leaks what it holds."""

from gtnrec.io.files.access import Access
from gtnrec.io.files.output import atomic_path, check_output, make_folder
from gtnrec.io.files.scratch import locked, scratch_folder

__all__ = ["Access", "atomic_path", "check_output", "locked", "make_folder", "scratch_folder"]
