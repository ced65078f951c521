"""geopublish: an IP-range database as a static tree of small JSON files."""

from publisher.client import Client
from publisher.errors import AddressError, GeopublishError, UnavailableError

__all__ = ["AddressError", "Client", "GeopublishError", "UnavailableError"]
