import pytest

from tests.support import servers


@pytest.fixture
def web(small_site):
    files = servers.Files(small_site.root)
    with servers.answering(files) as files.url:
        yield files
