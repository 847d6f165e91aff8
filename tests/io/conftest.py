import pytest

from gtnrec.io.logs.read import read_log
from gtnrec.settings import Columns


@pytest.fixture
def read_file(tmp_path):
    """Write text or bytes to a file, and read that as a log."""

    def read_file(content, name="log.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(tmp_path / name, Columns(**options))

    return read_file
