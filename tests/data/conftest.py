import pytest


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Write text or bytes to a file and give its path."""
    path = tmp_path_factory.mktemp("data") / "input.txt"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
