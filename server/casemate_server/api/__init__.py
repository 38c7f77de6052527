"""The service, and the doors to it. Nothing outside this package knows protobuf or sockets."""
