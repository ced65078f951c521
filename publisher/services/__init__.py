"""Connections to outside services, whose failures become plain messages."""
