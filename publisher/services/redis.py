"""A Redis server."""

from typing import Any

from publisher.errors import GeopublishError, without_secrets


class Connection:
    """`with connection as server` gives the redis client, and turns its errors into `failure`."""

    def __init__(self, url: str, failure: type[GeopublishError] = GeopublishError) -> None:
        self.label, self._failure = without_secrets(url), failure
        try:
            import redis
        except ImportError:
            raise GeopublishError(
                "Redis needs an optional package; run `pip install redis`"
            ) from None
        self._errors = redis.RedisError
        try:
            self._server = redis.Redis.from_url(url, socket_connect_timeout=10, socket_timeout=60)
        except ValueError:
            raise GeopublishError(
                f"{self.label} is not a Redis URL; write it like redis://localhost:6379/0"
            ) from None

    def __enter__(self) -> Any:
        return self._server

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, self._errors):
            problem = str(error).splitlines()[0].rpartition("caused error: ")[2].rstrip(".")
            raise self._failure(f"{self.label}: {problem}; check the URL and the server") from None

    def close(self) -> None:
        self._server.close()
