"""What the tests share: a naive oracle, sample data, and servers on loopback."""
